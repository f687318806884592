#!/usr/bin/env python3
"""The wall time, from cold caches, until a validated variant within 2% of the best has been timed.

An exhaustive run first says which variants those are. Kernel Tuner runs where it is installed, on
the parts of the spaces that it can express. Its clock starts after its imports, and ours with the
process. Each figure is the median over the seeds. `--subject 2 3` are those that both tuners run.
"""

import importlib.util
import json
import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from common import HERE, describe_start, ended, parser, read_trials, run_tune, verdict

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


def find_goals(tune: Path, space: Path) -> tuple[list[Any], list[Any], str]:
    """The variants that work, those near the best, and a sentence on them."""
    with tempfile.TemporaryDirectory() as cold:
        words = ["--space", space, "--device", 0, "--cache-dir", cold]
        _, result = run_tune(tune, [*words, "--strategy", "exhaustive"], XDG_CACHE_HOME=cold)
        trials = read_trials(Path(cold))
    latest = {json.dumps(t["parameters"]): t for t in trials}.values()
    valid = [t for t in latest if "time_us" in t]
    best = min(t["time_us"] for t in valid)
    goals = [t["parameters"] for t in valid if t["time_us"] <= 1.02 * best]
    said = f"on {result['device']['name']}: {len(goals)} of {len(valid)} are within 2% of {best} µs"
    return [t["parameters"] for t in valid], goals, said


def varitune(tune: Path, space: Path, goals: list[Any], seed: int, timeline: bool) -> float:
    """The run is interrupted once it has stored one of the goals."""

    def is_goal(trial: dict[str, Any]) -> bool:
        return trial["status"] == "ok" and trial["parameters"] in goals

    with tempfile.TemporaryDirectory() as cold:
        words = [tune, "--json", "--space", space, "--device", 0, "--cache-dir", cold]
        command = [str(word) for word in (*words, "--seed", seed, "--budget", 400)]
        settings = os.environ | {"XDG_CACHE_HOME": cold, "CUDA_CACHE_DISABLE": "1"}
        start, quiet = time.time(), subprocess.DEVNULL
        with subprocess.Popen(command, env=settings, stdout=quiet, stderr=quiet) as run:
            while run.poll() is None and not any(map(is_goal, read_trials(Path(cold)))):
                time.sleep(0.1)
            run.send_signal(signal.SIGINT)
        trials = read_trials(Path(cold))
    found = next((count for count, trial in enumerate(trials, 1) if is_goal(trial)), None)
    if timeline and trials:
        print(f"  seed {seed}: {describe_start(trials, start)}. Each trial's end, and its µs:")
        stamps = (f"{ended(t, start):.2f}:{t.get('time_us', math.nan):.0f}" for t in trials[:found])
        print("   ", *stamps)
    return ended(trials[found - 1], start) if found else math.inf


def kernel_tuner(task: dict[str, Any], cap: float) -> float:
    command = [sys.executable, str(HERE / "peer_time_to_best.py")]
    cold = os.environ | {"CUDA_CACHE_DISABLE": "1"}
    given = json.dumps(task | {"cap": cap})
    done = subprocess.run(command, input=given, env=cold, capture_output=True, text=True)
    if done.returncode:
        print(f"Kernel Tuner failed:\n{done.stderr[-500:]}", file=sys.stderr)
        return math.nan
    return float(done.stdout.splitlines()[-1])


def show(tuner: str, seconds: list[float]) -> float:
    each = " ".join(f"{one:.2f}" for one in seconds)
    print(f"  {tuner:<14}{statistics.median(seconds):6.2f} s   ({each})", flush=True)
    return statistics.median(seconds)


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--seeds", type=int, default=7)
    flags.add_argument("--peer-seeds", type=int, default=3, help="0 leaves Kernel Tuner out")
    flags.add_argument("--cap", type=float, default=12, help="Kernel Tuner's seconds; then inf")
    flags.add_argument("--timeline", action="store_true", help="print when each trial ended")
    numbers = range(1, len(SUBJECTS) + 1)
    flags.add_argument("--subject", type=int, nargs="+", choices=numbers, default=numbers)
    given = flags.parse_args()
    for name, problem, part, has_peer in (SUBJECTS[number - 1] for number in given.subject):
        with tempfile.TemporaryDirectory() as folder:
            space = Path(folder, "part.json")
            write_part(name, problem, part, space)
            valid, goals, words = find_goals(given.tune, space)
            print(f"{name} where {part}, {words}", flush=True)
            runs = [
                varitune(given.tune, space, goals, s, given.timeline) for s in range(given.seeds)
            ]
            ours = show("Varitune", runs)
            if has_peer and given.peer_seeds and importlib.util.find_spec("kernel_tuner"):
                task = {"space": str(space), "valid": valid, "goals": goals}
                runs = [
                    kernel_tuner(task | {"seed": s}, given.cap) for s in range(given.peer_seeds)
                ]
                gain = min(show("Kernel Tuner", runs), given.cap) / ours
                print(f"  {gain:.1f} times sooner; 5 times: {verdict(gain >= 5)}", flush=True)


if __name__ == "__main__":
    main()
