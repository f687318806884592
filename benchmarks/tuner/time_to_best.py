#!/usr/bin/env python3
"""The wall time, from cold caches, until a validated variant within 2% of the best has been timed.

An exhaustive run first says which variants those are. Kernel Tuner runs where it is installed, on
the parts of the spaces that it can express. Its clock starts after its imports, and ours with the
process. Each figure is the median over the seeds.
"""

import importlib.util
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from common import HERE, parser, run_tune

SPACES = HERE / "../../search_spaces"
PRODUCT, IMAGE = {"m": 2048, "n": 2048, "k": 2048}, {"width": 1920, "height": 1080, "REPEAT": 100}
# The space, its problem, the part of it, and whether Kernel Tuner can express that.
SUBJECTS = [
    ("matmul", PRODUCT, "True", False),
    ("matmul", PRODUCT, "FORM != 'wgmma'", True),
    ("patch_l1", IMAGE, "STAGING != 'texture'", True),
]


def write_part(name: str, problem: dict[str, int], part: str, file: Path) -> None:
    text = (SPACES / f"{name}.json").read_text().replace('"../', f'"{SPACES.resolve()}/../')
    space = json.loads(text)
    space["constraints"].append(part)
    file.write_text(json.dumps(space | {"name": "part", "problems": [problem]}))


def run_cold(tune: Path, space: Path, *flags: Any) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The result, and the journal's trials."""
    with tempfile.TemporaryDirectory() as cold:
        words = ["--space", space, "--device", 0, "--cache-dir", cold, *flags]
        _, result = run_tune(tune, words, XDG_CACHE_HOME=cold, CUDA_CACHE_DISABLE=1)
        [journal] = Path(cold).glob("*/part.trials.jsonl")
        return result, [json.loads(line) for line in journal.read_text().splitlines()]


def varitune(tune: Path, space: Path, goals: list[Any], seed: int) -> float:
    start = time.time()
    _, trials = run_cold(tune, space, "--seed", seed, "--budget", 400)
    found = [t["finished"] for t in trials if t["status"] == "ok" and t["parameters"] in goals]
    return min(found, default=math.inf) / 1000 - start


def kernel_tuner(task: dict[str, Any], cap: float) -> float:
    command = [sys.executable, str(HERE / "peer_time_to_best.py")]
    cold = os.environ | {"CUDA_CACHE_DISABLE": "1"}
    given = json.dumps(task | {"cap": cap})
    done = subprocess.run(command, input=given, env=cold, capture_output=True, text=True)
    if done.returncode:
        print(f"Kernel Tuner failed:\n{done.stderr[-500:]}", file=sys.stderr)
        return math.nan
    return float(done.stdout.splitlines()[-1])


def show(tuner: str, seconds: list[float]) -> None:
    each = " ".join(f"{one:.1f}" for one in seconds)
    print(f"  {tuner:<14}{statistics.median(seconds):6.2f} s   ({each})", flush=True)


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--seeds", type=int, default=3)
    flags.add_argument("--cap", type=float, default=60, help="Kernel Tuner's seconds; then inf")
    numbers = range(1, len(SUBJECTS) + 1)
    flags.add_argument("--subject", type=int, nargs="+", choices=numbers, default=numbers)
    given = flags.parse_args()
    for name, problem, part, has_peer in (SUBJECTS[number - 1] for number in given.subject):
        with tempfile.TemporaryDirectory() as folder:
            space = Path(folder, "part.json")
            write_part(name, problem, part, space)
            result, trials = run_cold(given.tune, space, "--strategy", "exhaustive")
            times = {json.dumps(t["parameters"]): t["time_us"] for t in trials if "time_us" in t}
            best = min(times.values())
            goals = [json.loads(key) for key, time_us in times.items() if time_us <= 1.02 * best]
            print(f"{name} where {part}, on {result['device']['name']}:", end=" ")
            print(f"{len(goals)} of {len(times)} are within 2% of {best} µs")
            seeds = range(given.seeds)
            show("Varitune", [varitune(given.tune, space, goals, seed) for seed in seeds])
            if has_peer and importlib.util.find_spec("kernel_tuner"):
                task = {"space": str(space), "valid": list(map(json.loads, times)), "goals": goals}
                show("Kernel Tuner", [kernel_tuner(task | {"seed": s}, given.cap) for s in seeds])


if __name__ == "__main__":
    main()
