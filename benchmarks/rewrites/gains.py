#!/usr/bin/env python3
"""What automatic variants gain on the kernels of kernels.cu, on GPU 0, and how long that takes from
cold caches. Exits with 1 where they miss a bar."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SIDES = {
    "product": 1024,
    "tiled_product": 1024,
    "sum_down_columns": 4096,
    "wrapped_stencil": 4096,
    "transposed_sum": 4096,
}
LEAST_GAIN = 2.0
MOST_SECONDS = 15.0


def space_of(kernel: str, side: int) -> dict[str, Any]:
    buffer = {"type": "float32", "shape": ["n", "n"]}
    return {
        "kernel": {"source": str(Path(__file__).resolve().parent / "kernels.cu"), "entry": kernel},
        "automatic": True,
        "problems": [{"n": side}],
        "arguments": [
            {"name": "out", "role": "out", **buffer},
            {"name": "a", **buffer},
            {"name": "b", **buffer},
            {"name": "n", "type": "int32", "value": "n"},
        ],
        "launch": {"block": [16, 16], "grid": ["ceil_div(n, 16)", "ceil_div(n, 16)"]},
        "reference": {"parameters": {}},
    }


def tune(program: Path, kernel: str) -> tuple[float, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        space = Path(folder, f"{kernel}.json")
        space.write_text(json.dumps(space_of(kernel, SIDES[kernel])), encoding="utf-8")
        start = time.perf_counter()
        output = subprocess.check_output(
            [program, "--space", space, "--device", "0", "--json"],
            cwd=folder,
            env={**os.environ, "XDG_CACHE_HOME": folder},
        )
        return time.perf_counter() - start, json.loads(output)["results"][0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tune", type=lambda path: Path(path).resolve(), help="the built command")
    program = parser.parse_args().tune
    runs = {kernel: tune(program, kernel) for kernel in SIDES}
    print("| Kernel | As written | Gain | Trials | Tuning |\n| --- | --- | --- | --- | --- |")
    for kernel, (seconds, result) in runs.items():
        print(
            f"| `{kernel}` | {result['baseline']['time_us']:.0f} µs | {result['speedup']:.2f}× "
            f"| {len(result['trials'])} | {seconds:.1f} s |"
        )
    gain = statistics.geometric_mean(result["speedup"] for _, result in runs.values())
    longest = max(seconds for seconds, _ in runs.values())
    print(f"Geometric mean {gain:.2f}× (at least {LEAST_GAIN}), in at most {longest:.1f} s each")
    return int(gain < LEAST_GAIN or longest > MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
