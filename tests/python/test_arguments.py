"""Arguments as people pass them."""

import numpy as np
import pytest
import varitune
from conftest import require
from kernels import SCALE, autotuned_scale, scale_space, with_shortcut

pytestmark = pytest.mark.filterwarnings("ignore:.*baseline is used")

ONE_BLOCK = {"parameters": {"BLOCK": [32]}, "block": ["BLOCK"]}


class OnlyDLPack:
    def __init__(self, array, copies=False):
        self.array, self.copies = array, copies

    def __dlpack__(self, *, max_version=None, copy=None):
        if self.copies and copy is False:
            raise BufferError("it would take a copy")
        return self.array.__dlpack__(max_version=max_version, copy=self.copies)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy has no `copy`")
def test_an_array_that_dlpack_would_copy_is_refused():
    class Careless(OnlyDLPack):
        def __dlpack__(self, *, max_version=None, copy=None):
            return super().__dlpack__(max_version=max_version)

    kernel, x, out = varitune.Kernel(scale_space()), np.ones(8, "float32"), np.zeros(8, "float32")
    with pytest.raises(varitune.InputError, match="'out' cannot be passed: it would take a copy"):
        kernel(x, OnlyDLPack(out, copies=True), 8)
    with pytest.raises(varitune.InputError, match="'out' hands over a copy"):
        kernel(x, Careless(out, copies=True), 8)
    kernel(OnlyDLPack(x), OnlyDLPack(out), 8)
    assert (out == 2).all()


def test_numpy_s_arrays_are_taken_for_what_they_are():
    kernel, out = varitune.Kernel(scale_space()), np.zeros(8, np.float32)
    kernel(np.frombuffer(np.ones(8, np.float32).tobytes(), np.float32), out, 8)
    assert (out == 2).all()
    with pytest.raises(varitune.InputError, match="'x' has its bytes in the other order"):
        kernel(np.ones(8, ">f4"), out, 8)
    with pytest.raises(varitune.InputError, match="'x' has a mask"):
        kernel(np.ma.masked_less(out, 0), out, 8)


@pytest.mark.parametrize(
    ("fields", "message"), [({"typestr": ">f4"}, "other order"), ({"mask": 1}, "has a mask")]
)
def test_the_cuda_array_interface_is_read_whole(fields, message):
    class Foreign:
        __cuda_array_interface__ = {"data": (4096, False), "shape": (8,), "typestr": "<f4"} | fields

    with pytest.raises(varitune.InputError, match=f"'x' .*{message}"):
        varitune.Kernel(scale_space())(Foreign(), Foreign(), 8)


