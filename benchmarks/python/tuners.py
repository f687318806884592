#!/usr/bin/env python3
"""Tunes three operations with Varitune, Triton's autotuner and Helion, each from cold caches.

usage: tuners.py [varitune] [triton] [helion] [softmax] [layer_norm] [swiglu] [MIB...]
       (default: all three of each, on tensors of 1, 64 and 1024 MiB)

Each run is a new process. Its clock starts once PyTorch and the tuner are imported and the inputs
are on the GPU, and stops when the first call's result is there. The memory is the most that the
whole card had in use meanwhile, beyond the inputs and the output. It needs nvidia-ml-py.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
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


def watch_memory(done: threading.Event) -> list[int]:
    """The card's used memory in MiB, from now on. The list grows until `done` is set."""
    import pynvml

    pynvml.nvmlInit()
    card = pynvml.nvmlDeviceGetHandleByIndex(0)

    def used() -> int:
        return int(pynvml.nvmlDeviceGetMemoryInfo(card).used) >> 20

    def watch() -> None:
        while not done.wait(0.01):
            samples.append(used())

    samples = [used()]
    threading.Thread(target=watch, daemon=True).start()
    return samples


def measure(tuner: str, name: str, mebibytes: int) -> dict[str, float]:
    import operations
    import torch

    module = importlib.import_module(f"with_{tuner}")
    inputs = operations.make_inputs(name, mebibytes)
    torch.cuda.synchronize()
    done = threading.Event()
    used = watch_memory(done)
    start = time.perf_counter()
    run = module.make(name)
    out = run(**inputs)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    done.set()
    expected = operations.exactly(name, inputs).to(out.dtype)
    for result in (out, run(**inputs)):
        torch.testing.assert_close(result, expected)
    return {
        "seconds": seconds,
        "memory": max(used) - used[0] - mebibytes,
        "kernel_us": kernel_us(lambda: run(**inputs)),
        "pytorch_us": kernel_us(lambda: operations.BY_NAME[name](**inputs)),
    }


def row_of(tuner: str, name: str, size: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        cold = os.environ | {cache: f"{folder}/{cache}" for cache in CACHES}
        command = [sys.executable, __file__, "--one", tuner, name, size]
        done = subprocess.run(command, env=cold, capture_output=True, text=True)
    if done.returncode:
        return f" failed: {done.stderr[-1500:]}"
    seconds, memory, ours, theirs = json.loads(done.stdout.splitlines()[-1]).values()
    return f"{seconds:>7.2f} s{memory:>6} MiB{ours:>8.1f} µs{theirs:>8.1f} µs"


def main() -> None:
    words = sys.argv[1:]
    if words[:1] == ["--one"]:
        print(json.dumps(measure(words[1], words[2], int(words[3]))))
        return

    def chosen(*known: str) -> list[str]:
        return [word for word in words if word in known] or list(known)

    print(f"{'operation':<12}{'MiB':<6}{'tuner':<10}   tuning    memory     kernel    PyTorch")
    for name in chosen("softmax", "layer_norm", "swiglu"):
        for size in list(filter(str.isdigit, words)) or ["1", "64", "1024"]:
            for tuner in chosen("varitune", "triton", "helion"):
                print(f"{name:<12}{size:<6}{tuner:<10}{row_of(tuner, name, size)}", flush=True)


if __name__ == "__main__":
    main()
