#!/usr/bin/env python3
"""Times each job on inputs of a usual size and of ten times that, beside a floor.

Each goes through the command. Those that the C++ library and Python offer go through them too, if
the build has them. Run it with the interpreter that the package was built for.

A floor is the least that any program has to do for the job: read the same files, here with Python's
own parsers, or run the same compiler. Times are of a whole process and its children, with cold
caches. The ratio is of CPU time, and of wall time for a job on a GPU.

With `--device 0`, tuning and `explain` run on that GPU, and `speedup`, `run` and `capture` join
them. Their floors are:

  tune      compiling each variant, and opening the GPU
  explain   compiling two variants, and Nsight Compute on two launches where that is installed
  speedup   its budget, and five runs of the program
  run       the program
  capture   the program, and writing as many bytes
"""

import argparse
import csv
import json
import math
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from measuring import Command, Cost, Failed, in_turn, measure

PROGRAM = Path(__file__).resolve().with_name("program.cu")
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
    command: Command
    floor: list[Command]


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


def compiling(tune: Path, device: str, items: int) -> Command:
    """A command that only compiles the variants of k.cu, for both block sizes."""
    if device != "host":
        space = write_space(Path(f"floor{items}.json"), "k.cu", items)
        return [tune, "check", "--all", "--space", space]
    Path("index.h").write_text("extern struct Index { int x; } blockIdx, threadIdx;", "utf-8")
    line = "c++ -O2 -shared -fPIC -include index.h -D__global__= -DBLOCK=64 -DITEMS=2 -x c++ k.cu"
    return ["sh", "-c", f"for i in $(seq {2 * items}); do {line}; done"]


def through_libraries(
    build: Path, job: str, space: Path, device: str, cache: str, floor: list[Command]
) -> Iterator[Job]:
    """`{}` in the cache's name stands for the interface."""
    if (program := build / "library_job").exists():
        yield Job(f"{job}, C++", [program, job, space, device, cache.format("cpp")], floor)
    if (build / "python/varitune").exists():
        keywords: dict[str, Any] = {"device": device, "cache_dir": cache.format("python")}
        keywords |= {"problem": {"n": 5000}} if job == "lookup" else {}
        call = f"import varitune; varitune.{job}({str(space)!r}, **{keywords})"
        command = ["env", f"PYTHONPATH={build / 'python'}", sys.executable, "-c", call]
        yield Job(f"{job}, Python", command, [[sys.executable, "-c", "import numpy"], *floor])


def kernel_jobs(
    tune: Path, device: str, program: Path, scale: int, rng: random.Random
) -> Iterator[Job]:
    on_gpu = device != "host"
    problems = [{"n": rng.randrange(3 << 20, 5 << 20) if on_gpu else 4096}]
    space = write_space(Path("k.json"), "k.cu", 2 * scale, problems=problems)
    on_device = ["--space", space, "--device", device, "--cache-dir", "tuned"]
    profiler = ["ncu", "--set", "full", "--clock-control", "none", "-c", 2, program, 4096, 1]
    for job, words, items in (("tune", [], 2 * scale), ("explain", ["explain"], 1)):
        floor = [compiling(tune, device, items)]
        if on_gpu:
            floor.append(profiler if job == "explain" and shutil.which("ncu") else [program])
        yield Job(job, [tune, *words, *on_device], floor)
        yield from through_libraries(tune.parent, job, space, device, "tuned-{}", floor)


def program_jobs(tune: Path, program: Path, scale: int, rng: random.Random) -> Iterator[Job]:
    rows, budget_s = 32 * rng.randrange(28 * scale, 36 * scale), 1
    alone = [program, rows, rng.randrange(1, 10**9)]
    cache, source = ["--cache-dir", "sped"], ["--source", PROGRAM]
    speedup = [tune, "speedup", "--budget", f"{budget_s}s", *source, *cache, "--", *alone]
    yield Job("speedup", speedup, [["sleep", budget_s], *5 * [alone]])
    yield Job("run", [tune, "run", *cache, "--", *alone], [alone])
    # Its input, and its output before and after.
    writing = ["dd", "if=/dev/zero", "of=written", "bs=128K", f"count={3 * rows // 32}"]
    yield Job("capture", [tune, "capture", *source, "--", *alone], [alone, writing])