def test_jax_s_arrays_are_read_and_never_written():
    jnp = require("jax", gpu=True).numpy
    torch = require("torch", gpu=True)
    kernel, out = varitune.Kernel(scale_space()), torch.zeros(8, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        kernel(out=out, x=jnp.ones(8) + 1, n=8)
        assert (out == 4).all()
    with pytest.raises(varitune.InputError, match="'out' is read-only"):
        kernel(jnp.ones(8), jnp.zeros(8), 8)


def test_none_is_a_null_pointer(arrays):
    code = """__global__ void add(const float* x, const float* bias, float* out, int n) {
      for (int i = threadIdx.x; i < n; i += BLOCK) out[i] = x[i] + (bias ? bias[i] : 0);
    }"""

    def reference(inputs, problem):
        return inputs["x"] + (0 if inputs["bias"] is None else inputs["bias"])

    add = varitune.autotune(
        code=code, returns={"out": "x"}, grid=[1], reference=reference, **ONE_BLOCK
    )
    x = arrays.random(50)
    for bias, factor in [(x, 2), (None, 1), (x, 2)]:
        assert np.array_equal(arrays.host(add(x, bias, 50)), factor * arrays.host(x))
    with pytest.raises(varitune.InputError, match="'bias' has to be None"):
        varitune.Kernel("add")(x, x, x + 0, 50)  # the space that was tuned last has no bias


def test_outputs_are_made_from_shapes(arrays):
    code = """__global__ void rows(const float* x, float* ends, int* signs, int columns) {
      const float* row = x + blockIdx.x * columns;
      ends[2 * blockIdx.x] = row[0], ends[2 * blockIdx.x + 1] = row[columns - 1];
      signs[blockIdx.x] = row[0] > 0;
    }"""
    returns = {"signs": (["rows"], "int32"), "ends": (["2 * rows"], "x")}
    rows = varitune.autotune(
        code=code, returns=returns, shapes={"x": ["rows", "columns"]}, block=[1], grid=["rows"]
    )
    x = arrays.random(2, 3, 5)
    signs, ends = map(arrays.host, rows(x, 5))
    assert np.array_equal(ends, arrays.host(x)[..., [0, -1]].ravel())
    assert np.array_equal(signs, arrays.host(x)[..., 0].ravel() > 0) and signs.dtype == np.int32
    with pytest.raises(varitune.InputError, match=r"\(x, columns\), and was given 3"):
        rows(x, x, 5)


@pytest.mark.parametrize("store, expected", [("=", 2), ("+=", 9)])
def test_what_the_baseline_leaves_of_an_output_has_to_stay(arrays, store, expected):
    body = f"""for (int i = threadIdx.x; i < n; i += 32) out[i] {store} 2 * x[i];
               if (FAST && threadIdx.x == 0) out[n] = 0;"""
    kernel = with_shortcut("const float* x, float* out, int n", body)
    out = arrays(np.full(90, 7))
    kernel(arrays(np.ones(90)), out, 40)
    assert arrays.host(out).tolist() == 40 * [expected] + 50 * [7]
    assert sorted(trial.status for trial in kernel.results[0].trials) == ["ok", "wrong_result"]


def test_a_returned_output_has_to_be_written_whole():
    keys = {"parameters": {"BLOCK": [32]}, "block": [32], "grid": [1], "returns": {"out": "x"}}
    with pytest.raises(varitune.Error, match="50 elements of 'out' unwritten"):
        varitune.autotune(code=SCALE, **keys)(np.ones(60, np.float32), 10)


@pytest.mark.parametrize(
    ("returns", "message"),
    [({"out": "y"}, "'y' is none of the arrays"), ({"out": 3}, "takes an array's name")],
)
def test_a_mistake_in_returns_is_named(returns, message):
    with pytest.raises(varitune.InputError, match=message):
        autotuned_scale(returns=returns)


def test_views_are_read_and_written_by_their_strides(arrays):
    code = """__global__ void turn(const float* x, float* out, int rows, int columns, int across,
                                   int down, int step) {
      for (int c = threadIdx.x; c < columns; c += BLOCK)
        out[blockIdx.x * step + c] = 2 * x[blockIdx.x * down + c * (WRONG ? 1 : across)];
    }"""
    turn = varitune.autotune(
        code=code,
        outputs=["out"],
        strides={"x": ["down", "across"], "out": ["step", 1]},
        parameters={"BLOCK": [32], "WRONG": [1, 0]},
        block=["BLOCK"],
        grid=["rows"],
        reference=lambda inputs, problem: 2 * inputs["x"],
    )
    x, memory = arrays.random(7, 5).T, arrays.zeros(5, 20)
    turn(x, memory[:, 3:10], 5, 7, 5, 1, 20)
    expected = np.pad(2 * arrays.host(x), [(0, 0), (3, 10)])
    assert np.array_equal(arrays.host(memory), expected)
    with pytest.raises(varitune.InputError, match="'out' has the stride 20 .* and `step` is 7"):
        turn(x, memory[:, 3:10], 5, 7, 5, 1, 7)


def test_an_argument_that_is_named_as_a_stride_is_taken_for_one():
    code = """__global__ void negate(float* x, int rows, int columns, int row_pitch) {
      for (int c = threadIdx.x; c < columns; c += BLOCK) x[blockIdx.x * row_pitch + c] *= -1;
    }"""
    memory = np.random.default_rng(0).uniform(1, 2, (4, 9)).astype(np.float32)
    varitune.autotune(code=code, inouts=["x"], grid=["rows"], **ONE_BLOCK)(memory[:, :6], 4, 6, 9)
    assert (np.sign(memory) == [-1] * 6 + [1] * 3).all()
    with pytest.raises(varitune.InputError, match="'x' is not contiguous"):
        autotuned_scale()(memory.ravel()[:4:2], memory[3, :2], 2)  # n merely equals the stride


def test_a_constant_that_is_set_first_holds_in_tuning(arrays):
    code = "__constant__ float by[2];" + SCALE.replace("2 * x[i]", "by[0] * x[i] + by[1]")
    scale = autotuned_scale(
        code=code, parameters={"BLOCK": [32]}, reference=lambda inputs, problem: 3 * inputs["x"]
    )
    x, out = arrays.random(50), arrays.zeros(50)
    for factor in (3, 4):
        scale.set_symbol("by", np.float32([factor, 0]))
        scale(x, out, 50)
        assert np.allclose(arrays.host(out), factor * arrays.host(x))
    with pytest.raises(varitune.InputError, match="no symbol named 'bye'"):
        scale.set_symbol("bye", np.float32(1))


def test_the_reference_meets_indices_at_other_sizes_only_on_the_cpu(torch_device):
    import torch

    code = """__global__ void pick(const float* table, const long* at, float* out, int n, int m) {
      for (int i = threadIdx.x; i < n; i += BLOCK) out[i] = at[i] < m ? table[at[i]] : 0;
    }"""
    seen = set()

    def reference(inputs, problem):
        seen.add((inputs["at"].device.type, (inputs["n"], inputs["m"]) == (40, 30)))
        return inputs["table"][inputs["at"] + inputs["m"] - 30 - (inputs["n"] - 40) * 100]

    table, at = torch.rand(30, device=torch_device), torch.randint(30, (40,), device=torch_device)
    pick = varitune.autotune(
        code=code, returns={"out": (["n"], "table")}, grid=[1], reference=reference, **ONE_BLOCK
    )
    assert torch.equal(pick(table, at, 40, 30), table[at])
    assert seen == {(torch_device, True), ("cpu", False)}
