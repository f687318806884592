"""Reads winners and trials from a cache. docs/stored-files.md describes the files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

WORKLOADS = ["patch_l1", "window_5x5", "region_centroid", "raycast", "swap_rg"]


def includes(values: Json, wanted: Json) -> bool:
    return all(values.get(name) == value for name, value in wanted.items())


def as_flag(values: Json) -> str:
    return ",".join(f"{name}={value}" for name, value in values.items())


@dataclass
class Tuned:
    """One workload on one device."""

    device: str
    results: list[Json]
    trials: list[Json]  # the latest of each configuration, for the sources as last tuned
    explanations: Path

    @staticmethod
    def read(folder: Path, workload: str) -> "Tuned | None":
        path = folder / f"{workload}.json"
        if not path.exists():
            return None
        winners = json.loads(path.read_text(encoding="utf-8"))
        contexts = {result["context"] for result in winners["results"]}
        latest = {}
        for line in path.with_suffix(".trials.jsonl").read_text(encoding="utf-8").splitlines():
            trial = json.loads(line)
            if trial.get("context") in contexts:
                latest[trial["context"], json.dumps(trial["parameters"], sort_keys=True)] = trial
        explanations = path.with_suffix(".explanations.jsonl")
        return Tuned(
            winners["device"]["name"], winners["results"], [*latest.values()], explanations
        )

    def result(self, problem: Json) -> Json | None:
        return next((r for r in self.results if r["problem"] == problem and r["ranking"]), None)

    def best(self, problem: Json, wanted: Json) -> Json | None:
        """The fastest correct trial whose parameters include `wanted`."""
        matches = [
            trial
            for trial in self.trials
            if trial["status"] == "ok"
            and trial["problem"] == problem
            and includes(trial["parameters"], wanted)
        ]
        return min(matches, key=lambda trial: trial["time_us"], default=None)


def on_every_gpu(cache: Path, workload: str) -> list[Tuned]:
    folders = sorted(folder for folder in cache.glob("*") if folder.name != "host")
    return [tuned for folder in folders if (tuned := Tuned.read(folder, workload))]
