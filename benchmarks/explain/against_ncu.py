#!/usr/bin/env python3
"""Holds the counters behind three of the workloads' explanations against Nsight Compute's."""

import csv
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable

Counters = dict[str, float]
BUSY = ".avg.pct_of_peak_sustained_elapsed"
LARGE = "width=8192,height=8160"


def busy(name: str) -> Callable[[Counters], float]:
    return lambda ours: 100 * ours[name] / ours["duration_us"]


# Nsight Compute's metrics, each with the same figure from ours.
METRICS: dict[str, Callable[[Counters], float]] = {
    "smsp__inst_executed.sum": lambda ours: ours["instructions"],
    "smsp__issue_active" + BUSY: busy("issue_us"),
    "l1tex__data_pipe_lsu_wavefronts_mem_shared" + BUSY: busy("shared_us"),
    "l1tex__texin_sm2tex_req_cycles_active" + BUSY: busy("texture_request_us"),
    "dram__throughput" + BUSY: busy("dram_us"),
    "smsp__warp_issue_stalled_barrier_per_warp_active.pct": lambda ours: (
        100 * ours["stall_barrier"] / ours["warp_cycles"]
    ),
}
SUBJECTS = [
    ("swap_rg", LARGE, "FORM=pixel,STAGING=shared", "FORM=pixel,STAGING=global"),
    ("window_5x5", LARGE, "STAGING=private_rows", "STAGING=texture"),
    ("raycast", "shuffled=0", "STAGING=shared", "FORM=march,STAGING=global"),
]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def profile(tune: list[str], entry: str, parameters: dict[str, object]) -> Counters:
    """The launch that checks a variant is the first of its kernel."""
    only = ",".join(f"{name}={value}" for name, value in parameters.items())
    with tempfile.TemporaryDirectory() as cache:
        text = output_of(
            *["ncu", "--clock-control", "none", "--target-processes", "all", "--csv", "-c", "1"],
            *["-k", entry, "--metrics", ",".join(METRICS), "--print-units", "base"],
            *[*tune, "--only", only, "--cache-dir", cache],
        )
    rows = csv.DictReader(line for line in text.splitlines() if line.startswith('"'))
    return {row["Metric Name"]: float(row["Metric Value"].replace(",", "")) for row in rows}


def main(tune: str) -> int:
    worst = 0.0
    for space, problem, only, against in SUBJECTS:
        flags = ["--space", space, "--problem", problem]
        pair = ["--only", only, "--against", against, "--json"]
        answer = json.loads(output_of(tune, "explain", *flags, *pair))
        for side in ("slower", "faster"):
            launch = answer[side]["launches"][0]
            theirs = profile([tune, *flags], launch["entry"], answer[side]["parameters"])
            for metric, figure in METRICS.items():
                ours = figure(launch["measurements"])
                whole = theirs[metric] if metric.endswith(".sum") else 100
                worst = max(worst, abs(ours - theirs[metric]) / whole)
                print(
                    f"{space:11} {side} {metric.split('.')[0]:50} {ours:.4g} {theirs[metric]:.4g}"
                )
    print(f"they differ by at most {worst:.1%}, of a count or of a peak rate")
    return int(worst > 0.05)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else "usage: against_ncu.py TUNE")
