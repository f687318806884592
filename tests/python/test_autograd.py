"""What PyTorch has to know of a launch: gradients, versions, lazy views and tracers."""

import io
import pickle
import subprocess
import sys

import pytest
import varitune
from conftest import environment
from kernels import SCALE, autotuned_scale, scale_space

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*baseline is used", "ignore:.*torch.jit")

SQUARE = """
template <typename T> __global__ void square(const T* x, T* out, int n, T factor) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  if (i < n) out[i] = factor * x[i] * x[i];
}"""


def untuned(**keywords):
    return varitune.Kernel(scale_space(), **keywords)


def doubled(arguments, gradients):
    return {"x": 2 * gradients["out"]}


def test_overwriting_a_saved_tensor_makes_the_backward_pass_raise(torch_device):
    weight = torch.ones(8, device=torch_device, requires_grad=True)
    x, buffer = torch.ones(2, 8, device=torch_device).unbind()
    loss = (weight * buffer).sum()
    untuned()(x, buffer, 8)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_later_calls_by_position_get_the_gradients_of_the_first(torch_device):
    def backward(arguments, gradients):
        assert (arguments["bias"], arguments["n"], arguments["factor"]) == (None, 8, 3.0)
        assert torch.equal(arguments["square"], arguments["x"] ** 2)
        return {"x": gradients["scaled"] * 3 + gradients["square"] * 2 * arguments["x"]}

    both = varitune.autotune(
        code="""__global__ void both(float* scaled, const float* x, int n, const float* bias,
                                     float* square, float factor) {
          const int i = threadIdx.x;
          if (i < n) scaled[i] = factor * x[i] + (bias ? bias[i] : 0), square[i] = x[i] * x[i];
        }""",
        returns={"scaled": "x", "square": "x"},
        block=[32],
        grid=[1],
        automatic=False,
        backward=backward,
    )
    for start in range(3):
        x = torch.arange(start, start + 8.0, device=torch_device, requires_grad=True)
        scaled, square = both(x, 8, None, 3.0)
        (scaled + square).sum().backward()
        assert torch.equal(scaled, 3 * x)
        assert torch.equal(x.grad, 3 + 2 * x)
    with pytest.raises(varitune.InputError, match="'x'"):
        both(None, 8, x, 3.0)
    with pytest.raises((varitune.InputError, RuntimeError), match="'x'|functorch"):
        torch.func.grad(lambda each: both(each, 8, None, 3.0)[0].sum())(x)


def test_an_input_keeps_its_version(torch_device):
    x, out = torch.ones(8, device=torch_device), torch.ones(8, device=torch_device)
    untuned()(x, out, 8)
    assert (x._version, out._version) == (0, 1)
    with torch.inference_mode():
        assert (untuned(returns={"out": "x"})(x + 1, 8) == 4).all()


@pytest.mark.parametrize("through", ["input", "overwritten output"])
def test_a_gradient_that_is_not_known_raises_where_it_is_needed(torch_device, through):
    leaf = torch.ones(8, device=torch_device, requires_grad=True)
    plain = torch.ones(8, device=torch_device)
    x, out = (leaf, plain) if through == "input" else (plain, leaf * 1)
    untuned()(x, out, 8)
    assert (out == 2).all()
    with pytest.raises(varitune.Error, match="no `backward`"):
        (out + leaf).sum().backward()


def test_a_leaf_is_written_only_without_gradients(torch_device):
    x, leaf = torch.ones(4, device=torch_device), torch.zeros(8, device=torch_device)
    leaf.requires_grad_()
    with pytest.raises(varitune.InputError, match="'out' is a leaf"):
        untuned()(x, leaf[:4], 4)
    assert not leaf.any()
    with torch.no_grad():
        untuned()(x, leaf[:4], 4)
    assert leaf.sum() == 8


def test_other_kinds_of_derivative_are_refused():
    x, kernel = torch.ones(8), untuned(returns={"out": "x"})
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level(), pytest.raises(varitune.InputError, match="'x' has a tangent"):
        kernel(forward_ad.make_dual(x, x), 8)
    for transform in (torch.func.grad, torch.func.vmap):
        with pytest.raises(varitune.InputError, match="'x'"):
            transform(lambda each: kernel(each, each.numel()).sum())(x)


