"""What each workload's winner is held to, and the measurement of it."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from stored import Json, Tuned, as_flag
from wording import microseconds, problem_name, table

LARGE = {"width": 8192, "height": 8160}
FULL_HD = {"width": 1920, "height": 1080}
PLAIN_RAYCAST = {
    "FORM": "march",
    "STAGING": "global",
    "BLOCK_X": 128,
    "BLOCK_Y": 1,
    "ORDER": "rows",
}
COPY_BYTES = {"copy_rgb": 3 * 8192 * 8160, "copy_512_mib": 512 * 2**20}
FLOOR_BYTES_PER_PIXEL = {"patch_l1": 6, "window_5x5": 4}

# Each yardstick's name, and whether a winner's speed is given as a share of it or as a multiple.
YARDSTICKS = {
    "baseline": ("the baseline", False),
    "plain": ("plain global, 128 threads", False),
    "floor": ("the memory floor", True),
    "copy_rgb": ("a copy of the same bytes", True),
    "read_labels": ("a read-only pass", True),
    "npp_swap": ("`nppiSwapChannels_8u_C3IR`", False),
    "npp_filter": ("`nppiFilter_16u_C1R`", False),
}


@dataclass
class Bar:
    workload: str
    problem: Json
    against: str
    least: float
    goal: float | None = None


BARS = [
    Bar("patch_l1", {"width": 320, "height": 240, "REPEAT": 100}, "baseline", 15),
    Bar("patch_l1", {**FULL_HD, "REPEAT": 100}, "baseline", 60, 150),
    Bar("patch_l1", {**LARGE, "REPEAT": 1}, "floor", 0.92),
    Bar("window_5x5", LARGE, "floor", 0.92, 0.95),
    Bar("window_5x5", LARGE, "npp_filter", 2),
    Bar("region_centroid", {**LARGE, "regions": 256}, "read_labels", 0.92, 0.95),
    Bar("raycast", {**FULL_HD, "shuffled": 0}, "plain", 1.2, 2),
    Bar("swap_rg", LARGE, "copy_rgb", 0.97, 1),
    Bar("swap_rg", LARGE, "npp_swap", 1.8),
]


def copy_rate(times: Json) -> float:
    """Bytes read and written in a microsecond. The driver's copy is not equally fast at all sizes,
    and a floor takes the faster."""
    return float(max(2 * size / times[name] for name, size in COPY_BYTES.items()))


def run_json(*command: str | Path) -> Json:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    document: Json = json.loads(done.stdout)
    return document


@cache
def retime(tune: Path, gpu: str, workload: str, problem: str, only: str) -> float:
    """Validates and times one configuration now, and leaves the cache as it is."""
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--space", workload, "--device", gpu, "--problem", problem, "--only", only]
        document = run_json(tune, *flags, "--cache-dir", scratch, "--json")
    return float(document["results"][0]["best"]["time_us"])


def measure_bar(bar: Bar, build: Path, gpu: str, folder: Path, times: Json) -> Json:
    problem = as_flag(bar.problem)
    tuned = Tuned.read(folder, bar.workload)
    if tuned is None or tuned.result(bar.problem) is None:
        flags = ["--space", bar.workload, "--device", gpu, "--problem", problem]
        run_json(build / "tune", *flags, "--cache-dir", folder.parent, "--json")
        tuned = Tuned.read(folder, bar.workload)
    assert tuned is not None
    result = tuned.result(bar.problem)
    assert result is not None

    def time_of(parameters: Json) -> float:
        return retime(build / "tune", gpu, bar.workload, problem, as_flag(parameters))

    against: float | None
    if bar.against == "baseline":
        against = time_of(result["baseline"]["parameters"])
    elif bar.against == "plain":
        against = time_of(PLAIN_RAYCAST)
    elif bar.against == "floor":
        moved = FLOOR_BYTES_PER_PIXEL[bar.workload] * bar.problem["width"] * bar.problem["height"]
        against = moved / copy_rate(times)
    else:
        against = times.get(bar.against)  # NPP's are missing where it is not installed
    winner = result["ranking"][0]["parameters"]
    return {**vars(bar), "winner": winner, "winner_us": time_of(winner), "against_us": against}


def measure(build: Path, gpu: str, cache_dir: Path) -> Json:
    yardsticks = run_json(build / "workload_yardsticks", gpu)
    folder = cache_dir / yardsticks["slug"]
    rows = [measure_bar(bar, build, gpu, folder, yardsticks["times_us"]) for bar in BARS]
    return {"format": 1, **yardsticks, "bars": rows}


def verdict(row: Json) -> str:
    if row["against_us"] is None:
        return "not measured"
    ratio = row["against_us"] / row["winner_us"]
    if ratio < row["least"]:
        return "missed"
    return "goal met" if row["goal"] and ratio >= row["goal"] else "bar met"


def describe(row: Json) -> list[str]:
    name, as_share = YARDSTICKS[row["against"]]

    against, reached = "", ""
    if row["against_us"] is not None:
        ratio = row["against_us"] / row["winner_us"]
        against = microseconds(row["against_us"])
        reached = f"{ratio:.1%}" if as_share else f"{ratio:.{2 if ratio < 10 else 0}f}×"
    subject = [row["workload"], problem_name(row["problem"]), microseconds(row["winner_us"])]
    return [*subject, name, against, reached]


def render(measured: Json) -> str:
    rate = copy_rate(measured["times_us"]) / 1e3
    header = ["Workload", "Problem", "Winner, µs", "Against", "µs", "Speed"]
    rows = table(header, [describe(row) for row in measured["bars"]])
    return f"{measured['device']}, where a large copy runs at {rate:,.0f} GB/s:\n\n{rows}"
