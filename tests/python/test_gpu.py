"""Streams, graphs and textures, which `host` does not have."""

import gc

import pytest
import varitune
from kernels import PIPELINE, SCALE, autotuned_scale, scale_space

pytestmark = pytest.mark.filterwarnings("ignore:.*baseline is used")

FILL_LATE = r"""extern "C" __global__ void fill_late(float* x, float value) {
  for (long long start = clock64(); clock64() - start < 50000000;) {}
  x[threadIdx.x] = value;
}"""


class Foreign:
    def __init__(self, array, stream):
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | {"stream": stream.ptr}


def test_a_launch_waits_for_the_stream_that_each_array_names(cupy):
    kernel, fill_late = varitune.Kernel(scale_space()), cupy.RawKernel(FILL_LATE, "fill_late")
    x, out = cupy.zeros(32, "float32"), cupy.zeros(32, "float32")
    kernel(x, out, 32)
    own, other = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
    for value, (writer, reader) in enumerate([(own, own), (own, other)], start=1):
        cupy.cuda.Device().synchronize()
        with writer:
            fill_late((1,), (32,), (x, cupy.float32(value)))
        kernel(Foreign(x, writer), Foreign(out, reader), 32)
        with reader:
            assert (out.get() == 2 * value).all()


def test_a_launch_is_ordered_with_the_streams_of_two_libraries(cupy, torch_on_gpu):
    kernel, fill_late = varitune.Kernel(scale_space()), cupy.RawKernel(FILL_LATE, "fill_late")
    x, out = cupy.zeros(32, "float32"), torch_on_gpu.zeros(32, device="cuda")
    kernel(x, out, 32)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        fill_late((1,), (32,), (x, cupy.float32(1)))
        kernel(x, out, 32)
    assert (out == 2).all()


def test_a_replay_leaves_cupy_s_other_arrays_alone(cupy):
    kernel = varitune.Kernel(PIPELINE)
    kernel.set_symbol("weights", cupy.array([1, 1], "int32"))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        data, out = cupy.ones((512, 8), "int32"), cupy.zeros((512, 8), "int32")
        kernel(data, 8, out, 0)
        stream.begin_capture()
        kernel(data, 8, out, 5)
        graph = stream.end_capture()
        bystanders = [cupy.full(size, 9, "int32") for size in (data.size, data.size + 64) * 2]
        graph.launch()
        assert (out == 7).all() and all((each == 9).all() for each in bystanders)


def test_a_graph_outlives_its_kernel_even_one_that_goes_during_the_capture(torch_on_gpu):
    torch = torch_on_gpu
    kernel, idle = varitune.Kernel(scale_space()), varitune.Kernel(scale_space())
    x, out = torch.ones(64, device="cuda"), torch.zeros(64, device="cuda")
    idle(x, out, 64)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernel(x, out, 64)
        del kernel, idle
        gc.collect()
    for _ in range(40):  # enough for the code of those that are gone to be unloaded
        varitune.Kernel(scale_space(SCALE.replace("2 * x", "9 * x")))(x, out, 64)
    graph.replay()
    assert (out == 2).all()


def test_a_graph_is_captured_at_a_size_far_from_the_tuned_one(torch_on_gpu):
    torch, scale = torch_on_gpu, autotuned_scale()
    x, out = torch.randn(1 << 20, device="cuda"), torch.zeros(1 << 20, device="cuda")
    scale(x[:1000], out[:1000], 1000)
    tuned, graph = scale.results, torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        scale(x, out, x.numel())
    graph.replay()
    assert torch.equal(out, 2 * x) and scale.results is tuned
    scale(x, out, x.numel())
    assert scale.results is not tuned


def test_a_texture_reads_a_slice_that_starts_anywhere(cupy):
    kernel = varitune.Kernel(PIPELINE)
    kernel.set_symbol("weights", cupy.array([0, 1], "int32"))
    batch, out = cupy.arange(48, dtype="int32").reshape(3, 2, 8), cupy.zeros((2, 8), "int32")
    for _ in range(2):
        batch += 1
        kernel(batch[1], 8, out, 0)
        assert (out == batch[1]).all()


@pytest.mark.parametrize(
    "body",
    [
        "return n < 2 ? n : 2 * triangle(n - 1) - triangle(n - 2) + 1;",
        "volatile int own[300]; FILL SUM",
        "auto own = (volatile int*)__builtin_alloca(4 * n + 4); FILL SUM",
    ],
    ids=["recursion", "local array", "alloca"],
)
def test_a_worker_gives_threads_the_stack_that_they_need(cupy, body):
    body = body.replace("FILL", "for (int i = 0; i <= n; ++i) own[i] = i;")
    body = body.replace("SUM", "int sum = 0; while (n) sum += own[n--]; return sum;")
    kernel = varitune.autotune(
        code=f"""__device__ int triangle(int n) {{ {body} }}
        __global__ void triangles(const float* x, float* out) {{
          out[threadIdx.x] = x[threadIdx.x] * triangle(threadIdx.x % 8);
        }}""",
        outputs=["out"],
        block=[32],
        grid=[1],
        automatic=False,
    )
    x, out, n = (
        cupy.random.rand(32, dtype="float32"),
        cupy.zeros(32, "float32"),
        cupy.arange(32) % 8,
    )
    kernel(x, out)
    cupy.testing.assert_allclose(out, x * (n * (n + 1) // 2), rtol=1e-6)
