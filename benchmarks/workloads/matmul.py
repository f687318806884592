#!/usr/bin/env python3
"""The tuned matmul beside cuBLAS, on the same random data. It needs PyTorch and this package.

usage: matmul.py CACHE_DIR    which holds the winners of `tune --space matmul`

Each time is the median of graphs of about 2 ms. The two take turns, so they meet the same clocks.
"""

import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import torch
import varitune

SPACE = Path(__file__).resolve().parents[2] / "search_spaces/matmul.json"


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
        batch=max(2, min(200, int(6e11 / (m * n * k)))),
    )
    torch.testing.assert_close(c.float(), a.float() @ b.float().T, rtol=2**-7, atol=k**0.5 / 1000)
    choice = matmul.prepare(a, b, c, m, n, k)
    print(
        f"{f'{m}x{n}x{k}':<17}{ours_us:8.1f} µs{cublas_us:8.1f} µs{cublas_us / ours_us:7.1%}",
        choice.match,
        *choice.parameters.values(),
    )
    return cublas_us / ours_us


def main() -> None:
    matmul = varitune.Kernel(SPACE, cache_dir=sys.argv[1])
    print(f"{torch.cuda.get_device_name()}\n{'m, n, k':<17}{'Varitune':>11}{'cuBLAS':>11}")
    speeds = [measure(matmul, **each) for each in json.loads(SPACE.read_text())["problems"]]
    print(f"geometric mean {statistics.geometric_mean(speeds):.1%} of cuBLAS's speed")


if __name__ == "__main__":
    main()
