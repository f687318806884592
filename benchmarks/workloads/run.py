#!/usr/bin/env python3
"""Holds the bundled workloads to their bars, and writes the tables of docs/workloads."""

import argparse
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import bars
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
    for workload in WORKLOADS:
        page = (ROOT / f"docs/workloads/{workload}.md").read_text(encoding="utf-8")
        command = [options.build / "tune", "explain", "--space", workload]
        command += ["--device", options.device, "--cache-dir", options.cache_dir]
        for request in (json.loads(match[2]) for match in tables.MARKED.finditer(page)):
            if "explain" in request:
                flags = ["--only", request["explain"], "--against", request["against"]]
                subprocess.run([*command, "--problem", request["at"], *flags], check=True)
    return 0


def show_tables(options: argparse.Namespace) -> int:
    for workload in WORKLOADS:
        gpus = on_every_gpu(options.cache_dir, workload)
        if not gpus:
            print(f"warning: {options.cache_dir} has no GPU's {workload}", file=sys.stderr)
            continue
        render = partial(tables.render, read_json(ROOT / f"search_spaces/{workload}.json"), gpus)
        if options.command == "docs":
            tables.rewrite(ROOT / f"docs/workloads/{workload}.md", render)
        else:
            print(
                f"## {workload}\n", render({"by": ["FORM", "STAGING"]}), render("winners"), sep="\n"
            )
    saved = [bars.render(read_json(path)) for path in sorted(RESULTS.glob("*.json"))]
    if options.command == "docs" and saved:
        tables.rewrite(ROOT / "docs/workloads/README.md", lambda _: "\n".join(saved))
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
        "tables: print FORM by STAGING from the cache; docs: rewrite the tables in docs/workloads",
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
        commands = {"bars": measure_bars, "explain": explain_for_docs}
        return commands.get(options.command, show_tables)(options)
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    sys.exit(main())
