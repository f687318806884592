import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import varitune
from conftest import environment, require
from kernels import PIPELINE, SCALE, autotuned_scale

EXAMPLES = Path(__file__).parents[2] / "examples/python"
pytestmark = pytest.mark.filterwarnings("ignore:.*baseline is used")


def test_the_example_in_numpy_runs():
    assert runpy.run_path(EXAMPLES / "numpy_stencil.py")["results"][0].best.validated


def test_it_compiles_into_one_graph_for_any_size(torch_device):
    import torch

    scale = autotuned_scale(parameters={"BLOCK": [32]})

    def model(x):
        between = x + 1
        out = torch.empty_like(between)
        scale(between, out, n=x.numel())
        return out - between

    backend = "inductor" if torch_device == "cuda" else "aot_eager"
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=backend)
    for size in (100, 110):
        x = torch.rand(size, device=torch_device, requires_grad=True)
        torch.testing.assert_close(compiled(x), x + 1)


def test_bfloat16_is_checked_against_pytorch(torch_device):
    import torch

    code = """#include <cuda_bf16.h>
      template <typename T> __global__ void scale(const T* x, T* out, int n) {
        const int i = blockIdx.x * BLOCK + threadIdx.x;
        if (i < n) out[i] = 2 * float(x[i]);
      }"""
    x = torch.randn(99, device=torch_device, dtype=torch.bfloat16)
    out = torch.empty_like(x)
    autotuned_scale(code=code, parameters={"BLOCK": [32]})(x, out, 99)
    assert torch.equal(out, 2 * x)


def test_8_bit_floats_are_checked_against_pytorch(torch_device):
    import torch

    code = """#include <cuda_fp8.h>
      template <typename T> __global__ void scale(const T* x, T* out, int n) {
        const int i = blockIdx.x * BLOCK + threadIdx.x;
        if (i < n) out[i] = T(2 * float(x[i]));
      }"""
    scale = autotuned_scale(code=code, reference=lambda inputs, problem: 2 * inputs["x"].float())
    for dtype in (torch.float8_e4m3fn, torch.float8_e5m2):
        x = torch.randn(99, device=torch_device).to(dtype)
        out = torch.empty_like(x)
        scale(x, out, 99)
        assert torch.equal(out.float(), 2 * x.float())


def test_scratch_comes_from_the_allocator_on_the_current_stream(torch_on_gpu):
    torch = torch_on_gpu
    kernel = varitune.Kernel(PIPELINE)
    kernel.set_symbol("weights", torch.ones(2, dtype=torch.int32))
    data = torch.ones(4096, 8, dtype=torch.int32, device="cuda")
    out = torch.zeros_like(data)
    torch.cuda.reset_peak_memory_stats()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernel(data, 8, out, 1)
    assert torch.cuda.max_memory_allocated() >= torch.cuda.memory_allocated() + data.nbytes
    assert not out.any()
    graph.replay()
    assert (out == 3).all()
    kernel(data, 8, out, 2, stream=torch.cuda.current_stream())
    assert (out == 4).all()


@pytest.mark.filterwarnings("ignore:.*is empty")
def test_it_refuses_to_tune_inside_a_graph(torch_on_gpu):
    x = torch_on_gpu.ones(8, device="cuda")
    capture = torch_on_gpu.cuda.graph(torch_on_gpu.cuda.CUDAGraph())
    with pytest.raises(varitune.InputError, match="Call it once before"), capture:
        autotuned_scale()(x, x, 8)


def test_the_example_in_pytorch_runs(torch_on_gpu):
    assert runpy.run_path(f"{EXAMPLES}/layer_norm.py")["layer_norm"].results


def test_making_a_kernel_does_not_import_sympy():
    require("torch", gpu=False)
    program = (
        "import sys, torch, kernels; before = 'sympy' in sys.modules; kernels.autotuned_scale();"
        "assert 'varitune._torch' in sys.modules and ('sympy' in sys.modules) == before"
    )
    subprocess.run([sys.executable, "-c", program], env=environment(), check=True)


def test_memory_that_is_idle_in_the_allocator_is_free_for_tuning(torch_on_gpu):
    x = torch_on_gpu.ones(8, device="cuda")
    torch_on_gpu.empty(1 << 28, device="cuda")
    assert torch_on_gpu.cuda.memory_reserved() >= 1 << 30
    autotuned_scale()(x, x.clone(), 8)
    assert torch_on_gpu.cuda.memory_reserved() < 1 << 30


def test_the_example_in_cupy_runs(cupy):
    assert runpy.run_path(EXAMPLES / "cupy_transpose.py")["results"][0].rivals


EXTENSION = """
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

#define CHECK_INPUT(x) TORCH_CHECK(x.is_cuda())
namespace F = torch::nn::functional;

__device__ float twice(float at) { return std::numeric_limits<float>::radix * at; }

template <typename scalar_t> __global__ void scale(const scalar_t* x, scalar_t* out, int n) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) out[i] = twice(x[i]);
}

template <typename Tensor> void check(Tensor x) { CHECK_INPUT(x); }
void twice(torch::Tensor x, torch::Tensor out) {
  check(x);
  const auto stream = at::cuda::getCurrentCUDAStream();
  scale<<<1, 1, 0, stream>>>(x.data_ptr<float>(), out.data_ptr<float>(), 1);
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("twice", &twice); }
"""


def test_the_kernel_of_an_extension_compiles_without_pytorch_s_headers(torch_device):
    import torch

    Path("torch/include/ATen").mkdir(parents=True)
    Path("torch/include/ATen/ATen.h").touch()
    Path("torch/include/torch").mkdir()
    Path("torch/include/torch/extension.h").write_text("#error PyTorch's header was read")
    Path("scale.cu").write_text(EXTENSION)
    keys = {"source": "scale.cu", "include_dirs": ["torch/include"], "returns": {"out": "x"}}
    keys |= {"parameters": {"BLOCK": [32]}, "block": ["BLOCK"], "grid": ["ceil_div(n, BLOCK)"]}
    x = torch.randn(9, device=torch_device, dtype=torch.half)
    assert torch.equal(varitune.autotune(**keys)(x, 9), 2 * x)

    needs_it = EXTENSION.replace("float twice(float at)", "float twice(c10::Half at)")
    Path("scale.cu").write_text(needs_it.replace("#include <ATen/cuda/CUDAContext.h>", ""))
    with pytest.raises(varitune.Error, match="PyTorch's header was read"):
        varitune.autotune(**keys)(x, 9)


def test_a_kernel_in_a_header_is_not_taken_for_the_file_s_own():
    Path("library.cuh").write_text("__global__ void fill(float* out) {}")
    Path("scale.cu").write_text('#include "library.cuh"\n' + SCALE)
    kernel = varitune.autotune(source="scale.cu", outputs=["out"], block=[1], grid=[1])
    assert kernel.name == "scale"


def test_an_extension_may_be_given_as_text_and_use_a_namespace():
    import torch

    code = EXTENSION.replace("namespace F =", "using namespace at;\nnamespace F =")
    x = torch.randn(9)
    kernel = autotuned_scale(code=code, outputs=[], returns={"out": "x"})
    assert torch.equal(kernel(x, 9), 2 * x)
