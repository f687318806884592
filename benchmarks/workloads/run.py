#!/usr/bin/env python3
"""Holds the bundled workloads to their bars, and writes their tables in docs/figures.md."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import bars
import explanations
import tables
from stored import WORKLOADS, Json, on_every_gpu

ROOT = Path(__file__).resolve().parents[2]
RESULTS = Path(__file__).resolve().parent / "results"


def read_json(path: Path) -> Json:
    document: Json = json.loads(path.read_text(encoding="utf-8"))
    return document


def measure_bars(options: argparse.Namespace) -> int:
    if not (options.build / "workload_yardsticks").exists():
        sys.exit(f"error: {options.build} was not built with -DVARITUNE_BUILD_BENCHMARKS=ON")
    measured = bars.measure(options.build.resolve(), options.device, options.cache_dir)
    print(bars.render(measured))
    for row in measured["bars"]:
        print(
            f"{row['workload']}, at least {row['least']:g} of {row['against']}: {bars.verdict(row)}"
        )
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
        text = json.dumps(measured, indent=1) + "\n"
        (options.save / f"{measured['slug']}.json").write_text(text, encoding="utf-8")
    return int(any(bars.verdict(row) == "missed" for row in measured["bars"]))


def explain_for_docs(options: argparse.Namespace) -> int:
    for pair in explanations.PAIRS:
        command = [options.build / "tune", "explain", "--space", pair.workload]
        command += ["--device", options.device, "--cache-dir", options.cache_dir]
        command += ["--problem", pair.problem, "--only", pair.slower, "--against", pair.faster]
        subprocess.run(command, check=True)
    return 0


def forms(cache: Path, workload: str, problem: Json | None = None) -> str:
    gpus = on_every_gpu(cache, workload)
    if not gpus:
        sys.exit(f"error: {cache} has no GPU's {workload}")
    return tables.best_by_form(read_json(ROOT / f"search_spaces/{workload}.json"), gpus, problem)


def show_tables(options: argparse.Namespace) -> int:
    for workload in WORKLOADS:
        if gpus := on_every_gpu(options.cache_dir, workload):
            by_form = forms(options.cache_dir, workload)
            print(f"## {workload}\n", by_form, tables.winners(gpus), sep="\n")
        else:
            print(f"warning: {options.cache_dir} has no GPU's {workload}", file=sys.stderr)
    return 0


def rewrite_docs(options: argparse.Namespace) -> int:
    def content(request: Json | str) -> str:
        if isinstance(request, dict):
            return forms(options.cache_dir, request["workload"], request["problem"])
        if request == "explanations":
            return explanations.render(options.cache_dir)
        return "\n".join(bars.render(read_json(path)) for path in sorted(RESULTS.glob("*.json")))

    tables.rewrite(ROOT / "docs/figures.md", content)
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "command",
        nargs="?",
        default="bars",
        choices=["bars", "explain", "tables", "docs"],
        help="bars (default): time winners and yardsticks on a GPU, tuning what the cache lacks; "
        "explain: store the explanations that the pages quote, on a GPU; "
        "tables: print FORM by STAGING from the cache; docs: rewrite the tables in docs/figures.md",
    )
    parser.add_argument("--device", default="0", help="the GPU's index")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--cache-dir", type=Path, default=ROOT / "cache")
    parser.add_argument(
        "--save",
        type=Path,
        nargs="?",
        const=RESULTS,
        metavar="FOLDER",
        help="keep the bars' figures, by default where `docs` reads them",
    )
    options = parser.parse_args()
    try:
        commands = {"bars": measure_bars, "explain": explain_for_docs, "docs": rewrite_docs}
        return commands.get(options.command, show_tables)(options)
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    sys.exit(main())
