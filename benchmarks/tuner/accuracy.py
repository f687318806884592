#!/usr/bin/env python3
"""Whether ten fresh runs on a 2 µs kernel each pick the best variant and report its true time.
The judge shares no code with the tuner: it compiles and times every variant through cuda-python
(pip install cuda-python numpy), as the median of 25 interleaved graphs of 1,000 launches."""

import itertools
import multiprocessing
import statistics
import tempfile
from typing import Any

import numpy as np
from common import parser, read_stencil, run_tune, verdict
from cuda.bindings import driver, nvrtc

N, LAUNCHES, LAPS, RUNS = 512, 1000, 25, 10
Variant = dict[str, int]


def ok(returned: tuple[Any, ...]) -> Any:
    if int(returned[0]) != 0:
        raise RuntimeError(returned[0])
    return returned[-1]


def compile_variant(source: str, variant: Variant, arch: int) -> bytes:
    macros = "".join(f"#define {name} {value}\n" for name, value in {**variant, "N": N}.items())
    program = ok(nvrtc.nvrtcCreateProgram((macros + source).encode(), b"stencil.cu", 0, [], []))
    ok(nvrtc.nvrtcCompileProgram(program, 1, [f"-arch=sm_{arch}".encode()]))
    cubin = bytearray(ok(nvrtc.nvrtcGetCUBINSize(program)))
    ok(nvrtc.nvrtcGetCUBIN(program, cubin))
    return bytes(cubin)


def record(cubin: bytes, variant: Variant, stream: Any, arguments: int) -> Any:
    function = ok(driver.cuModuleGetFunction(ok(driver.cuModuleLoadData(cubin)), b"stencil"))
    block = (variant["block_size_x"], variant["block_size_y"], 1)
    grid = (N // block[0] // variant["tile_x"], N // block[1] // variant["tile_y"], 1)
    ok(driver.cuStreamBeginCapture(stream, driver.CUstreamCaptureMode(0)))
    for _ in range(LAUNCHES):
        ok(driver.cuLaunchKernel(function, *grid, *block, 0, stream, arguments, 0))
    return ok(driver.cuGraphInstantiate(ok(driver.cuStreamEndCapture(stream)), 0))


def judge(source: str, variants: list[Variant]) -> list[float]:
    """Microseconds for each variant."""
    ok(driver.cuInit(0))
    device = ok(driver.cuDeviceGet(0))
    major, minor = (
        ok(driver.cuDeviceGetAttribute(getattr(driver.CUdevice_attribute, name), device))
        for name in (f"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_{p}" for p in ("MAJOR", "MINOR"))
    )
    with multiprocessing.get_context("spawn").Pool() as pool:
        cubins = pool.starmap(compile_variant, [(source, v, 10 * major + minor) for v in variants])

    ok(driver.cuCtxSetCurrent(ok(driver.cuDevicePrimaryCtxRetain(device))))
    image = np.random.default_rng(0).random((N + 6) ** 2, dtype=np.float32)
    buffers = np.array([int(ok(driver.cuMemAlloc(image.nbytes))) for _ in range(2)], np.uint64)
    ok(driver.cuMemcpyHtoD(int(buffers[1]), image.ctypes.data, image.nbytes))
    pointers = np.array([buffers.ctypes.data, buffers.ctypes.data + 8], np.uint64)
    stream = ok(driver.cuStreamCreate(1))
    start, stop = ok(driver.cuEventCreate(0)), ok(driver.cuEventCreate(0))
    graphs = [
        record(cubin, variant, stream, pointers.ctypes.data)
        for cubin, variant in zip(cubins, variants, strict=True)
    ]

    def sample(graph: Any) -> float:
        ok(driver.cuEventRecord(start, stream))
        ok(driver.cuGraphLaunch(graph, stream))
        ok(driver.cuEventRecord(stop, stream))
        ok(driver.cuStreamSynchronize(stream))
        return float(ok(driver.cuEventElapsedTime(start, stop))) * 1e3 / LAUNCHES

    laps = [[sample(graph) for graph in graphs] for _ in range(LAPS)]
    return [statistics.median(samples) for samples in zip(*laps, strict=True)]


def main() -> None:
    arguments = parser(__doc__, stencil=True).parse_args()
    winners = []
    for seed in range(RUNS):
        with tempfile.TemporaryDirectory() as cache:
            flags = ["--space", arguments.space, "--device", 0, "--problem", f"n={N}"]
            _, result = run_tune(arguments.tune, [*flags, "--seed", seed, "--cache-dir", cache])
            winners.append(result["best"])

    source, parameters = read_stencil(arguments.space)
    variants = [
        dict(zip(parameters, v, strict=True)) for v in itertools.product(*parameters.values())
    ]
    times = judge(source, variants)
    best = min(times)
    print(f"The best variant takes {best:.3f} µs, and the next {sorted(times)[1]:.3f}.")
    losses = [times[variants.index(winner["parameters"])] / best - 1 for winner in winners]
    errors = [winner["time_us"] / best - 1 for winner in winners]
    for winner, loss, error in zip(winners, losses, errors, strict=True):
        print(f"{list(winner['parameters'].values())}: {loss:+.1%}, reported as {error:+.1%}")
    print(f"Every winner within 3%: {verdict(max(losses) <= 0.03)}")
    print(f"Every reported time within 10%: {verdict(max(map(abs, errors)) <= 0.1)}")


if __name__ == "__main__":
    main()
