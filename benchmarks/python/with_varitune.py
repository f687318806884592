"""The operations as CUDA kernels under varitune.autotune."""

from pathlib import Path

import operations
import torch
import varitune
from torch import Tensor

HERE = Path(__file__).parent


def make(name: str) -> operations.Operation:
    kernel = varitune.autotune(
        source=(HERE / "../../examples/python" if name == "layer_norm" else HERE) / f"{name}.cu",
        outputs=["out"],
        shapes={"x": ["rows", "columns"]},
        defines={"COLUMNS": "columns"},
        parameters={
            "LANES": [128, 32, 64, 256, 512, 1024],
            "ROWS": [1, 2, 4, 8],
            "STREAMING": [False, True],
        },
        constraints=["LANES * ROWS <= 1024"],
        block=["LANES", "ROWS"],
        grid=["ceil_div(rows, ROWS)"],
        reference=lambda inputs, problem: operations.exactly(name, inputs),
    )
    numbers = {"epsilon": operations.EPSILON} if name == "layer_norm" else {}

    def run(**inputs: Tensor) -> Tensor:
        out = torch.empty_like(inputs["x"])
        kernel(**inputs, out=out, rows=len(out), **numbers)
        return out

    return run
