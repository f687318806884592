"""A small transformer whose norm, rotary embedding and loss are tuned kernels, or PyTorch's own.

train.py and decode.py use it. Without a GPU it runs on the CPU, at tiny sizes.
"""

import functools
from pathlib import Path
from typing import Any

import torch
import varitune
from torch import Tensor, nn
from torch.nn import functional

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
WIDTH, HEADS, CLASSES, LAYERS = (256, 4, 4096, 2) if ON_GPU else (16, 2, 24, 1)

Named = dict[str, Any]

kernel = functools.partial(
    varitune.autotune,
    source=Path(__file__).with_name("transformer.cu"),
    parameters={"BLOCK": [32, 64, 128, 256] if ON_GPU else [32]},
    block=["BLOCK"],
    grid=["rows"],
)
ROWS, LOGITS = ["rows", "width"], ["rows", "classes"]
TOKENS = ["batch", "length", "heads", "2 * pairs"]


def rms_norm_gradients(arguments: Named, gradients: Named) -> Named:
    x, weight, width = arguments["x"], arguments["weight"], arguments["width"]
    d_x, d_weights = rms_norm_backward(x, weight, gradients["out"], width)
    return {"x": d_x, "weight": d_weights.view(-1, width).sum(0)}


def rotary_gradients(arguments: Named, gradients: Named) -> Named:
    sizes = (arguments[name] for name in ("length", "heads", "pairs"))
    return {"x": rotary(gradients["out"], *sizes, -arguments["direction"])}


def cross_entropy_gradients(arguments: Named, gradients: Named) -> Named:
    logits, targets, classes = arguments["logits"], arguments["targets"], arguments["classes"]
    return {"logits": cross_entropy_backward(logits, targets, gradients["loss"], classes)}


rms_norm = kernel(
    entry="rms_norm",
    returns={"out": "x"},
    shapes={"x": ROWS, "out": ROWS},
    backward=rms_norm_gradients,
)
rms_norm_backward = kernel(
    entry="rms_norm_backward",
    returns={"d_x": "x", "d_weights": "x"},
    shapes=dict.fromkeys(["x", "d_out", "d_x", "d_weights"], ROWS),
)
rotary = kernel(
    entry="rotary",
    returns={"out": "x"},
    shapes={"x": TOKENS, "out": TOKENS},
    grid=["length", "batch"],
    backward=rotary_gradients,
)
cross_entropy = kernel(
    entry="cross_entropy",
    returns={"loss": (["rows"], "float32")},
    shapes={"logits": LOGITS, "targets": ["rows"]},
    backward=cross_entropy_gradients,
)
cross_entropy_backward = kernel(
    entry="cross_entropy_backward",
    returns={"d_logits": "logits"},
    shapes={"logits": LOGITS, "d_logits": LOGITS, "targets": ["rows"], "d_loss": ["rows"]},
)


class Fused:
    def norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return rms_norm(x, weight, WIDTH)

    def rotate(self, x: Tensor) -> Tensor:
        return rotary(x, x.shape[1], HEADS, x.shape[3] // 2, 1.0)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(logits, targets, CLASSES).mean()


class Plain:
    def norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return functional.rms_norm(x, [WIDTH], weight, 1e-5)

    def rotate(self, x: Tensor) -> Tensor:
        length, pairs = x.shape[1], x.shape[3] // 2
        speeds = 10000 ** (-torch.arange(pairs, device=x.device) / pairs)
        angles = torch.arange(length, device=x.device)[:, None, None] * speeds
        turned = torch.view_as_complex(x.unflatten(3, (pairs, 2))) * torch.exp(1j * angles)
        return torch.view_as_real(turned).flatten(3)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


class Layer(nn.Module):
    def __init__(self, steps: Fused | Plain) -> None:
        super().__init__()
        self.steps = steps
        self.norms = nn.ParameterList(torch.ones(WIDTH) for _ in range(2))
        self.q, self.k, self.v, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.mlp = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        normed = self.steps.norm(x, self.norms[0])
        q, k, v = (each(normed).unflatten(2, (HEADS, -1)) for each in (self.q, self.k, self.v))
        by_head = (each.transpose(1, 2) for each in (self.steps.rotate(q), self.steps.rotate(k), v))
        attended = functional.scaled_dot_product_attention(*by_head, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(self.steps.norm(x, self.norms[1]))


def make_model(steps: Fused | Plain) -> nn.Module:
    """From tokens to the logits of the next ones. Each model starts with the same weights."""
    torch.manual_seed(0)
    embedding, layers = nn.Embedding(CLASSES, WIDTH), [Layer(steps) for _ in range(LAYERS)]
    return nn.Sequential(embedding, *layers, nn.Linear(WIDTH, CLASSES)).to(DEVICE)
