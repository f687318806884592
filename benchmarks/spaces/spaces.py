#!/usr/bin/env python3
"""Measures how `tune` copes with large spaces.

count: counts a space's valid configurations, and has Kernel Tuner do the same
       (pip install kernel_tuner).
huge:  tunes spaces of 10^15 combinations, of which 1% are valid, and times the first trial.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

Space = dict[str, Any]


class Count(NamedTuple):
    valid: int
    wall: float
    cpu: float
    exact: bool = True
    megabytes: float = 0


KERNEL = """
extern "C" __global__ void scale(float* out, const float* in) {
  out[threadIdx.x] = 2 * in[threadIdx.x] + (P0 > 9);
}
"""


def make_space(parameters: dict[str, Any], constraints: list[str]) -> Space:
    return {
        "kernel": {"source": "scale.cu", "entry": "scale"},
        "parameters": parameters,
        "constraints": constraints,
        "arguments": [
            {"name": "out", "type": "float32", "shape": [32], "role": "out"},
            {"name": "in", "type": "float32", "shape": [32]},
        ],
        "launch": {"block": [32], "grid": [1]},
        "reference": {"parameters": {}},
    }


def matrix_space() -> Space:
    """The choices and limits of a tiled matrix multiplication."""
    return make_space(
        {
            "TILE_M": "range(16, 257, 16)",
            "TILE_N": "range(16, 257, 16)",
            "TILE_K": "range(8, 65, 8)",
            "THREADS_M": [2, 4, 8, 16, 32, 64],
            "THREADS_N": [2, 4, 8, 16, 32, 64],
            "VECTOR": [1, 2, 4, 8],
            "UNROLL": [1, 2, 3, 4, 8, 16],
            "STAGES": [1, 2, 3, 4],
            "PAD": [0, 1, 4],
        },
        [
            "64 <= THREADS_M * THREADS_N <= 1024",
            "TILE_M % (THREADS_M * VECTOR) == 0",
            "TILE_N % THREADS_N == 0",
            "TILE_K % UNROLL == 0",
            "TILE_M * TILE_N <= 64 * THREADS_M * THREADS_N",
            "(TILE_M + TILE_N + 2 * PAD) * TILE_K * STAGES * 4 <= 49152",
        ],
    )


def huge_spaces() -> dict[str, Space]:
    """Fifteen parameters of ten values. In the last two, one constraint links them all."""
    names = [f"P{i}" for i in range(15)]
    weighted = " + ".join(f"{10 * i + 1} * {name}" for i, name in enumerate(names))
    constraints = {
        "pairs": ["P0 + P14 == 9", "P3 == P9"],
        "sum": [" + ".join(names) + " >= 94"],
        "modulo": [f"({weighted}) % 100 == 37"],
    }
    parameters = dict.fromkeys(names, "range(10)")
    return {name: make_space(parameters, rules) for name, rules in constraints.items()}


def write_space(folder: Path, name: str, space: Space) -> Path:
    (folder / "scale.cu").write_text(KERNEL)
    path = folder / f"{name}.json"
    path.write_text(json.dumps(space))
    return path


def check(tune: Path, path: Path) -> Count:
    """Times the whole process."""
    command = [str(tune), "check", "--space", str(path), "--no-compile", "--json"]
    with tempfile.TemporaryFile() as out:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status != 0:
            raise SystemExit(f"failed: {' '.join(command)}")
        out.seek(0)
        document = json.load(out)
    exact = document["valid"] is not None
    valid = document["valid" if exact else "valid_estimate"]
    return Count(valid, wall, usage.ru_utime + usage.ru_stime, exact, usage.ru_maxrss / 1e3)


def count_with_kernel_tuner(space: Space) -> Count:
    """Times the building of its search space alone."""
    from kernel_tuner.searchspace import Searchspace

    parameters = {
        name: list(eval(values) if isinstance(values, str) else values)
        for name, values in space["parameters"].items()
    }
    defines = space.get("defines", {})

    def inline(text: str) -> str:
        return re.sub(
            r"\w+", lambda m: f"({inline(str(defines[m[0]]))})" if m[0] in defines else m[0], text
        )

    restrictions = [inline(constraint) for constraint in space["constraints"]]
    wall, cpu = time.perf_counter(), time.process_time()
    size = Searchspace(parameters, restrictions, max_threads=1024).size
    return Count(size, time.perf_counter() - wall, time.process_time() - cpu)


def count(arguments: argparse.Namespace, folder: Path) -> None:
    path = arguments.space or write_space(folder, "matrix", matrix_space())
    # Ours come first: a child's peak memory is at least that of its parent when it started.
    ours = [check(arguments.tune, path) for _ in range(arguments.repeats)]
    theirs = [count_with_kernel_tuner(json.loads(path.read_text())) for _ in ours]
    valid = ours[0].valid
    if valid != theirs[0].valid:
        raise SystemExit(f"the counts differ: {valid} here, {theirs[0].valid} by Kernel Tuner")
    print(f"{path.name}: {valid:,} valid; medians of {len(ours)} runs")
    for clock in ("wall", "cpu"):
        our, their = (statistics.median(getattr(r, clock) for r in runs) for runs in (ours, theirs))
        print(f"  {clock}: tune {our:.3f} s, Kernel Tuner {their:.2f} s, {their / our:.0f}x")
    print(f"  peak memory of tune: at most {max(run.megabytes for run in ours):.0f} MB")


def peak_megabytes(pid: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1e3 if found else 0


def first_trial(arguments: argparse.Namespace, path: Path) -> tuple[float, float, float]:
    """Gives the seconds to the first stored trial and to the end, and tune's own peak memory."""
    cache = path.with_suffix(".cache")
    command = [str(arguments.tune), "--space", str(path), "--device", arguments.device]
    command += ["--budget", str(arguments.budget), "--cache-dir", str(cache)]
    environment = {**os.environ, "XDG_CACHE_HOME": str(path.with_suffix(".compiled"))}
    start, first, peak = time.perf_counter(), None, 0.0
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet)
    while process.poll() is None:
        peak = max(peak, peak_megabytes(process.pid))
        if first is None and any('"status"' in f.read_text() for f in cache.glob("*/*.jsonl")):
            first = time.perf_counter() - start
        time.sleep(0.005)
    if process.returncode != 0 or first is None:
        raise SystemExit(f"failed: {' '.join(command)}")
    return first, time.perf_counter() - start, peak


def huge(arguments: argparse.Namespace, folder: Path) -> None:
    for name, space in huge_spaces().items():
        path = write_space(folder, name, space)
        size = check(arguments.tune, path)
        first, whole, peak = first_trial(arguments, path)
        print(
            f"{name}: {size.valid:.3g} valid ({'counted' if size.exact else 'estimated'}) "
            f"in {size.wall:.2f} s; first trial after {first:.2f} s, "
            f"{arguments.budget} trials in {whole:.1f} s; {peak:.0f} MB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=["count", "huge"])
    parser.add_argument("--tune", type=Path, default=Path("build/tune"))
    parser.add_argument(
        "--space",
        type=Path,
        help="a space to count: plain JSON that you trust, since Python evaluates its expressions",
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--device", default="0")
    parser.add_argument("--budget", type=int, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"count": count, "huge": huge}[arguments.measure](arguments, Path(folder))


if __name__ == "__main__":
    main()
