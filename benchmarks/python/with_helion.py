"""The operations as Helion kernels, tuned over a list of configurations."""

import helion
import helion.language as hl
import operations
import torch
from torch import Tensor


def softmax(x: Tensor) -> Tensor:
    out = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        out[rows, :] = torch.nn.functional.softmax(x[rows, :].to(torch.float32), dim=1).to(x.dtype)
    return out


def layer_norm(x: Tensor, residual: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    out = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        values = x[rows, :].to(torch.float32) + residual[rows, :].to(torch.float32)
        values = values - values.mean(-1, keepdim=True)
        scale = torch.rsqrt((values * values).mean(-1, keepdim=True) + 1e-5)
        out[rows, :] = (values * scale * weight[None, :] + bias[None, :]).to(x.dtype)
    return out


def swiglu(x: Tensor, gate: Tensor) -> Tensor:
    out = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        gates = gate[rows, :].to(torch.float32)
        out[rows, :] = (x[rows, :] * gates * torch.sigmoid(gates)).to(x.dtype)
    return out


def make(name: str) -> operations.Operation:
    matrices = 1 if name == "softmax" else 2
    configurations = [
        helion.Config(
            block_sizes=[rows],
            num_warps=warps,
            load_eviction_policies=["first" if streaming else ""] * matrices,
        )
        for warps, rows, streaming in operations.CONFIGURATIONS
    ]
    kernel = helion.kernel(globals()[name], configs=configurations, autotune_log_level=50)
    return lambda **inputs: kernel(*inputs.values())
