#!/usr/bin/env python3
"""The CPU time of one launch from Python: the median of 301 interleaved bursts of 200."""

import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import cupy
import torch
import triton
import triton.language as tl
import varitune

SOURCE = """
extern "C" __global__ void add(const float* a, const float* b, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a[i] + b[i];
}"""
N = 1024


@triton.jit
def triton_add(a: tl.tensor, b: tl.tensor, out: tl.tensor, n: int, BLOCK: tl.constexpr) -> None:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(a + i, i < n) + tl.load(b + i, i < n), i < n)


class OnlyAllocates(torch.autograd.Function):  # type: ignore[misc]
    """What autograd takes of any operator that is not compiled against PyTorch."""

    @staticmethod
    def forward(ctx: Any, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(a, b)
        return torch.empty_like(a)


def burst_us(launch: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(200):
        launch()
    return (time.perf_counter() - start) / 200 * 1e6


def main(cache_dir: str) -> None:
    a, b, out = (torch.rand(N, device="cuda") for _ in range(3))
    x, y, z = (cupy.random.rand(N, dtype="float32") for _ in range(3))
    keys: dict[str, Any] = {
        "code": SOURCE,
        "parameters": {"BLOCK": [256]},
        "block": ["BLOCK"],
        "grid": ["ceil_div(n, BLOCK)"],
        "reference": lambda inputs, problem: inputs["a"] + inputs["b"],
        "cache_dir": cache_dir,
    }
    ours = varitune.autotune(outputs=["out"], **keys)
    operator = varitune.autotune(
        returns={"out": "a"}, backward=lambda _, given: dict.fromkeys("ab", given["out"]), **keys
    )
    leaf = a.clone().requires_grad_()
    raw = cupy.RawKernel(SOURCE, "add")
    tuned = triton.autotune([triton.Config({"BLOCK": size}) for size in (128, 256)], key=["n"])(
        triton_add
    )
    launches: dict[str, Callable[[], object]] = {
        "Varitune, PyTorch's tensors": lambda: ours(a, b, out, N),
        "Varitune, CuPy's arrays": lambda: ours(x, y, z, N),
        "CuPy's RawKernel": lambda: raw((4,), (256,), (x, y, z, N)),
        "torch.add": lambda: torch.add(a, b, out=out),
        "Varitune, through autograd": lambda: operator(leaf, b, N),
        "torch.add, through autograd": lambda: torch.add(leaf, b),
        "autograd, with no launch": lambda: OnlyAllocates.apply(leaf, b),
        "Triton": lambda: triton_add[(4,)](a, b, out, N, BLOCK=256),
        "Triton, with its autotuner": lambda: tuned[lambda meta: (N // meta["BLOCK"],)](
            a, b, out, N
        ),
    }
    for launch in launches.values():
        launch()
    rounds = [[burst_us(launch) for launch in launches.values()] for _ in range(301)]
    print(torch.cuda.get_device_name())
    for name, samples in zip(launches, zip(*rounds, strict=True), strict=True):
        print(f"{name:<30}{statistics.median(samples):6.2f} µs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
