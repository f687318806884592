#!/usr/bin/env python3
"""How many wrong mutants and right rewrites of ordinary kernels the default check lets through.
With --peer, the same for Kernel Tuner's default check (pip install kernel_tuner cuda-python
ml_dtypes), on GPU 0. Exits with 1 where Varitune misses a bar."""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from subjects import BLOCK, HARD_SUBJECTS, KERNELS, SUBJECTS, Subject, type_of


@dataclass
class Verdict:
    subject: str
    storage: str
    mode: str
    passed: bool
    message: str = ""


def space_of(subject: Subject, storage: str) -> dict[str, Any]:
    """It gives no fill and no tolerance."""
    buffers = [
        {
            "name": each.name,
            "type": type_of(each.parameter, storage),
            "shape": [each.elements],
            "role": each.role,
        }
        for each in subject.buffers()
    ]
    return {
        "kernel": {"source": str(KERNELS / f"{subject.name}.cu"), "entry": "kernel"},
        "parameters": {"MODE": list(range(len(subject.modes())))},
        "defines": {f"STORAGE_{storage}": 1},
        "arguments": buffers + subject.values(storage),
        "launch": {"block": [BLOCK], "grid": [-(-subject.threads // BLOCK)]},
        "reference": {"parameters": {"MODE": 0}},
    }


def judge(tune: Path, device: str, subject: Subject, storage: str) -> list[Verdict]:
    """A form passes where it is ranked, so that lookups may serve it."""
    modes = subject.modes()
    served: set[int] = set()
    failed: dict[int, str] = {}
    with tempfile.TemporaryDirectory() as folder:
        space = Path(folder, "space.json")
        space.write_text(json.dumps(space_of(subject, storage)), encoding="utf-8")

        def run(*more: str) -> None:
            flags = ["--space", str(space), "--device", device, "--cache-dir", folder, "--json"]
            done = subprocess.run([str(tune), *flags, *more], capture_output=True, text=True)
            if done.returncode > (1 if more else 0):
                raise SystemExit(f"{subject.name} in {storage}: {done.stderr}")
            for trial in json.loads(done.stdout)["results"][0]["trials"]:
                mode = trial["parameters"]["MODE"]
                if trial["status"] in ("wrong_result", "fault"):
                    failed[mode] = trial["message"]
                elif trial["status"] != "ok":
                    raise SystemExit(f"{subject.name} in {storage}: {trial}")
            (winners,) = Path(folder).glob("*/space.json")
            ranking = json.loads(winners.read_text(encoding="utf-8"))["results"][0]["ranking"]
            served.update(each["parameters"]["MODE"] for each in ranking)

        run()
        # A form that was too slow to be a finalist gets a final round of its own.
        for mode in range(len(modes)):
            if mode not in served and mode not in failed:
                run("--only", f"MODE={mode}")
    return [
        Verdict(subject.name, storage, name, mode in served, failed.get(mode, ""))
        for mode, name in enumerate(modes)
    ]


def judge_by_peer(subject: Subject, storage: str) -> list[Verdict]:
    from peer_check import passes

    return [
        Verdict(subject.name, storage, mode, passed)
        for mode, passed in zip(subject.modes(), passes(subject, storage), strict=True)
    ]


def summarise(tuner: str, verdicts: list[Verdict]) -> bool:
    """Prints the counts, and returns whether they meet the bars."""
    mutants = [each for each in verdicts if each.mode.startswith("wrong_")]
    rewrites = [each for each in verdicts if each.mode.startswith("right_")]
    groups = {
        "mutants that pass": [v for v in mutants if v.passed],
        "rewrites that are rejected": [v for v in rewrites if not v.passed],
    }
    rejected = sum(not each.passed for each in mutants)
    print(f"{tuner}: {len(mutants)} mutants, {len(rewrites)} rewrites")
    print(f"  mutants that are rejected: {rejected} ({rejected / len(mutants):.1%})")
    for title, members in groups.items():
        print(f"  {title}: {len(members)}")
        for each in members:
            print(f"    {each.subject} in {each.storage}: {each.mode} {each.message}")
    return rejected == len(mutants) and not groups["rewrites that are rejected"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tune", type=Path, help="the built command")
    parser.add_argument("--device", default="0")
    parser.add_argument("--peer", action="store_true", help="run Kernel Tuner too")
    parser.add_argument("--jobs", type=int, default=1, help="how many runs go side by side")
    parser.add_argument("--only", nargs="+", metavar="KERNEL", help="leave the other kernels out")
    options = parser.parse_args()

    def cases_of(subjects: list[Subject]) -> list[tuple[Subject, str]]:
        chosen = [each for each in subjects if not options.only or each.name in options.only]
        return [(subject, storage) for subject in chosen for storage in subject.storages()]

    holds = True
    for title, subjects in {"ordinary": SUBJECTS, "hard": HARD_SUBJECTS}.items():
        with ThreadPoolExecutor(options.jobs) as threads:
            parts = threads.map(
                lambda case: judge(options.tune, options.device, *case), cases_of(subjects)
            )
            if ours := [each for part in parts for each in part]:
                holds &= summarise(f"Varitune, {title} mistakes", ours)
    if options.peer:
        # Kernel Tuner leaves a file in the working directory for each variant that it rejects.
        with (
            tempfile.TemporaryDirectory() as folder,
            multiprocessing.get_context("spawn").Pool(None, os.chdir, [folder]) as pool,
        ):
            answers = pool.starmap(judge_by_peer, cases_of(SUBJECTS))
        summarise("Kernel Tuner, ordinary mistakes", [each for part in answers for each in part])
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
