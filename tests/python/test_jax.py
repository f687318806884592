"""Kernels in JAX's programs. They run on its default device."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import varitune
from kernels import SCALE, scale_space

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
jax = pytest.importorskip("jax", reason="jax is not installed")
jnp = jax.numpy
pytestmark = pytest.mark.filterwarnings("ignore:.*baseline is used")

ROOT = Path(__file__).parents[2]


def untuned(code, arguments, **keywords):
    """One thread for each of `n` elements. An argument is a name, a type and a role or a value."""
    listed = [
        {"name": name, "type": type}
        | ({"shape": ["n"], "role": more} if more in ("in", "out") else {"value": more})
        for name, type, more in arguments
    ]
    space = scale_space() | {"kernel": {"code": code, "entry": "k"}, "arguments": listed}
    return varitune.Kernel(space | {"launch": {"block": [1], "grid": ["n"]}}, **keywords)


def powers(**keywords):
    return untuned(
        """__global__ void k(float* square, const float* x, float by, float* cube, int n) {
          const int i = blockIdx.x;
          square[i] = by * x[i] * x[i], cube[i] = x[i] * x[i] * x[i];
        }""",
        [
            ("square", "float32", "out"),
            ("x", "float32", "in"),
            ("by", "float32", 1.5),
            ("cube", "float32", "out"),
            ("n", "int32", "n"),
        ],
        returns={"cube": "x", "square": (["n"], "float32")},
        **keywords,
    )


def powers_backward(arguments, gradients):
    x, by = arguments["x"], arguments["by"]
    return {
        "x": 2 * by * x * gradients["square"] + 3 * x * x * gradients["cube"],
        "by": (x * x * gradients["square"]).sum(),
    }


def test_outputs_are_returned_eagerly_and_under_transformations():
    kernel, x = powers(), jnp.arange(6.0)
    for function in (lambda x: kernel(x, -2.0, 6), jax.jit(lambda x: kernel(x, n=6, by=-2.0))):
        cube, square = function(x)
        assert isinstance(cube, jax.Array)
        assert (cube == x**3).all() and (square == -2 * x * x).all()
    rows = jnp.stack([x, x + 1])
    assert (jax.vmap(lambda row: kernel(row, 1.0, 6)[1])(rows) == rows * rows).all()
    program = jax.jit(lambda x: kernel(x, 1.0, 6)).lower(x).as_text()
    assert "custom_call @varitune_launch" in program and "callback" not in program


def test_numbers_may_be_traced():
    kernel, x = powers(), jnp.arange(6.0)
    program = jax.jit(lambda x, by: kernel(x, by, 6)[1])
    assert all((program(x, by) == by * x * x).all() for by in (0.25, 3.0))
    with pytest.raises(varitune.InputError, match=r"returns\['square'\]"):
        jax.jit(kernel)(x, 1.0, 6)


def test_constants_keep_their_bits_and_arrays_their_types():
    kernel = untuned(
        """__global__ void k(const unsigned char* x, float2* out, int n, long low,
                             unsigned long high, bool flag, float2 pair) {
          out[blockIdx.x] = {low % 7 + float(high % 1000) + flag + x[blockIdx.x], pair.y};
        }""",
        [
            ("x", "uint8", "in"),
            ("out", "float2", "out"),
            ("n", "int32", "n"),
            ("low", "int64", 1),
            ("high", "uint64", 1),
            ("flag", "bool", True),
            ("pair", "float2", [0, 0]),
        ],
        returns={"out": (["n"], "complex64")},
    )
    program = jax.jit(
        lambda x, n: kernel(x, 2, -10, 2**64 - 1, True, (0, np.inf), problem={"n": 2})
    )
    out = program(jnp.array([1, 200], jnp.uint8), 2)
    assert out.real.tolist() == [614, 813] and np.isposinf(out.imag).all()


def test_backward_gives_the_gradients():
    kernel, x = powers(backward=powers_backward), jnp.arange(6.0)

    def loss(x, by):
        return kernel(x, by, 6)[1].sum()

    for gradient in (jax.grad(loss, (0, 1)), jax.jit(jax.grad(loss, (0, 1)))):
        of_x, of_by = gradient(x, 2.0)
        assert (of_x == 4 * x).all() and of_by == 55
    slope = jax.grad(lambda x: kernel(x, 1.0, 6)[0].sum())
    assert (jax.grad(lambda x: slope(x).sum())(x) == 6 * x).all()


def test_a_gradient_that_is_not_known_raises():
    with pytest.raises(varitune.Error, match="no `backward`"):
        jax.grad(lambda x: powers()(x, 1.0, 6)[0].sum())(jnp.ones(6))
    forgetful = powers(backward=lambda arguments, gradients: {})
    with pytest.raises(varitune.InputError, match=r"the gradients of \['x'\]"):
        jax.grad(lambda x: forgetful(x, 1.0, 6)[0].sum())(jnp.ones(6))


def test_mistakes_are_named():
    x, writing = jnp.ones(8), varitune.Kernel(scale_space())
    with pytest.raises(varitune.InputError, match="'out' is read-only"):
        writing(x, x + 1, 8)
    with pytest.raises(varitune.InputError, match="with `returns`"):
        jax.jit(lambda x: writing(x, x + 1, 8))(x)
    returning = varitune.Kernel(scale_space(), returns={"out": "x"})
    with pytest.raises(varitune.InputError, match="'x' has the dtype bfloat16"):
        jax.jit(lambda x: returning(x, 8))(x.astype(jnp.bfloat16))
    assert (jax.jit(returning)(x, 8) == 2).all()
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=r"'x' has the shape \[8\]"):
        jax.jit(returning)(x, 9).block_until_ready()


def test_a_first_call_under_jit_tunes_and_is_checked():
    kernel = varitune.autotune(
        code="""#include <cuda_bf16.h>
          __global__ void twice(const __nv_bfloat16* x, __nv_bfloat16* out, int n) {
            for (int i = threadIdx.x; i < n; i += 32) out[i] = FACTOR * float(x[i]);
          }""",
        returns={"out": "x"},
        parameters={"FACTOR": [3, 2]},
        block=[32],
        grid=[1],
        reference=lambda inputs, problem: inputs["x"].at[:].multiply(2),
    )
    x = jnp.arange(40, dtype=jnp.bfloat16)
    assert (jax.jit(lambda x: kernel(x, 40))(x) == 2 * x).all()
    assert [trial.status for trial in kernel.results[0].trials].count("wrong_result") == 1


def test_indices_are_tuned_on_real_values_alone():
    kernel = varitune.autotune(
        code="""__global__ void pick(const float* x, const int* from, float* out, int n) {
          for (int i = threadIdx.x; i < n; i += BLOCK) out[i] = x[from[i]];
        }""",
        returns={"out": "x"},
        parameters={"BLOCK": [32]},
        block=["BLOCK"],
        grid=[1],
    )
    x, backwards = jnp.arange(9.0), jnp.arange(9)[::-1]
    assert (jax.jit(lambda x, order: kernel(x, order, 9))(x, backwards) == x[::-1]).all()
    assert kernel.results is None
    assert (kernel(x, backwards, 9) == x[::-1]).all()
    assert kernel.results[0].best.validated


def test_the_stated_layout_is_that_of_jaxlib_s_header():
    """The parts that only a GPU reaches among them."""
    members = {
        ("Api", "Api"): "make_error=XLA_FFI_Error_Create find_stream=XLA_FFI_Stream_Get "
        "find_device=XLA_FFI_DeviceOrdinal_Get",
        ("Query<void*>", "Stream_Get_Args"): "context=ctx answer=stream",
        ("Query<int>", "DeviceOrdinal_Get_Args"): "context=ctx answer=device_ordinal",
        ("Frame", "CallFrame"): "api=api context=ctx operands=args results=rets attributes=attrs",
        ("Extension::Metadata", "Metadata"): "version=api_version traits=traits",
    }
    lines = ['#include "xla_abi.hpp"', '#include "xla/ffi/api/c_api.h"']
    lines.append("static_assert(XLA_FFI_API_MAJOR == varitune::python::xla::major_version);")
    for (ours, theirs), pairs in members.items():
        for own, other in (pair.split("=") for pair in pairs.split()):
            lines.append(
                f"static_assert(offsetof(varitune::python::xla::{ours}, {own}) == "
                f"offsetof(XLA_FFI_{theirs}, {other}));"
            )
    folders = ["-I", ROOT / "python/binding", "-isystem", jax.ffi.include_dir()]
    command = ["c++", "-std=c++20", "-fsyntax-only", "-xc++", "-", *folders]
    done = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_compiled_program_overruns_no_table():
    kernel = varitune.autotune(
        code="""__global__ void head(const float* table, float* out, int n) {
          for (int i = threadIdx.x; i < n; i += BLOCK) out[i] = table[i];
        }""",
        returns={"out": (["n"], "table")},
        parameters={"BLOCK": [32]},
        block=["BLOCK"],
        grid=[1],
        on_miss="serve",
    )
    head, table = jax.jit(kernel, static_argnums=1), jnp.arange(300.0)
    assert np.array_equal(head(table, 40), table[:40])
    with pytest.raises(Exception, match="n is 5000, which is more than table_dim0"):
        head(table, 5000).block_until_ready()


def test_a_reference_may_be_compiled():
    kernel = varitune.autotune(
        code=SCALE,
        parameters={"BLOCK": [32]},
        block=["BLOCK"],
        grid=["ceil_div(n, BLOCK)"],
        returns={"out": "x"},
        reference=jax.jit(lambda inputs, problem: 2 * inputs["x"]),
    )
    assert kernel(jax.numpy.arange(40.0), 40)[39] == 78


def tuned(parameters, value, **keywords):
    return varitune.autotune(
        code=f"""__constant__ float by;
        __global__ void k(const float* x, float* out, int n{parameters}) {{
          out[blockIdx.x] = {value} * x[blockIdx.x];
        }}""",
        returns={"out": "x"},
        **{"block": [1], "grid": ["n"], "automatic": False} | keywords,
    )


def test_a_traced_seed_is_data_and_another_traced_number_is_warned_of():
    x, kernel = jnp.arange(8.0), tuned(", unsigned seed", "seed % 5")
    assert (jax.jit(lambda seed: kernel(x, 8, seed))(jnp.uint32(13)) == 3 * x).all()
    assert kernel.results[0].best
    other = tuned(", int step", "step")
    with pytest.warns(varitune.TuningWarning, match="'step' is traced"):
        assert (jax.jit(lambda step: other(x, 8, step))(3) == 3 * x).all()


def test_setting_a_symbol_leaves_queued_programs_as_they_were():
    x, kernel = jnp.arange(8.0), tuned("", "by")
    kernel.set_symbol("by", np.float32(2))
    late = jax.jit(lambda large: kernel(x + 0 * (large @ large)[0, 0], 8))
    large = jnp.ones((1500, 1500))
    late(large).block_until_ready()
    queued = late(large)
    kernel.set_symbol("by", np.float32(7))
    assert (queued == 2 * x).all()


def test_a_gradient_passes_through_a_shard_map():
    kernel = tuned("", "2", backward=lambda a, g: {"x": kernel(g["out"], a["n"])})
    cut = jax.sharding.PartitionSpec("parts")
    mesh = jax.sharding.Mesh(jax.devices()[:1], ["parts"])
    mapped = jax.shard_map(lambda x: kernel(x, 8), mesh=mesh, in_specs=cut, out_specs=cut)
    assert (jax.jit(jax.grad(lambda x: mapped(x).sum()))(jnp.arange(8.0)) == 2).all()
