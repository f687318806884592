"""Kernel Tuner's part of time_to_best.py. It reads its task as JSON, and prints its seconds."""

import json
import os
import random
import sys
import time
from pathlib import Path
from typing import Any

import kernel_tuner
import numpy as np
from cuda.bindings import driver
from kernel_tuner.backends.nvcuda import CudaFunctions
from kernel_tuner.observers import BenchmarkObserver

Parameters = dict[str, Any]

# It cannot pass a tensor map, so the forms that need none get an entry without them.
MATMUL = """
__global__ void __launch_bounds__(THREADS)
plain_matmul(bf16* a, bf16* b, bf16* c, int m, int n, int k) {
  const Operands operands{a, b, c, m, n, k};
#if FORM_mma
  by_warps(operands, GROUP);
#else
  FORM_tiles ? by_shared_tiles(operands) : by_elements(operands);
#endif
}"""


def allow_shared_memory(backend: Any, shared: dict[str, int]) -> None:
    """Its own version of this does not opt in to more than 48 KiB."""
    backend.smem_size = shared["size"]
    limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    driver.cuFuncSetAttribute(backend.func, limit, shared["size"])


def widen(bits: Any) -> Any:
    return (bits.astype(np.uint32) << 16).view(np.float32)


def make_arguments(problem: dict[str, int]) -> list[Any]:
    """The output is the only one that is all zeros."""
    draw = np.random.default_rng(0)
    if "m" in problem:
        m, n, k = problem["m"], problem["n"], problem["k"]
        a, b = (draw.standard_normal((rows, k), np.float32).view(np.uint32) for rows in (m, n))
        matrices = [(a >> 16).astype(np.uint16), (b >> 16).astype(np.uint16)]
        return [*matrices, np.zeros((m, n), np.uint16), *map(np.int32, (m, n, k))]
    shape = problem["height"], problem["width"]
    images = [draw.integers(256, size=shape, dtype=np.uint8) for _ in range(2)]
    numbers = map(np.int32, (shape[1], shape[0], problem["REPEAT"], 1))
    return [*images, np.uint64(0), np.uint64(0), np.zeros(shape, np.uint32), *numbers]


class Stopwatch(BenchmarkObserver):
    def __init__(self, goals: list[Parameters], cap: float) -> None:
        self.goals, self.cap, self.start = goals, cap, time.perf_counter()

    def register_configuration(self, params: Parameters) -> None:
        self.is_goal = any(goal.items() <= params.items() for goal in self.goals)

    def get_results(self) -> dict[str, float]:
        seconds = time.perf_counter() - self.start
        if self.is_goal or seconds > self.cap:
            print(f"\n{seconds if self.is_goal else 'inf'}", flush=True)
            os._exit(0)
        return {}


def main() -> None:
    task = json.load(sys.stdin)
    stopwatch = Stopwatch(task["goals"], task["cap"])
    CudaFunctions.copy_shared_memory_args = allow_shared_memory
    random.seed(task["seed"])
    np.random.seed(task["seed"])
    space = json.loads(Path(task["space"]).read_text())
    problem, is_matmul = space["problems"][0], "m" in space["problems"][0]
    launch = space["launch"][0] if is_matmul else space["launch"]
    values = {name: list({each[name]: 0 for each in task["valid"]}) for name in task["valid"][0]}
    valid = {tuple(each[name] for name in values) for each in task["valid"]}

    def evaluate(expression: str, parameters: Parameters) -> int:
        scope = {"ceil_div": lambda a, b: -(-a // b), **problem, **parameters}
        for name in space["defines"].keys() & compile(expression, "", "eval").co_names:
            scope[name] = evaluate(space["defines"][name], parameters)
        return int(eval(expression, scope))

    def source(parameters: Parameters) -> str:
        macros = {name: parameters[name] for name in values}
        macros |= {name: evaluate(name, parameters) for name in space["defines"] if name.isupper()}
        macros |= {f"FORM_{form}": parameters["FORM"] == form for form in values["FORM"]}
        lines = [f"#define {k} {v if isinstance(v, str) else int(v)}" for k, v in macros.items()]
        return "\n".join([*lines, f'#include "{space["kernel"]["source"]}"', MATMUL * is_matmul])

    def is_valid(parameters: Parameters) -> bool:
        return tuple(parameters[name] for name in values) in valid

    def is_right(answer: list[Any], got: list[Any], atol: float | None = None) -> bool:
        if is_matmul:
            return bool(np.allclose(widen(got[out]), widen(answer[out]), rtol=0.04, atol=0.5))
        return bool(np.array_equal(got[out], answer[out]))

    arguments, out = make_arguments(problem), 2 if is_matmul else 4
    entry = "plain_matmul" if is_matmul else space["kernel"]["entry"]
    kernel = (entry, source, lambda p: [evaluate(e, p) for e in launch["grid"]], arguments)
    parameters = values | ({"THREADS": [256]} if is_matmul else {})
    settings = {
        "block_size_names": list(launch["block"]),
        **{f"grid_div_{axis}": [] for axis in "xyz"},
        "smem_args": {"size": lambda p: evaluate(launch["shared_bytes"], p)},
        "compiler_options": ["--std=c++17", "-default-device"],
        "defines": {},
        "lang": "nvcuda",
        "quiet": True,
    }
    trusted = task["valid"][0] | ({"THREADS": 256} if is_matmul else {})
    right = kernel_tuner.run_kernel(*kernel, trusted, **settings)
    kernel_tuner.tune_kernel(
        *kernel,
        parameters,
        restrictions=is_valid,
        answer=[each if i == out else None for i, each in enumerate(right)],
        verify=is_right,
        observers=[stopwatch],
        strategy="adaptive_tabu_greywolf",
        strategy_options={"max_fevals": len(valid)},
        **settings,
    )
    print("inf")


if __name__ == "__main__":
    main()
