"""Kernel Tuner's default check. It has no default inputs, so these are normally distributed, as in
its own examples."""

import kernel_tuner
import ml_dtypes
import numpy as np
from subjects import BLOCK, KERNELS, Subject


def passes(subject: Subject, storage: str) -> list[bool]:
    """For each mode, whether it passes with the first mode's outputs as the answer."""
    dtype = ml_dtypes.bfloat16 if storage == "bfloat16" else np.dtype(storage)
    random = np.random.default_rng(0)
    buffers = []
    for each in subject.buffers():
        values = random.standard_normal(each.elements) * (each.role != "out")
        buffers.append((abs(values) if each.name == "second" else values).astype(dtype))
    header = (KERNELS / "common.cuh").read_text(encoding="utf-8").replace("#pragma once", "")
    header = header.replace("#include <cstdint>", "")  # NVRTC lacks it, and these kernels need none
    source = subject.source().replace('#include "common.cuh"', header)
    options = {"lang": "nvcuda", "quiet": True, "compiler_options": [f"-DSTORAGE_{storage}=1"]}

    def kernel(mode: int) -> tuple[object, ...]:
        scalars = [np.int32(value) for value in [*subject.sizes().values(), mode]]
        return "kernel", source, subject.threads, buffers + scalars

    right = kernel_tuner.run_kernel(*kernel(0), {"block_size_x": BLOCK}, **options)
    answer = [None] * len(right)
    for position, each in enumerate(subject.buffers()):
        if each.role != "in":
            answer[position] = right[position]

    def check(mode: int) -> bool:
        try:
            kernel_tuner.tune_kernel(
                *kernel(mode), {"block_size_x": [BLOCK]}, answer=answer, iterations=1, **options
            )
        except RuntimeError as error:
            if "verification failed" not in str(error):
                raise
            return False
        return True

    return [check(mode) for mode in range(len(subject.modes()))]