def file_jobs(tune: Path, scale: int, rng: random.Random) -> Iterator[Job]:
    """Those that use no device. Later ones read what earlier ones store."""
    python = [sys.executable, "-S", "-c"]
    nvcc = ["nvcc", "-cubin", "-arch=sm_90", "-DBLOCK=64", "-DITEMS=1"]

    wide = {"BLOCK": list(range(1, 101)), "ITEMS": list(range(1, 2000 * scale + 1))}
    rule = ["BLOCK * ITEMS % 3 > 0"]
    space = write_space(Path("wide.json"), "k.cu", 1, parameters=wide, constraints=rule)
    check = [tune, "check", "--no-compile", "--space", space]
    yield Job("check --no-compile", check, [[*python, COUNT, 2000 * scale]])

    others = (KERNEL.format(name=f"other{i}", number=i) for i in range(20 * scale))
    text = "#define BLOCK 128\n#define ITEMS 2\n" + KERNEL.format(name="square", number=0)
    Path("many.cu").write_text(text + "".join(others), encoding="utf-8")
    draft = [tune, "init", "many.cu", "--entry", "square", "--out", "draft.json"]
    yield Job("init", draft, [[*nvcc[:3], "many.cu"]])

    if shutil.which("nvcc"):
        kernel = {"source": "k.cu", "entry": "square", "compiler": "nvcc"}
        space = write_space(Path("nvcc.json"), "k.cu", scale, kernel=kernel)
        repeated = f"for i in $(seq {2 * scale}); do {' '.join(nvcc)} k.cu; done"
        check = [tune, "check", "--all", "--arch", "sm_90", "--space", space]
        yield Job("check, with nvcc", check, [["sh", "-c", repeated]])

    space = write_space(Path("k.json"), "k.cu", 50)
    table = write_table(Path("times.csv"), 50 * scale, 50, rng)
    cache = ["--cache-dir", "cache"]
    stored = Path("cache/nvidia-h100-80gb-hbm3")
    read_table = [[*python, READ_CSV, table]]
    read_journal = [[*python, READ_LINES, stored / "k.trials.jsonl"]]
    read_winners = [[*python, READ_JSON, stored / "k.json"]]
    about = ["--space", space, "--device", CARD, *cache]
    yield Job("import", [tune, "import", "--trust", "--data", table, *about], read_journal)
    yield Job("replay", [tune, "replay", "--data", table, "--budget", 50], read_table)
    yield Job("lookup", [tune, "lookup", "--problem", "n=5000", *about], read_winners)
    yield from through_libraries(tune.parent, "lookup", space, CARD, "cache", read_winners)
    yield Job("export", [tune, "export", "--format", "header", *about], read_winners)
    yield Job("report", [tune, "report", "--out", "report.html", *cache], read_journal)
    yield Job("merge", [tune, "merge", "cache", "--cache-dir", "merged"], read_journal)


def show(jobs: Iterator[Job], scale: int, by_wall: bool, limit_s: float) -> float:
    """Prints a row for each, and returns the worst ratio. It is infinite where one fails."""
    worst = 0.0
    floors: dict[str, Cost] = {}
    for name, command, floor in jobs:
        print(f"{name:20}{scale:3}×", end="")
        try:
            cost = measure(command, limit_s)
            print(f"{cost.cpu_s:7.2f}{cost.wall_s:8.2f}{cost.megabytes:6.0f}", end="")
            for part in floor:
                if str(part) not in floors:
                    floors[str(part)] = measure(part, limit_s)
            least = in_turn(floors[str(part)] for part in floor)
            ratio = cost.wall_s / least.wall_s if by_wall else cost.cpu_s / least.cpu_s
            print(f"{least.cpu_s:14.2f}{least.wall_s:8.2f}{least.megabytes:6.0f}{ratio:7.1f}")
        except Failed as failure:
            ratio = math.inf
            print(f"  FAILED: {failure}")
        sys.stdout.flush()
        worst = max(worst, ratio)
    return worst


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tune", type=lambda path: Path(path).resolve())
    parser.add_argument("--device", default="host", help="host, or a GPU's index")
    groups = ["files", "kernels", "programs"]
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--limit", type=float, default=60, help="the seconds that a job may take")
    parser.add_argument("--seed", type=int, help="default: new inputs at each run")
    options = parser.parse_args()
    tune, device, on_gpu = options.tune, options.device, options.device != "host"
    rng = random.Random(options.seed)
    print(f"{'':24}  CPU s  wall s    MB  floor: CPU s  wall s    MB  ratio")
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program")
        if on_gpu:
            try:
                measure(["nvcc", "-O2", "-arch=native", PROGRAM, "-o", program], 120)
            except Failed as failure:
                print(f"The program was not built: {failure}")
        for scale in (1, 10):
            os.chdir(tempfile.mkdtemp(dir=folder))
            Path("k.cu").write_text(KERNEL.format(name="square", number=rng.random()), "utf-8")
            jobs = {
                "files": file_jobs(tune, scale, rng),
                "kernels": kernel_jobs(tune, device, program, scale, rng),
                "programs": program_jobs(tune, program, scale, rng) if on_gpu else iter(()),
            }
            for group in options.only:
                by_wall = on_gpu and group != "files"
                worst = max(worst, show(jobs[group], scale, by_wall, options.limit))
    return int(worst > 2)


if __name__ == "__main__":
    sys.exit(main())
