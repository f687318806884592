#!/usr/bin/env python3
"""Writes synthetic landscapes, as KIND__N.csv, to check the search on more than recorded data.

The N of one kind stand for different devices: they share a part of their structure.
"""

import argparse
import csv
import itertools
import math
import random
from collections.abc import Callable, Iterator
from pathlib import Path

Row = tuple[dict[str, object], float | None]


def forms(device: random.Random) -> Iterator[Row]:
    """A kernel of several forms: strings, conditional parameters, failures and a range of 100x."""
    form_cost = {"naive": 30.0, "tiled": device.uniform(1, 2), "sliding": device.uniform(1, 2)}
    staging_cost = {name: device.uniform(1, 1.6) for name in ("global", "shared", "texture")}
    best_work, best_threads = device.choice([4, 6, 8]), device.choice([128, 192, 256, 512])
    best_unroll = device.choice([2, 4])
    for form, staging in itertools.product(form_cost, staging_cost):
        for x, y, rows, vector, pad, unroll in itertools.product(
            [8, 16, 32, 64, 96, 128, 256],
            [1, 2, 4, 8, 16],
            [1] if form == "naive" else [1, 2, 3, 4, 6, 8],
            [1, 2, 4] if form == "tiled" else [1],
            [0, 1, 4] if staging == "shared" else [0],
            [1, 2, 4, 8] if form == "sliding" else [1],
        ):
            if not 32 <= x * y <= 1024:
                continue
            time = form_cost[form] * staging_cost[staging] * max(1, 32 / (x * vector))
            time *= 1 + 0.15 * math.log2(rows * vector / best_work) ** 2
            time *= 1 + 0.06 * math.log2(x * y / best_threads) ** 2
            time *= 1 + 0.1 * abs(math.log2(unroll / best_unroll)) * (form == "sliding")
            time *= {0: 1.3, 1: 0.8, 4: 0.9}[pad] if staging == "shared" else 1
            fits = staging != "shared" or (x * vector + pad) * y * rows <= 4096
            values = (form, staging, x, y, rows, vector, pad, unroll)
            names = ("FORM", "STAGING", "X", "Y", "ROWS", "VECTOR", "PAD", "UNROLL")
            yield dict(zip(names, values, strict=True)), time if fits else None


def bowl(device: random.Random) -> Iterator[Row]:
    """A smooth, skewed valley whose floor lies at values that are not powers of two."""
    centre = [device.choice([3, 5, 6, 7]) for _ in range(4)]
    for point in itertools.product(range(1, 11), repeat=4):
        offset = [value - middle for value, middle in zip(point, centre, strict=True)]
        skewed = [a + 0.6 * b for a, b in zip(offset, [*offset[1:], 0], strict=True)]
        yield dict(zip("ABCD", point, strict=True)), 1 + 0.08 * sum(a * a for a in skewed)


def rugged(device: random.Random) -> Iterator[Row]:
    """Random effects of single values and of pairs, in which order means nothing."""
    shared = random.Random(0)
    effects = {
        (i, a, j, b): (shared.gauss(0, 1) + device.gauss(0, 1)) * (0.12 if i == j else 0.04)
        for i, a, j, b in itertools.product(range(6), range(5), range(6), range(5))
    }
    pairs = [(i, i) for i in range(6)] + [(i, (i + 1) % 6) for i in range(6)]
    for point in itertools.product(range(5), repeat=6):
        time = math.exp(sum(effects[i, point[i], j, point[j]] for i, j in pairs))
        yield {name: value + 1 for name, value in zip("ABCDEF", point, strict=True)}, time


def write(path: Path, kind: Callable[[random.Random], Iterator[Row]]) -> None:
    device = random.Random(path.stem)
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for number, (values, time) in enumerate(kind(device)):
            if number == 0:
                writer.writerow([*values, "status", "time_ms"])
            if time is None:
                writer.writerow([*values.values(), "launch_error", ""])
            else:
                writer.writerow([*values.values(), "ok", f"{time * device.gauss(1, 0.01):.5f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for kind, number in itertools.product((forms, bowl, rugged), range(4)):
        write(folder / f"{kind.__name__}__{number}.csv", kind)


if __name__ == "__main__":
    main()
