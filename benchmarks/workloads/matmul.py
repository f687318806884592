#!/usr/bin/env python3
"""The tuned matmul beside cuBLAS, on the same random data. It needs PyTorch and this package.

usage: matmul.py CACHE_DIR [SEED]

CACHE_DIR holds the winners of `tune --space matmul`. Without a seed it times the space's exact
problems. With one, it draws 40 shapes from the layers of language models, with 1 to 8,192 rows.

Each time is the median of graphs of about 2 ms. The two take turns, so they meet the same clocks.
"""

import json
import random
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import torch
import varitune

SPACE = Path(__file__).resolve().parents[2] / "search_spaces/matmul.json"

# From each model's published configuration: the widths of the residual stream, of the keys and of
# the MLP, and the size of the vocabulary.
MODELS = {
    "GPT-2": (768, 768, 3072, 50257),
    "GPT-2 XL": (1600, 1600, 6400, 50257),
    "BERT large": (1024, 1024, 4096, 30522),
    "Llama 2 7B": (4096, 4096, 11008, 32000),
    "Llama 2 13B": (5120, 5120, 13824, 32000),
    "Llama 3 8B": (4096, 1024, 14336, 128256),
    "Llama 3 70B": (8192, 1024, 28672, 128256),
    "Llama 3.2 1B": (2048, 512, 8192, 128256),
    "Qwen2.5 1.5B": (1536, 256, 8960, 151936),
    "Qwen2.5 7B": (3584, 512, 18944, 152064),
    "Gemma 2 9B": (3584, 2048, 14336, 256000),
    "Phi-3 mini": (3072, 3072, 8192, 32064),
}


def draw_shapes(seed: int) -> list[dict[str, int]]:
    chance, shapes = random.Random(seed), []
    for width, keys, mlp, vocabulary in chance.choices(list(MODELS.values()), k=40):
        outputs = [width + 2 * keys, width, mlp, vocabulary]
        n, k = chance.choice([*((each, width) for each in outputs), (width, mlp)])
        shapes.append({"m": round(8192 ** chance.random()), "n": n, "k": k})
    return shapes


def exact_shapes() -> list[dict[str, int]]:
    listed = json.loads(SPACE.read_text())["problems"]
    return [each for each in listed if all(isinstance(size, int) for size in each.values())]


def race(calls: list[Callable[[], object]], batch: int) -> list[float]:
    graphs = [torch.cuda.CUDAGraph() for _ in calls]
    for graph, call in zip(graphs, calls, strict=True):
        call()
        with torch.cuda.graph(graph):
            for _ in range(batch):
                call()
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(31):
        for graph, own in zip(graphs, samples, strict=True):
            start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            graph.replay()  # the GPU is busy with this while the rest is queued
            start.record()
            graph.replay()
            stop.record()
            stop.synchronize()
            own.append(start.elapsed_time(stop) * 1e3 / batch)
    return [statistics.median(own) for own in samples]


def measure(matmul: varitune.Kernel, m: int, n: int, k: int) -> float:
    a, b, c, theirs = (
        torch.randn(shape, device="cuda", dtype=torch.bfloat16)
        for shape in [(m, k), (n, k), (m, n), (m, n)]
    )
    ours_us, cublas_us = race(
        [lambda: matmul(a, b, c, m, n, k), lambda: torch.mm(a, b.T, out=theirs)],
        batch=max(2, min(200, int(6e11 / (max(m, 200) * n * k)))),
    )
    torch.testing.assert_close(c.float(), a.float() @ b.float().T, rtol=2**-7, atol=k**0.5 / 1000)
    choice = matmul.prepare(a, b, c, m, n, k)
    print(
        f"{f'{m}x{n}x{k}':<19}{ours_us:8.1f} µs{cublas_us:8.1f} µs{cublas_us / ours_us:7.1%}",
        choice.match,
        *choice.parameters.values(),
    )
    return cublas_us / ours_us


def main() -> None:
    matmul = varitune.Kernel(SPACE, cache_dir=sys.argv[1])
    print(f"{torch.cuda.get_device_name()}\n{'m, n, k':<19}{'Varitune':>11}{'cuBLAS':>11}")
    shapes = draw_shapes(int(sys.argv[2])) if sys.argv[2:] else exact_shapes()
    speeds = [measure(matmul, **each) for each in shapes]
    mean = statistics.geometric_mean(speeds)
    print(f"geometric mean {mean:.1%} of cuBLAS's speed, and at least {min(speeds):.1%}")


if __name__ == "__main__":
    main()