def test_backward_gives_the_gradient_of_returned_and_of_written_outputs(torch_device):
    def backward(arguments, gradients):
        return {"x": 2 * arguments["factor"] * arguments["x"] * gradients["out"]}

    keys = {"code": SQUARE, "block": [32], "grid": ["ceil_div(n, 32)"], "backward": backward}
    returning = varitune.autotune(returns={"out": "x"}, **keys)
    writing = varitune.autotune(outputs=["out"], **keys)

    def in_place(x):
        out = torch.ones(2, 6, dtype=x.dtype, device=torch_device) * x
        writing(x, out[1], 6, 3.0)
        return out

    x = torch.randn(6, dtype=torch.float64, device=torch_device, requires_grad=True)
    torch.testing.assert_close(returning(x, 6, factor=3.0), 3 * x * x)
    assert torch.autograd.gradcheck(lambda x: returning(x, 6, 3.0), x)
    assert torch.autograd.gradgradcheck(lambda x: returning(x, 6, 3.0), x)
    assert torch.autograd.gradcheck(in_place, x)


def test_a_gradient_that_backward_forgets_is_no_zero():
    kernel = untuned(returns={"out": "x"}, backward=lambda arguments, gradients: {})
    with pytest.raises(varitune.InputError, match=r"the gradients of \['x'\]"):
        kernel(torch.ones(8, requires_grad=True), 8).sum().backward()


def test_a_lazy_view_is_refused(torch_device):
    space = scale_space(SCALE.replace("float*", "float2*").replace("2 * x", "x"))
    for argument in space["arguments"][:2]:
        argument["type"] = "float2"
    copy = varitune.Kernel(space)
    z = torch.full((4,), 1 + 2j, device=torch_device)
    out = torch.empty_like(z)
    copy(z.conj().resolve_conj(), out, 4)
    assert (out == 1 - 2j).all()
    with pytest.raises(varitune.InputError, match="'x' is a conjugate view"):
        copy(z.conj(), out, 4)
    with pytest.raises(varitune.InputError, match="'x' is a negative view"):
        untuned()(z[:1].conj().imag, out.real[:1], 1)


def test_a_tensor_without_memory_is_refused(torch_device):
    kernel, x = untuned(), torch.ones(8, device=torch_device)
    kernel(x, x.clone(), 8)
    freed = x.clone()
    freed.untyped_storage().resize_(0)
    fake = torch._subclasses.FakeTensorMode().from_tensor(x)
    for tensor in (freed, fake, x.to("meta"), x.to_sparse()):
        with pytest.raises(varitune.InputError, match="'x' "):
            kernel(tensor, x, 8)


def test_autocast_does_not_lower_the_reference(torch_device):
    def by_product(inputs, problem):
        return inputs["x"] @ (2 * torch.eye(inputs["n"], device=inputs["x"].device))

    x = torch.rand(40, device=torch_device)
    out = torch.empty_like(x)
    with torch.autocast(torch_device, dtype=torch.bfloat16):
        autotuned_scale(reference=by_product, parameters={"BLOCK": [32]})(x, out, 40)
        assert torch.is_autocast_enabled(torch_device)
    assert torch.equal(out, 2 * x)


class Model(torch.nn.Module):
    def __init__(self, **keywords):
        super().__init__()
        self.kernel = untuned(**keywords)

    def forward(self, x):
        if len(self.kernel.arguments) == 2:
            return self.kernel(x + 1, x.numel()) + 1
        out = torch.empty_like(x)
        self.kernel(x + 1, out, x.numel())
        return out + 1


def by_make_fx(model, x, **keywords):
    from torch.fx.experimental.proxy_tensor import make_fx

    return make_fx(model, **keywords)(x)


TRACERS = {
    "jit": torch.jit.trace,
    "make_fx": by_make_fx,
    "pre_dispatch": lambda model, x: by_make_fx(model, x, pre_dispatch=True),
    "export": lambda model, x: torch.export.export(model, (x,)).module(),
    "compile": lambda model, x: torch.compile(model, fullgraph=True, backend="aot_eager"),
}


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_traced_model_holds_the_kernel_and_its_gradient(torch_device, tracer):
    torch.compiler.reset()
    example, x = torch.zeros(8, device=torch_device), torch.rand(8, device=torch_device)
    plain = TRACERS[tracer](Model(), example)
    torch.testing.assert_close(plain(x), 2 * x + 3)
    result = plain(x.requires_grad_())
    with pytest.raises(varitune.Error, match="no `backward`"):
        (result + x).sum().backward()

    x.grad = None
    result = TRACERS[tracer](Model(returns={"out": "x"}, backward=doubled), example)(x)
    result.sum().backward()
    torch.testing.assert_close(result, 2 * x + 3)
    assert (x.grad == 2).all()


