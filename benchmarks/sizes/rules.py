#!/usr/bin/env python3
"""How near the best a range's rule comes: the mean of (best time / its choice's time) over 100
sizes that it never saw.

  record    times every variant on GPU 0, at sizes drawn log-uniformly, and writes DATA
  imported  learns from 60 of DATA's sizes and scores on 100 others, for ten random splits
  live      tunes the range on GPU 0 for 60 s from cold caches, and scores on 100 of DATA's sizes
"""

import argparse
import csv
import json
import math
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

Size = tuple[int, ...]
Rows = list[dict[str, str]]


class Subject:
    def __init__(self, tune: Path, space: Path, cache: str) -> None:
        self.tune, self.space, self.cache = tune, space, cache
        problem = json.loads(space.read_text())["problems"][0]
        self.ranges = {k: v["range"] for k, v in problem.items() if isinstance(v, dict)}

    def run(self, *words: Any) -> Any:
        command = [self.tune, *words, "--space", self.space, "--cache-dir", self.cache, "--json"]
        cold = os.environ | {"XDG_CACHE_HOME": self.cache}
        done = subprocess.run(list(map(str, command)), env=cold, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        return json.loads(done.stdout)

    def problem(self, size: Size) -> str:
        return "--problem=" + ",".join(f"{k}={v}" for k, v in zip(self.ranges, size, strict=True))

    def read(self, data: Path) -> dict[Size, Rows]:
        by_size: dict[Size, Rows] = {}
        for row in csv.DictReader(data.read_text().splitlines()):
            by_size.setdefault(tuple(int(row[name]) for name in self.ranges), []).append(row)
        return by_size

    def score(self, device: str, unseen: dict[Size, Rows]) -> tuple[float, float, float, int]:
        """The mean share, the worst, the stated one, and how many variants served."""
        shares, served, stated = [], set(), 0.0
        for size, rows in unseen.items():
            choice = self.run("lookup", "--device", device, self.problem(size))
            chosen = {name: str(value) for name, value in choice["parameters"].items()}
            ok = [row for row in rows if row["status"] == "ok"]
            own = [float(row["time_us"]) for row in ok if chosen.items() <= row.items()]
            shares.append(min(float(row["time_us"]) for row in ok) / own[0] if own else 0)
            served.add(str(chosen))
            stated = choice["expected_share"] or stated
        return statistics.mean(shares), min(shares), stated, len(served)


def write(file: Path, rows: list[dict[str, Any]]) -> None:
    with file.open("w", newline="") as out:
        writer = csv.DictWriter(out, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def record(subject: Subject, data: Path, count: int) -> None:
    draw = random.Random(1).uniform
    sizes: set[Size] = set()
    while len(sizes) < count:
        logs = (draw(math.log(low), math.log(high)) for low, high in subject.ranges.values())
        sizes.add(tuple(round(math.exp(each)) for each in logs))
    document = subject.run("--device=0", "--strategy=exhaustive", *map(subject.problem, sizes))
    rows = [
        result["problem"] | trial["parameters"] | {key: trial[key] for key in ("status", "time_us")}
        for result in document["results"]
        for trial in result["trials"]
    ]
    write(data, rows)


def imported(subject: Subject, data: Path, split: int) -> tuple[float, float, float, int]:
    by_size = subject.read(data)
    sizes = random.Random(split).sample(sorted(by_size), 160)
    seen = Path(subject.cache, "seen.csv")
    write(seen, [row for size in sizes[:60] for row in by_size[size]])
    subject.run("import", "--data", seen, "--device", "Recorded", "--arch", 90)
    return subject.score("Recorded", {size: by_size[size] for size in sizes[60:]})


def live(subject: Subject, data: Path) -> tuple[float, float, float, int]:
    start = time.perf_counter()
    result = subject.run("--device=0", "--budget=60s")["results"][0]
    rule, seconds = result["rule"], time.perf_counter() - start
    print(f"{seconds:.0f} s on {result['device']['name']}:", end=" ")
    print(f"{rule['trials']} trials at {rule['sizes']} sizes")
    unseen = random.Random(0).sample(sorted(subject.read(data).items()), 100)
    return subject.score(result["device"]["name"], dict(unseen))


def main() -> None:
    flags = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    flags.add_argument("tune", type=lambda path: Path(path).resolve(), help="the built command")
    flags.add_argument("mode", choices=["record", "imported", "live"])
    flags.add_argument("data", type=Path, help="a CSV file")
    flags.add_argument("--space", type=Path, default=Path(__file__).parent / "gemv/space.json")
    flags.add_argument("--sizes", type=int, default=160, help="how many to record")
    flags.add_argument("--keep", help="a folder in which the live run leaves its cache")
    given = flags.parse_args()
    scores = []
    for split in range(10 if given.mode == "imported" else 1):
        with tempfile.TemporaryDirectory() as cache:
            subject = Subject(given.tune, given.space, cache)
            if given.mode == "record":
                return record(subject, given.data, given.sizes)
            if given.mode == "live":
                subject.cache = given.keep or cache
                scores.append(live(subject, given.data))
            else:
                scores.append(imported(subject, given.data, split))
    means, worst, stated, variants = zip(*scores, strict=True)
    print(f"share {statistics.mean(means):.4f}, stated {statistics.mean(stated):.4f},", end=" ")
    print(f"worst size {min(worst):.2f}, at most {max(variants)} variants")


if __name__ == "__main__":
    main()
