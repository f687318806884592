#!/usr/bin/env python3
"""How long a run takes to resume from a long journal. It needs no GPU."""

import itertools
import json
import tempfile
from pathlib import Path

from common import parser, timed, verdict

NAMES = ("A", "B", "C", "D", "E", "F")
SPACE = {
    "kernel": {"source": "k.cu", "entry": "k"},
    "parameters": {name: list(range(10)) for name in NAMES},
    "arguments": [{"name": "out", "type": "int32", "shape": [1], "role": "out"}],
    "launch": {"block": [1], "grid": [1]},
    "reference": {"parameters": {}},
}


def resume_seconds(tune: Path, count: int) -> float:
    """A whole run that reads `count` trials and their winner back, and has nothing to add."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "k.cu").write_text("__global__ void k(int* out) { *out = 1; }")
        (work / "k.json").write_text(json.dumps(SPACE))
        command = [tune, "--space", work / "k.json", "--device", "host", "--cache-dir", work]
        timed([*command, "--budget", 1])
        journal = work / "host/k.trials.jsonl"
        trial = json.loads(journal.read_text())
        with journal.open("a") as file:
            points = itertools.islice(itertools.product(range(10), repeat=len(NAMES)), 1, count)
            for i, point in enumerate(points):
                made = {"parameters": dict(zip(NAMES, point, strict=True)), "time_us": 1e3 + i}
                print(json.dumps(trial | made, separators=(",", ":")), file=file)
        timed([*command, "--budget", count])  # holds the final round
        return min(timed([*command, "--budget", count])[0] for _ in range(3))


def main() -> None:
    tune = parser(__doc__).parse_args().tune
    short, long = resume_seconds(tune, 10_000), resume_seconds(tune, 100_000)
    print(f" 10,000 trials: {short:.2f} s")
    print(f"100,000 trials: {long:.2f} s, {long / short:.1f}x; under 2 s: {verdict(long < 2)}")


if __name__ == "__main__":
    main()
