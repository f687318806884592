"""A fused residual layer norm in a PyTorch model: eager, compiled, and in a CUDA graph."""

from pathlib import Path
from typing import Any

import torch
import varitune
from torch import nn


def by_pytorch(inputs: dict[str, Any], problem: dict[str, Any]) -> dict[str, torch.Tensor]:
    x, weight, bias = inputs["x"] + inputs["residual"], inputs["weight"], inputs["bias"]
    return {"out": nn.functional.layer_norm(x, weight.shape, weight, bias, inputs["epsilon"])}


layer_norm = varitune.autotune(
    source=Path(__file__).with_name("layer_norm.cu"),
    outputs=["out"],
    shapes={"x": ["rows", "columns"]},
    defines={"COLUMNS": "columns"},
    parameters={"LANES": [128, 32, 64, 256], "ROWS": [1, 2, 4], "STREAMING": [False, True]},
    block=["LANES", "ROWS"],
    grid=["ceil_div(rows, ROWS)"],
    reference=by_pytorch,
    rivals={"PyTorch": by_pytorch},
)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        out, norm = torch.empty_like(x), self.norm
        layer_norm(
            self.linear(x), x, norm.weight, norm.bias, out, x.numel() // x.shape[-1], norm.eps
        )
        return out


with torch.no_grad():
    model = Block(1024).cuda()
    x = torch.randn(8, 512, 1024, device="cuda")
    expected = model.norm(model.linear(x) + x)

    torch.testing.assert_close(model(x), expected)  # the first call tunes
    print(layer_norm.results)

    torch.testing.assert_close(torch.compile(model, fullgraph=True)(x), expected)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = model(x)
    graph.replay()
    torch.testing.assert_close(out, expected)
