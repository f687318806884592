"""The operations as Triton kernels under its autotuner."""

from typing import Any

import operations
import torch
import triton
import triton.language as tl
from torch import Tensor


@triton.jit
def offsets(ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> Any:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    return rows[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]


@triton.jit
def softmax(
    x: tl.tensor, out: tl.tensor, COLUMNS: tl.constexpr, ROWS: tl.constexpr, EVICT: tl.constexpr
) -> None:
    at = offsets(ROWS, COLUMNS)
    values = tl.load(x + at, eviction_policy=EVICT).to(tl.float32)
    powers = tl.exp(values - tl.max(values, 1)[:, None])
    tl.store(out + at, powers * (1 / tl.sum(powers, 1))[:, None])


@triton.jit
def layer_norm(
    x: tl.tensor,
    residual: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    COLUMNS: tl.constexpr,
    ROWS: tl.constexpr,
    EVICT: tl.constexpr,
) -> None:
    at, columns = offsets(ROWS, COLUMNS), tl.arange(0, COLUMNS)[None, :]
    values = tl.load(x + at, eviction_policy=EVICT).to(tl.float32)
    values += tl.load(residual + at, eviction_policy=EVICT).to(tl.float32)
    values -= tl.sum(values, 1)[:, None] / COLUMNS
    scale = tl.rsqrt(tl.sum(values * values, 1) / COLUMNS + 1e-5)[:, None]
    tl.store(out + at, values * scale * tl.load(weight + columns) + tl.load(bias + columns))


@triton.jit
def swiglu(
    x: tl.tensor,
    gate: tl.tensor,
    out: tl.tensor,
    COLUMNS: tl.constexpr,
    ROWS: tl.constexpr,
    EVICT: tl.constexpr,
) -> None:
    at = offsets(ROWS, COLUMNS)
    gates = tl.load(gate + at, eviction_policy=EVICT).to(tl.float32)
    tl.store(out + at, tl.load(x + at, eviction_policy=EVICT) * gates * tl.sigmoid(gates))


def make(name: str) -> operations.Operation:
    configurations = [
        triton.Config({"ROWS": rows, "EVICT": "evict_first" if streaming else ""}, num_warps=warps)
        for warps, rows, streaming in operations.CONFIGURATIONS
    ]
    kernel = triton.autotune(configurations, key=["COLUMNS"])(globals()[name])

    def run(**inputs: Tensor) -> Tensor:
        out = torch.empty_like(inputs["x"])
        kernel[lambda meta: (len(out) // meta["ROWS"],)](
            *inputs.values(), out, COLUMNS=out.shape[1]
        )
        return out

    return run
