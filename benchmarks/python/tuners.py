#!/usr/bin/env python3
"""Tunes three operations with Varitune, Triton's autotuner and Helion, each from cold caches.

usage: tuners.py [varitune] [triton] [helion] [softmax] [layer_norm] [swiglu]
       (default: all three of each)

Each run is a new process. Its clock starts once PyTorch and the tuner are imported and the inputs
are on the GPU, and stops when the first call's result is there.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

CACHES = [
    "XDG_CACHE_HOME",
    "VARITUNE_CACHE",
    "TRITON_CACHE_DIR",
    "HELION_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "CUDA_CACHE_PATH",
]


def kernel_us(run: Callable[[], object]) -> float:
    """The median of 15 graphs of 20 calls."""
    import torch

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(20):
            run()
    samples = []
    for _ in range(15):
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        graph.replay()  # the GPU is busy with this while the rest is queued
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        samples.append(start.elapsed_time(stop) * 1e3 / 20)
    return statistics.median(samples)


def measure(tuner: str, name: str) -> dict[str, float]:
    import operations
    import torch

    module = importlib.import_module(f"with_{tuner}")
    inputs = operations.make_inputs(name)
    expected = operations.exactly(name, inputs)
    torch.cuda.synchronize()
    start = time.perf_counter()
    run = module.make(name)
    out = run(**inputs)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    torch.testing.assert_close(out, expected.to(out.dtype))
    return {
        "seconds": seconds,
        "kernel_us": kernel_us(lambda: run(**inputs)),
        "pytorch_us": kernel_us(lambda: operations.BY_NAME[name](**inputs)),
    }


def main() -> None:
    if sys.argv[1:2] == ["--one"]:
        print(json.dumps(measure(*sys.argv[2:])))
        return
    print(f"{'operation':<12}{'tuner':<10}{'tuning':>9}{'kernel':>11}{'PyTorch':>11}")
    names = ["softmax", "layer_norm", "swiglu"]
    tuners = [word for word in sys.argv[1:] if word not in names]
    for name in [word for word in sys.argv[1:] if word in names] or names:
        for tuner in tuners or ["varitune", "triton", "helion"]:
            with tempfile.TemporaryDirectory() as folder:
                cold = os.environ | {cache: f"{folder}/{cache}" for cache in CACHES}
                command = [sys.executable, __file__, "--one", tuner, name]
                done = subprocess.run(command, env=cold, capture_output=True, text=True)
            if done.returncode:
                print(f"{name:<12}{tuner:<10} failed: {done.stderr[-1500:]}", flush=True)
                continue
            seconds, ours, theirs = json.loads(done.stdout.splitlines()[-1]).values()
            print(
                f"{name:<12}{tuner:<10}{seconds:>7.2f} s{ours:>8.1f} µs{theirs:>8.1f} µs",
                flush=True,
            )


if __name__ == "__main__":
    main()
