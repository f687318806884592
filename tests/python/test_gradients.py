"""What `backward` gets, and what becomes of the history of the arrays that a call writes."""

import subprocess
import sys

import pytest
import varitune
from conftest import environment

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*baseline is used")


def elementwise(parameters, body, **keys):
    return varitune.autotune(
        code=f"""#include <cuComplex.h>
        __global__ void k({parameters}) {{ const int i = threadIdx.x; if (i < n) {body}; }}""",
        **{"block": [32], "grid": [1], "automatic": False} | keys,
    )


def leaf(device, dtype=torch.float32):
    return torch.rand(8, device=device, dtype=dtype, requires_grad=True)


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    torch._dynamo.reset()
    if request.param == "eager":
        return lambda function: function
    return lambda function: torch.compile(function, backend="aot_eager", fullgraph=True)


def test_what_a_call_leaves_of_an_output_keeps_its_gradient(torch_device, run):
    put = elementwise(
        "const float* x, float* out, int n, int at",
        "out[at + i] = 2 * x[i]",
        outputs=["out"],
        backward=lambda a, g: {"x": 2 * g["out"][a["at"] : a["at"] + a["n"]]},
    )

    def overlapping(first, second):
        out = first.new_zeros(13)
        put(first, out, 8, 0)
        put(second, out, 8, 5)
        return out

    first, second = leaf(torch_device), leaf(torch_device)
    run(overlapping)(first, second).sum().backward()
    assert first.grad.tolist() == [2] * 5 + [0] * 3
    assert second.grad.tolist() == [2] * 8


@pytest.mark.parametrize("is_inout", [True, False])
def test_backward_gets_an_overwritten_input_as_it_was_passed(torch_device, run, is_inout):
    out = "x" if is_inout else "out"
    times = elementwise(
        f"float* x, const float* w, int n{'' if is_inout else ', float* out'}",
        f"{out}[i] = x[i] * w[i]",
        **{"inouts" if is_inout else "outputs": [out]},
        backward=lambda a, g: {"x": g[out] * a["w"], "w": g[out] * a["x"]},
    )

    def in_place(x, w):
        h = x + 1
        times(h, w, 8, *(() if is_inout else (h,)))
        return h

    x, w = leaf(torch_device), leaf(torch_device)
    run(in_place)(x, w).sum().backward()
    assert torch.equal(w.grad, x + 1)
    assert torch.equal(x.grad, w)


@pytest.mark.parametrize("read", ["x", "out"])
def test_a_result_may_be_changed_unless_backward_reads_it(torch_device, read):
    square = elementwise(
        "const float* x, float* out, int n",
        "out[i] = x[i] * x[i]",
        returns={"out": "x"},
        backward=lambda a, g: {"x": 2 * a[read] * g["out"]},
    )
    for _ in range(2):  # later calls take a shorter way
        x = leaf(torch_device)
        h = square(x, 8)
        h += x
        if read == "x":
            h.sum().backward()
            assert torch.equal(x.grad, 2 * x + 1)
        else:
            with pytest.raises(RuntimeError, match="inplace"):
                h.sum().backward()


def test_complex_numbers_and_their_conjugate_gradients_reach_a_kernel(torch_device, run):
    times = elementwise(
        "const cuFloatComplex* x, cuFloatComplex* out, int n, cuFloatComplex by",
        "out[i] = cuCmulf(x[i], by)",
        returns={"out": "x"},
        reference=lambda inputs, problem: inputs["x"] * inputs["by"],
        backward=lambda a, g: {"x": times(g["out"], 8, 1 - 2j)},
    )
    x, weight = leaf(torch_device, torch.complex64), leaf(torch_device, torch.complex64).detach()
    ours, theirs = (
        torch.autograd.grad((y.conj() * weight).real.sum(), x)
        for y in (run(lambda x: times(x, 8, 1 + 2j))(x), x * (1 + 2j))
    )
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_a_changing_real_reaches_the_kernel_of_backward(torch_device, backend):
    scale = elementwise(
        "const float* x, float* out, int n, float by",
        "out[i] = by * x[i]",
        returns={"out": "x"},
        backward=lambda a, g: {"x": scale(g["out"], a["n"], a["by"])},
    )
    torch._dynamo.reset()
    compiled = torch.compile(lambda x, by: scale(x, 8, by), backend=backend, fullgraph=True)
    for by in (0.5, 1.5, 2.5):
        x = leaf(torch_device)
        compiled(x, by).sum().backward()
        assert x.grad.tolist() == [by] * 8


def test_the_reference_of_a_backward_kernel_may_ask_autograd(torch_device):
    def by_autograd(inputs, problem):
        x = inputs["x"].requires_grad_()
        return torch.autograd.grad(x * x, x, inputs["given"])[0]

    slope = elementwise(
        "const float* x, const float* given, float* out, int n",
        "out[i] = 2 * x[i] * given[i]",
        returns={"out": "x"},
        reference=by_autograd,
    )
    square = elementwise(
        "const float* x, float* out, int n",
        "out[i] = x[i] * x[i]",
        returns={"out": "x"},
        backward=lambda a, g: {"x": slope(a["x"], g["out"], a["n"])},
    )
    x = leaf(torch_device)
    square(x, 8).sum().backward()
    assert torch.equal(x.grad, 2 * x)


def test_a_changed_backward_misses_the_compiler_s_disk_cache(tmp_path):
    script = """if True:
        import kernels, sys, torch, varitune
        factor = float(sys.argv[1])
        kernel = varitune.Kernel(kernels.scale_space(), returns={"out": "x"},
                                 backward=lambda a, g: {"x": kernel(g["out"], 8)
                                                        if factor == 2 else g["out"]})
        x = torch.ones(8, requires_grad=True)
        torch.compile(lambda x: kernel(x, 8))(x).sum().backward()
        print(x.grad[0].item())
    """
    shared = environment() | {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "compiled")}
    for factor in ("1.0", "2.0"):
        command = [sys.executable, "-W", "ignore", "-c", script, factor]
        assert subprocess.check_output(command, env=shared, text=True).strip() == factor


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("tracer", ["export", "jit"])
def test_a_program_saved_without_gradients_has_those_of_an_inout(torch_device, tracer):
    times = elementwise(
        "float* x, const float* w, int n",
        "x[i] *= w[i]",
        inouts=["x"],
        backward=lambda a, g: {"x": g["x"] * a["w"], "w": g["x"] * a["x"]},
    )

    class InPlace(torch.nn.Module):
        def forward(self, x, w):
            h = x + 1
            times(h, w, 8)
            return h

    x, w = leaf(torch_device), leaf(torch_device)
    example = x.detach(), w.detach()
    if tracer == "export":
        program = torch.export.export(InPlace(), example).module()
    else:
        program = torch.jit.trace(InPlace(), example)
    program(x, w).sum().backward()
    assert torch.equal(w.grad, x + 1)