def test_the_operators_pass_pytorch_s_own_check(torch_device):
    x = torch.rand(8, device=torch_device)
    writing, returning = untuned(), untuned(returns={"out": "x"}, backward=doubled)
    torch.library.opcheck(
        torch.ops.varitune.launch.default,
        (writing.key, "x=in;out=out;n=int;", [x], [x.clone()], [8], []),
    )
    torch.library.opcheck(
        torch.ops.varitune.call.default,
        (returning.key, "x=in;n=int;", [x.requires_grad_()], [8], []),
    )


def test_a_changing_real_is_not_compiled_for_each_value(torch_device):
    torch.compiler.reset()
    square = varitune.autotune(code=SQUARE, block=[32], grid=[1], returns={"out": "x"})
    compiled = torch.compile(lambda x, by: square(x, 6, by), fullgraph=True, backend="aot_eager")
    x = torch.rand(6, device=torch_device)
    for step in range(12):
        torch.testing.assert_close(compiled(x, step + 0.5), (step + 0.5) * x * x)


def test_a_saved_program_runs_in_a_process_that_makes_the_same_kernel():
    script = """if True:
        import io, kernels, sys, torch, varitune
        other = varitune.Kernel(kernels.scale_space(kernels.SCALE.replace("2 * x", "5 * x")))
        program = torch.jit.load(io.BytesIO(sys.stdin.buffer.read()))
        try:
            program(torch.ones(8))
        except RuntimeError as error:
            print("has not made that kernel" in str(error))
        same = varitune.Kernel(kernels.scale_space(BLOCK=[16]), returns={"out": "x"})
        print(program(torch.ones(8)).sum().item())
    """
    kernel = varitune.Kernel(scale_space(BLOCK=[16]), returns={"out": "x"})
    saved = io.BytesIO()
    torch.jit.save(torch.jit.trace(lambda x: kernel(x, 8), torch.zeros(8)), saved)
    command = [sys.executable, "-W", "ignore", "-c", script]
    printed = subprocess.check_output(command, input=saved.getvalue(), env=environment())
    assert printed.split() == [b"True", b"16.0"]


def test_a_saved_program_tells_kernels_apart_by_their_symbols():
    def scaling_by(factor):
        kernel = autotuned_scale(
            code="__constant__ float by;" + SCALE.replace("2 * x", "by * x"),
            outputs=[],
            returns={"out": "x"},
            reference=None,
        )
        kernel.set_symbol("by", torch.tensor([factor]))
        return kernel

    script = """if True:
        import io, pickle, sys, torch
        kernel, *programs = pickle.load(sys.stdin.buffer)
        for program in programs:
            try:
                print(torch.jit.load(io.BytesIO(program))(torch.ones(8))[0].item())
            except RuntimeError as error:
                print("has not made that kernel" in str(error))
    """
    kernels, programs = [scaling_by(2.0), scaling_by(7.0)], [io.BytesIO(), io.BytesIO()]
    for kernel, program in zip(kernels, programs, strict=True):
        torch.jit.save(torch.jit.trace(lambda x, k=kernel: k(x, 8), torch.rand(8)), program)
    sent = pickle.dumps([kernels[1], *(each.getvalue() for each in programs)])
    command = [sys.executable, "-W", "ignore", "-c", script]
    printed = subprocess.check_output(command, input=sent, env=environment())
    assert printed.split() == [b"True", b"7.0"]


def test_a_returned_shape_follows_an_exported_program_s_sizes():
    code = SCALE.replace("out[i] =", "out[2 * i] = out[2 * i + 1] =")
    returns = {"out": (["2 * n"], "float32")}
    kernel = autotuned_scale(code=code, outputs=[], returns=returns, reference=None)

    class Repeat(torch.nn.Module):
        def forward(self, x):
            return kernel(x, x.shape[0])

    sizes = {"x": {0: torch.export.Dim("n", min=2, max=99)}}
    program = torch.export.export(Repeat(), (torch.rand(8),), dynamic_shapes=sizes).module()
    x = torch.rand(11)
    assert torch.equal(program(x), 2 * x.repeat_interleave(2))
