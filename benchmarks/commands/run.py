#!/usr/bin/env python3
"""Times each job on inputs of a usual size and of ten times that, beside a floor.

Each goes through the command. Those that the C++ library and Python offer go through them too, if
the build has them. Run it with the interpreter that the package was built for.

A floor is the least that any program has to do for the job: read the same files, here with Python's
own parsers, or run the same compiler. Times are CPU seconds of a whole process and its children,
with cold caches. `tune speedup`, `run` and `capture` have benchmarks of their own.
"""

import argparse
import csv
import json
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

CARD = "NVIDIA H100 80GB HBM3"
KERNEL = """__global__ void {name}(const float* in, float* out, int n) {{
  for (int k = 0; k < ITEMS; ++k) {{
    const int i = (blockIdx.x * ITEMS + k) * BLOCK + threadIdx.x;
    if (i < n) out[i] = in[i] * in[i] + {number};
  }}
}}
"""
READ_CSV = "import csv, sys; rows = list(csv.reader(open(sys.argv[1])))"
READ_LINES = "import json, sys; rows = [json.loads(line) for line in open(sys.argv[1])]"
READ_JSON = "import json, sys; json.load(open(sys.argv[1]))"
COUNT = "import sys; sum(a * b % 3 > 0 for a in range(int(sys.argv[1])) for b in range(100))"


class Job(NamedTuple):
    name: str
    command: list[Any]
    floor: list[Any]


def write_space(path: Path, source: str, items: int, **keys: Any) -> Path:
    space = {
        "kernel": {"source": source, "entry": "square"},
        "problems": [{"n": 4096}],
        "parameters": {"BLOCK": [64, 128], "ITEMS": list(range(1, items + 1))},
        "arguments": [
            {"name": "in", "type": "float32", "shape": ["n"]},
            {"name": "out", "type": "float32", "shape": ["n"], "role": "out"},
            {"name": "n", "type": "int32", "value": "n"},
        ],
        "launch": {"block": ["BLOCK"], "grid": ["ceil_div(n, BLOCK * ITEMS)"]},
        "reference": {"parameters": {"BLOCK": 64}},
    }
    path.write_text(json.dumps(space | keys), encoding="utf-8")
    return path


def write_table(path: Path, sizes: int, items: int, rng: random.Random) -> Path:
    with path.open("w", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["n", "BLOCK", "ITEMS", "time_us"])
        for n in rng.sample(range(1000, 10**7), sizes):
            for block in (64, 128):
                for item in range(1, items + 1):
                    waste = 1 + abs(math.log(n / (block * item * 400))) / 9
                    table.writerow([n, block, item, round((2 + n / 3e5) * waste, 3)])
    return path


def compiling(tune: Path, device: str, items: int) -> list[Any]:
    """A command that only compiles the variants of k.cu, for both block sizes."""
    if device != "host":
        return [tune, "check", "--all", "--space", write_space(Path("floor.json"), "k.cu", items)]
    Path("index.h").write_text("extern struct Index { int x; } blockIdx, threadIdx;", "utf-8")
    line = "c++ -O2 -shared -fPIC -include index.h -D__global__= -DBLOCK=64 -DITEMS=2 -x c++ k.cu"
    return ["sh", "-c", f"for i in $(seq {2 * items}); do {line}; done"]


def through_libraries(
    build: Path, job: str, space: Path, device: str, cache: str, floor: list[Any]
) -> Iterator[Job]:
    """`{}` in the cache's name stands for the interface."""
    if (program := build / "library_job").exists():
        yield Job(f"{job}, C++", [program, job, space, device, cache.format("cpp")], floor)
    if (build / "python/varitune").exists():
        keywords: dict[str, Any] = {"device": device, "cache_dir": cache.format("python")}
        keywords |= {"problem": {"n": 5000}} if job == "lookup" else {}
        call = f"import varitune; varitune.{job}({str(space)!r}, **{keywords})"
        command = ["env", f"PYTHONPATH={build / 'python'}", sys.executable, "-c", call]
        after_numpy = ["sh", "-c", '"$0" -c "import numpy" && "$@"', sys.executable, *floor]
        yield Job(f"{job}, Python", command, after_numpy)


