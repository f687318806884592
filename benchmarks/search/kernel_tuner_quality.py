#!/usr/bin/env python3
"""Runs Kernel Tuner's strategies, in simulation mode, on a folder of landscapes.

Prints rows for the table of search_quality. As there, a failed configuration counts as an
evaluation. One that is invalid or was tried before does not.
"""

import argparse
import contextlib
import csv
import io
import json
import math
import random
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import kernel_tuner
import numpy

CHECKPOINTS = (25, 50, 100, 200)


class Landscape:
    """A CSV file of parameters, `status` and `time_ms`, written out as a Kernel Tuner cache."""

    def __init__(self, path: Path, folder: Path) -> None:
        with path.open(newline="") as file:
            header, *rows = csv.reader(file)
        self.names = header[:-2]
        self.times = {
            tuple(int(cell) if cell.isdigit() else cell for cell in row[:-2]): (
                float(row[-1]) if row[-2] == "ok" else math.inf
            )
            for row in rows
        }
        self.values = {
            name: sorted({point[i] for point in self.times}) for i, name in enumerate(self.names)
        }
        self.cache = folder / f"{path.stem}.json"
        self.cache.write_text(json.dumps(self.as_cache(), indent=0))

    def as_cache(self) -> dict[str, object]:
        entries = {}
        for point, time_ms in self.times.items():
            entry: dict[str, object] = dict(zip(self.names, point, strict=True))
            entry.update(compile_time=0, verification_time=0, benchmark_time=0)
            entry.update({"__error__": "ErrorConfig"} if math.isinf(time_ms) else {"time": time_ms})
            entries[",".join(map(str, point))] = entry
        return {
            "device_name": "recorded",
            "kernel_name": "kernel",
            "problem_size": 1,
            "tune_params_keys": self.names,
            "tune_params": self.values,
            "objective": "time",
            "cache": entries,
        }

    def search(self, strategy: str, seed: int) -> list[float]:
        """The time of each evaluation, in order."""
        random.seed(seed)
        numpy.random.seed(seed)
        # Kernel Tuner would parse the source of a lambda, so this is a plain function.

        def is_valid(*point: object) -> bool:
            if isinstance(point[0], dict):
                point = tuple(point[0][name] for name in self.names)
            return point in self.times

        with contextlib.redirect_stdout(io.StringIO()):
            results, _ = kernel_tuner.tune_kernel(
                "kernel",
                "__global__ void kernel() {}",
                1,
                [],
                self.values,
                restrictions=is_valid,
                strategy=strategy,
                strategy_options={"max_fevals": CHECKPOINTS[-1]},
                cache=str(self.cache),
                simulation_mode=True,
                quiet=True,
            )
        points = dict.fromkeys(tuple(result[name] for name in self.names) for result in results)
        return [self.times[point] for point in points if point in self.times]


def row(landscapes: list[Landscape], strategy: str, seeds: int) -> str:
    slowest = 0.0
    quality: dict[int, list[list[float]]] = {count: [] for count in CHECKPOINTS}
    for index, landscape in enumerate(landscapes):
        runs = []
        for seed in range(seeds):
            start = time.process_time()
            runs.append(landscape.search(strategy, index * seeds + seed))
            slowest = max(slowest, time.process_time() - start)
        best = min(landscape.times.values())
        for count in CHECKPOINTS:
            quality[count].append([best / min(run[:count]) for run in runs])
    cells = [f"Kernel Tuner {kernel_tuner.__version__} {strategy}", str(seeds)]
    for by_file in quality.values():
        mean = statistics.mean(map(statistics.mean, by_file))
        error = math.sqrt(sum(map(statistics.variance, by_file)) / seeds) / len(by_file)
        cells.append(f"{mean:.4f} ± {error:.4f}")
    return f"| {' | '.join(cells)} | {slowest:.3f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("seeds", type=int, help="at least 2")
    parser.add_argument(
        "strategies", nargs="*", default=["adaptive_tabu_greywolf", "genetic_algorithm"]
    )
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("a standard error takes at least 2 seeds")
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as caches:
        paths = sorted(arguments.folder.glob("*.csv"))
        landscapes = [Landscape(path, Path(caches)) for path in paths]
        for strategy in arguments.strategies:
            print(row(landscapes, strategy, arguments.seeds), flush=True)


if __name__ == "__main__":
    main()
