#!/usr/bin/env python3
"""How long a run takes to resume from many trials, and from many problems. It needs no GPU."""

import itertools
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from common import parser, timed, verdict

NAMES = ("A", "B", "C", "D", "E", "F")


def command_for(tune: Path, work: Path, **keys: Any) -> list[Any]:
    space = {
        "kernel": {"source": "k.cu", "entry": "k"},
        "arguments": [{"name": "out", "type": "int32", "shape": [1], "role": "out"}],
        "launch": {"block": [1], "grid": [1]},
        "reference": {"parameters": {}},
    }
    (work / "k.cu").write_text("__global__ void k(int* out) { *out = 1; }")
    (work / "k.json").write_text(json.dumps(space | keys))
    return [tune, "--space", work / "k.json", "--device", "host", "--cache-dir", work]


def resume(command: list[Any]) -> tuple[float, float]:
    """The seconds and megabytes of a whole run that has nothing to add: the quickest of three."""
    timed(command)  # holds the final rounds
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        child = subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit(f"{command} failed")
        runs.append((time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6))
    return min(runs)


def with_trials(tune: Path, count: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as name:
        command = command_for(tune, Path(name), parameters=dict.fromkeys(NAMES, list(range(10))))
        timed([*command, "--budget", 1])
        journal = Path(name, "host/k.trials.jsonl")
        trial = json.loads(journal.read_text())
        with journal.open("a") as file:
            points = itertools.islice(itertools.product(range(10), repeat=len(NAMES)), 1, count)
            for i, point in enumerate(points):
                made = {"parameters": dict(zip(NAMES, point, strict=True)), "time_us": 1e3 + i}
                print(json.dumps(trial | made, separators=(",", ":")), file=file)
        return resume([*command, "--budget", count])


def with_problems(tune: Path, count: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as name:
        keys = {"problems": [{"n": list(range(1, count + 1))}], "parameters": {"A": [0, 1]}}
        return resume(command_for(tune, Path(name), **keys))


def main() -> None:
    tune = parser(__doc__).parse_args().tune
    for count, bar in ((100_000, 2), (1_000_000, 5)):
        seconds, megabytes = with_trials(tune, count)
        holds = verdict(seconds < bar and megabytes < 500)
        print(f"{count:,} trials: {seconds:.2f} s, {megabytes:.0f} MB; {bar} s, 500 MB: {holds}")
    few, many = with_problems(tune, 100)[0], with_problems(tune, 1000)[0]
    print(f"100 problems: {few:.2f} s")
    print(f"1,000 problems: {many:.2f} s, {many / few:.1f}x; 12x: {verdict(many < 12 * few)}")


if __name__ == "__main__":
    main()
