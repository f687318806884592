#!/usr/bin/env python3
"""Host and device memory over 5,000 trials on GPU 0, of which 5% crash. The crashes all come in
the first 2,000, so that one worker lives through the other 3,000 and a leak in it would show."""

import collections
import json
import subprocess
import tempfile
import time
from pathlib import Path

from common import parser, verdict

KERNEL = """
__global__ void k(const int* in, int* room, int* out, int x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (x < 2000 && x % 8 == 3) out[1ULL << 40] = 0;
  out[i] = room[i] = in[i] + BUILD * (x < 0);
}
"""
SPACE = {
    "kernel": {"source": "k.cu", "entry": "k"},
    "parameters": {"X": {"values": "range(5000)", "define": False}},
    "defines": {"BUILD": "X % 500"},
    "arguments": [
        {"name": "in", "type": "int32", "shape": [2**22]},
        {"name": "room", "type": "int32", "shape": [2**22], "role": "scratch"},
        {"name": "out", "type": "int32", "shape": [2**22], "role": "out"},
        {"name": "x", "type": "int32", "value": "X"},
    ],
    "launch": {"block": [256], "grid": [2**14]},
    "reference": {"parameters": {}},
}


def resident_mib(pid: int | str) -> float:
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) / 256
    except OSError:
        return 0


def worker_mib(parent: int) -> float:
    """The newest child's: crashes make that the worker on the GPU."""
    found = subprocess.run(["pgrep", "-nP", str(parent)], capture_output=True, text=True)
    return resident_mib(found.stdout.strip() or 0)


def device_mib() -> float:
    query = ["nvidia-smi", "-i", "0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return float(subprocess.check_output(query))


def main() -> None:
    tune = parser(__doc__).parse_args().tune
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "k.cu").write_text(KERNEL)
        (work / "k.json").write_text(json.dumps(SPACE))
        flags = ["--space", "k.json", "--device", "0", "--strategy", "exhaustive"]
        start = time.perf_counter()
        run = subprocess.Popen([tune, *flags, "--cache-dir", "."], cwd=work)
        peaks: dict[int, list[float]] = collections.defaultdict(lambda: [0, 0, 0])
        while run.poll() is None:
            used = [resident_mib(run.pid), worker_mib(run.pid), device_mib()]
            done = sum(path.read_bytes().count(b"\n") for path in work.glob("*/k.trials.jsonl"))
            if done < 5000:  # the final round holds more at once
                peaks[done // 1000] = list(map(max, peaks[done // 1000], used))
            time.sleep(0.2)
        seconds = time.perf_counter() - start
        lines = next(work.glob("*/k.trials.jsonl")).read_text().splitlines()

    statuses = collections.Counter(json.loads(line)["status"] for line in lines)
    print(f"{dict(statuses)} in {seconds:.0f} s: {verdict(statuses == {'ok': 4750, 'fault': 250})}")
    print("Peak MiB during trials      tune  worker  device")
    for thousand, peak in sorted(peaks.items()):
        print(f"{thousand * 1000:>14} to {thousand * 1000 + 999:<5}", *(f"{m:7.0f}" for m in peak))


if __name__ == "__main__":
    main()
