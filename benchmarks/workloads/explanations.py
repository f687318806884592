"""The pairs of variants that the workloads' pages discuss, and their stored explanations."""

import json
from pathlib import Path
from typing import NamedTuple

from stored import Json, includes, on_every_gpu
from wording import problem_name, table


class Pair(NamedTuple):
    """The values of `tune explain`'s flags --space, --problem, --only and --against."""

    workload: str
    problem: str
    slower: str
    faster: str


PAIRS = [
    Pair(
        "patch_l1",
        "width=320,height=240,REPEAT=100",
        "FORM=rolling,BANDS=4,STAGING=shared",
        "FORM=pixel,STAGING=global",
    ),
    Pair(
        "patch_l1",
        "width=320,height=240,REPEAT=100",
        "FORM=rolling,BANDS=4,STAGING=shared",
        "FORM=rolling,BANDS=4,STAGING=global",
    ),
    Pair(
        "patch_l1",
        "width=1920,height=1080,REPEAT=100",
        "FORM=pixel,STAGING=global",
        "FORM=pixel,STAGING=shared",
    ),
    Pair("window_5x5", "width=8192,height=8160", "STAGING=private_rows", "STAGING=texture"),
    Pair("window_5x5", "width=8192,height=8160", "STAGING=texture", "FORM=direct,STAGING=global"),
    Pair(
        "region_centroid",
        "width=8192,height=8160,regions=256",
        "FORM=pixel,STAGING=global",
        "FORM=pixel,STAGING=shared",
    ),
    Pair(
        "region_centroid",
        "width=8192,height=8160,regions=256",
        "FORM=runs,NUMBERING=pass",
        "FORM=runs,NUMBERING=hash",
    ),
    Pair("raycast", "shuffled=0", "STAGING=shared", "FORM=march,STAGING=global"),
    Pair("raycast", "shuffled=0", "FORM=march,STAGING=texture2d", "FORM=march,STAGING=global"),
    Pair(
        "raycast",
        "shuffled=0",
        "FORM=ahead,STAGING=global,AHEAD=16,REGISTERS=32",
        "FORM=ahead,STAGING=global,AHEAD=16,REGISTERS=255",
    ),
    Pair(
        "swap_rg",
        "width=8192,height=8160",
        "FORM=pixel,STAGING=shared",
        "FORM=pixel,STAGING=global",
    ),
    Pair(
        "swap_rg",
        "width=8192,height=8160",
        "FORM=pixel,STAGING=global,ITEMS=1",
        "FORM=vector,STAGING=global",
    ),
    Pair(
        "swap_rg",
        "width=1920,height=1080",
        "FORM=vector,STAGING=shared,VECTOR_BYTES=16,PAD=1",
        "FORM=vector,STAGING=shared,VECTOR_BYTES=16,PAD=0",
    ),
]


def values_of(flag: str) -> Json:
    pairs = (pair.split("=") for pair in flag.split(","))
    return {name: int(value) if value.isdigit() else value for name, value in pairs}


def find(path: Path, pair: Pair) -> Json | None:
    """Of those that fit, the one of the fastest variants, which is what the flags stand for."""
    stored = map(json.loads, path.read_text(encoding="utf-8").splitlines() if path.exists() else [])
    fitting = [
        each
        for each in stored
        if each["faster"]
        and includes(each["problem"], values_of(pair.problem))
        and includes(each["slower"]["parameters"], values_of(pair.slower))
        and includes(each["faster"]["parameters"], values_of(pair.faster))
    ]
    return min(fitting, key=lambda e: e["slower"]["time_us"] * e["faster"]["time_us"], default=None)


def describe(cache: Path, pair: Pair) -> list[str]:
    gpus = on_every_gpu(cache, pair.workload)
    found = find(gpus[0].explanations, pair) if gpus else None
    variants = [f"`{pair.slower}`", f"`{pair.faster}`"]
    if found is None:
        return [pair.workload, *variants, "", "not in the cache"]
    slow, fast = found["slower"]["time_us"], found["faster"]["time_us"]
    causes = [f"`{c['cause']}` {c['time_us'] / (slow - fast):.0%}" for c in found["causes"][:2]]
    subject = f"{pair.workload}, {problem_name(found['problem'])}"
    return [subject, *variants, f"{slow / fast:.2f}×", ", ".join(causes)]


def render(cache: Path) -> str:
    """A row for each pair, from the first GPU's explanations."""
    header = ["Problem", "Slower", "Faster", "Ratio", "Share of the gap"]
    return table(header, [describe(cache, pair) for pair in PAIRS])