def jobs(tune: Path, device: str, scale: int, rng: random.Random) -> Iterator[Job]:
    """In order: later ones read what earlier ones store."""
    python = [sys.executable, "-S", "-c"]
    Path("k.cu").write_text(KERNEL.format(name="square", number=rng.random()), encoding="utf-8")
    nvcc = ["nvcc", "-cubin", "-arch=sm_90", "-DBLOCK=64", "-DITEMS=1"]

    wide = {"BLOCK": list(range(1, 101)), "ITEMS": list(range(1, 2000 * scale + 1))}
    rule = ["BLOCK * ITEMS % 3 > 0"]
    space = write_space(Path("wide.json"), "k.cu", 1, parameters=wide, constraints=rule)
    check = [tune, "check", "--no-compile", "--space", space]
    yield Job("check --no-compile", check, [*python, COUNT, 2000 * scale])

    others = (KERNEL.format(name=f"other{i}", number=i) for i in range(20 * scale))
    text = "#define BLOCK 128\n#define ITEMS 2\n" + KERNEL.format(name="square", number=0)
    Path("many.cu").write_text(text + "".join(others), encoding="utf-8")
    draft = [tune, "init", "many.cu", "--entry", "square", "--out", "draft.json"]
    yield Job("init", draft, [*nvcc[:3], "many.cu"])

    space = write_space(Path("k.json"), "k.cu", 2 * scale)
    on_device = ["--space", space, "--device", device, "--cache-dir", "tuned"]
    for job, words, items in (("tune", [], 2 * scale), ("explain", ["explain"], 1)):
        floor = compiling(tune, device, items)
        yield Job(job, [tune, *words, *on_device], floor)
        yield from through_libraries(tune.parent, job, space, device, "tuned-{}", floor)

    if shutil.which("nvcc"):
        kernel = {"source": "k.cu", "entry": "square", "compiler": "nvcc"}
        space = write_space(Path("nvcc.json"), "k.cu", scale, kernel=kernel)
        repeated = f"for i in $(seq {2 * scale}); do {' '.join(nvcc)} k.cu; done"
        check = [tune, "check", "--all", "--arch", "sm_90", "--space", space]
        yield Job("check, with nvcc", check, ["sh", "-c", repeated])

    space = write_space(Path("k.json"), "k.cu", 50)
    table = write_table(Path("times.csv"), 50 * scale, 50, rng)
    cache = ["--cache-dir", "cache"]
    stored = Path("cache/nvidia-h100-80gb-hbm3")
    read_table = [*python, READ_CSV, table]
    read_journal = [*python, READ_LINES, stored / "k.trials.jsonl"]
    read_winners = [*python, READ_JSON, stored / "k.json"]
    about = ["--space", space, "--device", CARD, *cache]
    yield Job("import", [tune, "import", "--trust", "--data", table, *about], read_journal)
    yield Job("replay", [tune, "replay", "--data", table, "--budget", 50], read_table)
    yield Job("lookup", [tune, "lookup", "--problem", "n=5000", *about], read_winners)
    yield from through_libraries(tune.parent, "lookup", space, CARD, "cache", read_winners)
    yield Job("export", [tune, "export", "--format", "header", *about], read_winners)
    yield Job("report", [tune, "report", "--out", "report.html", *cache], read_journal)
    yield Job("merge", [tune, "merge", "cache", "--cache-dir", "merged"], read_journal)


def measure(command: list[Any]) -> tuple[float, float]:
    """CPU seconds, and the peak megabytes of its largest process."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env={**os.environ, "XDG_CACHE_HOME": home},
        )
        _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            errors.seek(0)
            sys.exit(f"{command} failed:\n{errors.read()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tune", type=lambda path: Path(path).resolve())
    parser.add_argument("--device", default="host")
    parser.add_argument("--seed", type=int, help="default: new inputs at each run")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    print(f"{'':24}{'CPU s':>7}{'MB':>6}{'floor s':>9}{'MB':>6}{'ratio':>7}")
    worst = 0.0
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            for name, command, floor in jobs(options.tune, options.device, scale, rng):
                (seconds, size), (floor_s, floor_size) = measure(command), measure(floor)
                worst = max(worst, seconds / floor_s)
                print(
                    f"{name:20}{scale:3}×{seconds:7.2f}{size:6.0f}"
                    f"{floor_s:9.2f}{floor_size:6.0f}{seconds / floor_s:7.1f}",
                    flush=True,
                )
    return int(worst > 2)


if __name__ == "__main__":
    sys.exit(main())
