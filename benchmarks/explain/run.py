#!/usr/bin/env python3
"""Holds `tune explain` against pairs of variants whose difference has a known cause.

Each file in pairs/ is slower with SLOW=1, and marks the lines to blame with `// here`. pairs.json
gives the cause, and how the space differs from the usual one.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]
HERE = Path(__file__).resolve().parent
MOST_SECONDS = 3


def make_space(name: str, pair: Json) -> Json:
    out: Json = {"name": "out", "type": "float32", "shape": [pair.get("outputs", "n")]}
    out |= {"role": "inout", "fill": {"constant": 0}} if pair.get("zeroed") else {"role": "out"}
    space = {
        "kernel": {"source": str(HERE / "pairs" / f"{name}.cu"), "entry": "kernel"},
        "problems": [{"n": pair.get("n", 1 << 22)}],
        "parameters": {"SLOW": [0, 1]},
        "arguments": [
            {"name": "in", "type": "float32", "shape": ["n"], "fill": {"uniform": [0.1, 1]}},
            out,
            {"name": "n", "type": "int32", "value": "n"},
            *pair.get("more_arguments", []),
        ],
        "launch": {"block": [256], "grid": ["n // 256"]},
        "reference": {"parameters": {"SLOW": 0}},
    }
    return space | {key: pair[key] for key in ("launch", "reference", "tolerance") if key in pair}


def marked_lines(name: str) -> list[int]:
    lines = (HERE / "pairs" / f"{name}.cu").read_text(encoding="utf-8").splitlines()
    return [number for number, line in enumerate(lines, 1) if line.endswith("// here")]


def shortened(text: str) -> float:
    number = float(f"{float(text):.5g}")
    return int(number) if number.is_integer() else number


def explain(name: str, pair: Json, options: argparse.Namespace) -> tuple[Json, float]:
    """The answer, and the seconds that it takes once both variants are stored."""
    with tempfile.TemporaryDirectory() as folder:
        space = Path(folder, f"{name}.json")
        space.write_text(json.dumps(make_space(name, pair)), encoding="utf-8")
        flags = ["--space", str(space), "--device", options.device, "--cache-dir", folder]
        subprocess.run([options.tune, *flags], check=True, capture_output=True)
        flags += ["--only", "SLOW=1", "--against", f"SLOW={int(options.alone)}", "--json"]
        flags += ["--no-counters"] * options.no_counters
        start = time.monotonic()
        done = subprocess.run([options.tune, "explain", *flags], check=True, capture_output=True)
        return json.loads(done.stdout, parse_float=shortened), time.monotonic() - start


def judge(answer: Json, causes: list[str], lines: list[int]) -> str:
    first = answer["causes"][0]
    if first["cause"] not in causes:
        return "unknown" if first["cause"] == "unknown" else "wrong"
    named = {line["line"] for line in first["lines"][:3]}
    return "right" if not lines or named & set(lines) else "right, but not its line"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tune")
    parser.add_argument("names", nargs="*", help="pairs, or sets of them (default: all)")
    parser.add_argument("--device", default="0")
    parser.add_argument("--no-counters", action="store_true")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--alone", action="store_true", help="explain the slower one by itself")
    mode.add_argument("--record", type=Path, help="keep the profiles, as the tests read them")
    options = parser.parse_args()

    verdicts, seconds, records = [], [], []
    for name, pair in json.loads((HERE / "pairs.json").read_text(encoding="utf-8")).items():
        if options.names and not {name, pair["set"]} & set(options.names):
            continue
        if options.alone and pair["cause"] in ("no_difference", "work_removed"):
            continue
        try:
            answer, took = explain(name, pair, options)
        except subprocess.CalledProcessError as error:
            print(f"{name}: {error.stderr.decode()}")
            verdicts.append("wrong")
            continue
        causes, lines = pair["cause"].split("|"), marked_lines(name)
        verdicts.append(judge(answer, causes, lines))
        seconds.append(took)
        found = answer["causes"][0]["cause"]
        print(f"{name:20} {answer['ratio']:6.2f}x {took:4.1f} s  {found:20} {verdicts[-1]}")
        sides = {side: answer[side] for side in ("slower", "faster")}
        records.append({"name": name, "expected": causes, "lines": lines, **sides})
    if options.record:
        text = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records)
        options.record.write_text(text.replace(str(HERE / "pairs") + "/", ""), encoding="utf-8")
    print(f"{verdicts.count('right')} of {len(verdicts)} right, {verdicts.count('wrong')} wrong")
    print(f"a median of {statistics.median(seconds):.1f} s, and at most {max(seconds):.1f} s")
    return int("wrong" in verdicts or max(seconds) > MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
