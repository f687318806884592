"""Three operations on rows of 4096 bfloat16, as PyTorch does them, and the space to tune."""

import itertools
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

COLUMNS = 4096
EPSILON = 1e-5
Operation = Callable[..., Tensor]

# Warps in a block, rows in a block, and whether loads are marked as read once.
CONFIGURATIONS = [
    (warps, rows, streaming)
    for warps, rows, streaming in itertools.product(
        [1, 2, 4, 8, 16, 32], [1, 2, 4, 8], [False, True]
    )
    if warps >= rows
]


def softmax(x: Tensor) -> Tensor:
    return x.softmax(-1)


def layer_norm(x: Tensor, residual: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(x + residual, weight.shape, weight, bias, EPSILON)


def swiglu(x: Tensor, gate: Tensor) -> Tensor:
    return x * functional.silu(gate)


BY_NAME: dict[str, Operation] = {"softmax": softmax, "layer_norm": layer_norm, "swiglu": swiglu}


def make_inputs(name: str, mebibytes: int) -> dict[str, Tensor]:
    matrices = {"softmax": ["x"], "layer_norm": ["x", "residual"], "swiglu": ["x", "gate"]}[name]
    shapes = dict.fromkeys(matrices, [(mebibytes << 20) // (2 * COLUMNS), COLUMNS])
    if name == "layer_norm":
        shapes |= {"weight": [COLUMNS], "bias": [COLUMNS]}
    return {
        key: torch.randn(shape, device="cuda", dtype=torch.bfloat16)
        for key, shape in shapes.items()
    }


def exactly(name: str, inputs: dict[str, Tensor]) -> Tensor:
    """With float32 throughout, as every kernel here computes it."""
    arrays = {key: value.float() for key, value in inputs.items() if isinstance(value, Tensor)}
    return BY_NAME[name](**arrays)
