import os
import subprocess
import sys

import numpy as np
import pytest
import varitune
from kernels import PIPELINE, autotuned_scale, double, scale_space

pytestmark = pytest.mark.filterwarnings("ignore:.*baseline is used")


def test_the_winner_runs_on_the_caller_s_arrays(arrays):
    [result] = varitune.tune(scale_space(), device=arrays.device, reference=double)
    kernel = varitune.Kernel("scale")
    x, out = arrays.random(10, 100), arrays.zeros(10, 100)
    kernel(x, n=1000, out=out)
    assert np.array_equal(arrays.host(out), 2 * arrays.host(x))
    choice = kernel.prepare(x, out, 1000)
    assert (choice.match, choice.parameters) == ("exact", result.best.parameters)


def test_a_pipeline_gets_its_scratch_struct_texture_and_symbol(arrays):
    kernel = varitune.Kernel(PIPELINE)
    assert kernel.arguments == ("data", "width", "out", "by")
    values = np.arange(30).reshape(5, 6)
    data, out = arrays(values, np.int32), arrays(0 * values, np.int32)
    with pytest.raises(varitune.InputError, match="weights takes 8 bytes"):
        kernel(data, 6, out, 7)
    kernel.set_symbol("weights", np.array([1, 10], np.int32))
    kernel(data, 6, out, 7)
    assert np.array_equal(arrays.host(out), 11 * values + 7)
    with pytest.raises(varitune.InputError, match="'data' has the shape"):
        kernel(data, 8, out, 7)


def test_an_untuned_kernel_warns_at_the_caller_s_line():
    with pytest.warns(varitune.TuningWarning, match="baseline is used") as warned:
        varitune.Kernel(scale_space())(np.ones(3, np.float32), np.ones(3, np.float32), 3)
    assert warned[0].filename == __file__


def test_a_known_call_runs_no_python_of_the_kernel_and_its_method_does_the_same():
    kernel, x = autotuned_scale(), np.arange(100, dtype=np.float32)
    outs = np.zeros((3, 100), np.float32)
    kernel(x, outs[0], 100)
    files = set()
    sys.setprofile(lambda frame, event, _: files.add(os.path.basename(frame.f_code.co_filename)))
    kernel(x, outs[1], 100)
    sys.setprofile(None)
    assert "_kernel.py" not in files
    kernel.__call__(x, outs[2], n=100)
    assert (outs == 2 * x).all()


def test_bad_arguments_are_named_and_nothing_runs(arrays):
    kernel = varitune.Kernel(scale_space())
    x, out = arrays.random(8), arrays.zeros(8)
    kernel(x, arrays.zeros(8), 8)  # so that the mistakes below also meet a remembered call
    mistakes = {
        "'x' has the dtype float64": (arrays(np.ones(8), np.float64), out, 8),
        r"'x' has the shape \[7\], and its size has to be \[8\]": (x[:7], out, 8),
        r"'out' has the shape \[4\]": (x, out[:4], 8),
        "'x' has the shape .* for n=9": (x, out, 9),
        "'x' is not contiguous": (arrays.random(16)[::2], out, 8),
        "'x' is a list, and has to be an array": ([1.0] * 8, out, 8),
        "'x' is None": (None, out, 8),
        "'n' is a str": (x, out, "8"),
        r"takes 3 arguments \(x, out, n\), and was not given 'n'": (x, out),
    }
    if arrays.on_gpu:
        mistakes["'out' is on the CPU, and 'x' is on GPU 0"] = (x, np.zeros(8, np.float32), 8)
    else:
        frozen = out.view()
        frozen.flags.writeable = False
        mistakes["'out' (is read-only|cannot be passed)"] = (x, frozen, 8)
    for message, arguments in mistakes.items():
        with pytest.raises(varitune.InputError, match=message):
            kernel(*arguments)
    assert not arrays.host(out).any()


def test_a_number_that_does_not_fit_is_named():
    kernel = varitune.Kernel(PIPELINE)
    data = np.ones((2, 8), np.int32)
    with pytest.raises(varitune.InputError, match="'by' cannot be passed: 4294967296 does not fit"):
        kernel(data, 8, data.copy(), 2**32)


def test_cupy_s_current_stream_and_graphs(cupy):
    kernel = varitune.Kernel(PIPELINE)
    kernel.set_symbol("weights", cupy.array([1, 1], "int32"))
    data, out = cupy.ones((2, 8), "int32"), cupy.zeros((2, 8), "int32")
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        kernel(data, 8, out.copy(), 0)
        stream.begin_capture()
        kernel(data, 8, out, 5)
        graph = stream.end_capture()
        assert not out.any()
        graph.launch()
        assert (out == 7).all()


def test_an_array_with_only_the_cuda_array_interface(cupy):
    class Foreign:
        def __init__(self, array):
            self.__cuda_array_interface__ = array.__cuda_array_interface__

    x, out = cupy.ones(16, "float32"), cupy.zeros(16, "float32")
    kernel = varitune.Kernel(scale_space())
    kernel(Foreign(x), Foreign(out), 16, stream=cupy.cuda.Stream.null)
    assert (out == 2).all()
    with pytest.raises(varitune.InputError, match="'x' is not contiguous"):
        kernel(Foreign(x[::2]), Foreign(out[:8]), 8)


def test_a_program_in_cxx_launches_what_python_tuned(cupy):
    scale = autotuned_scale()
    choice = scale.prepare(
        cupy.random.rand(4096, dtype="float32"), cupy.empty(4096, "float32"), 4096
    )
    printed = subprocess.check_output([os.environ["LAUNCH_WINNER"]], text=True)
    assert printed.split() == ["exact", f"BLOCK={choice.parameters['BLOCK']}", str(4096 * 4095)]


def test_surfaces_pointer_lists_and_nested_structs_are_made_from_arrays(arrays):
    code = """struct Mix { struct { float weights[2]; } inner; const float* const* inputs; };
      __global__ void mix(Mix m, cudaSurfaceObject_t out) {
        const int i = threadIdx.y * 5 + threadIdx.x;
        const float sum = m.inner.weights[0] * m.inputs[0][i] + m.inner.weights[1] * m.inputs[1][i];
        surf2Dwrite(sum, out, 4 * threadIdx.x, threadIdx.y);
      }"""
    weights = {"name": "weights", "type": "float32", "count": 2, "value": 1}
    image = {"type": "float32", "shape": [3, 5]}
    space = {
        "kernel": {"code": code, "entry": "mix"},
        "arguments": [
            {"name": "a", **image},
            {"name": "b", **image},
            {
                "name": "m",
                "fields": [{"name": "inner", "fields": [weights]}, {"pointers": ["a", "b"]}],
            },
            {"name": "out", **image, "role": "out"},
            {"name": "surface", "surface": "out"},
        ],
        "launch": {"block": [5, 3], "grid": [1], "arguments": ["m", "surface"]},
    }
    mix = varitune.autotune(space, reference=lambda inputs, problem: inputs["a"] + inputs["b"])
    assert mix.arguments == ("a", "b", "inner_weights", "out")
    a, b, out = arrays.random(3, 5), arrays(np.ones((3, 5))), arrays.zeros(3, 5)
    mix(a, b, (2, 4), out)
    assert np.allclose(arrays.host(out), 2 * arrays.host(a) + 4)
