"""`torch.use_deterministic_algorithms` gets only variants that repeat their bits."""

import pytest
import varitune
from kernels import with_shortcut

torch = pytest.importorskip("torch", reason="torch is not installed")


@pytest.fixture(autouse=True)
def usual_mode_afterwards():
    yield
    torch.use_deterministic_algorithms(False)


def copier(varies, bits=1):
    """Where `varies` holds, the last bits follow the clock, as a sum's follow its atomics."""
    return with_shortcut(
        "const float* x, float* out, int n",
        f"""for (int i = threadIdx.x; i < n; i += 32) {{
              const unsigned hash = unsigned(clock64()) * 2654435761u;
              const unsigned noise = {varies} ? hash >> {32 - bits} : 0;
              out[i] = __uint_as_float(__float_as_uint(x[i]) ^ noise); }}""",
    )


def test_a_faster_variant_whose_bits_vary_is_passed_over(torch_device):
    kernel, x = copier("FAST"), torch.rand(200, device=torch_device)
    out = torch.empty_like(x)
    assert kernel.prepare(x, out, 200).parameters["FAST"] == 1
    torch.use_deterministic_algorithms(True)
    for size in (200, 200, 900, 900):
        x = torch.rand(size, device=torch_device)
        out = torch.empty_like(x)
        kernel(x, out, size)
        assert torch.equal(out, x)
    torch.use_deterministic_algorithms(False)
    assert kernel.prepare(x[:200], out[:200], 200).parameters["FAST"] == 1


@pytest.mark.parametrize("size", [1, 7])
def test_bits_that_vary_in_the_last_element_alone_are_seen(torch_device, size):
    kernel, x = copier("FAST && i == n - 1", 4), torch.rand(size, device=torch_device)
    assert kernel.prepare(x, x.clone(), size).parameters["FAST"] == 1
    torch.use_deterministic_algorithms(True)
    assert kernel.prepare(x, x.clone(), size).parameters["FAST"] == 0


def test_a_winner_that_repeats_its_bits_stays(torch_device):
    torch.use_deterministic_algorithms(True)
    x = torch.rand(200, device=torch_device)
    assert copier("!FAST").prepare(x, x.clone(), 200).parameters["FAST"] == 1


def test_it_raises_or_warns_as_pytorch_does_where_none_repeats(torch_device):
    kernel, x = copier("true"), torch.rand(200, device=torch_device)
    out = torch.zeros_like(x)
    torch.use_deterministic_algorithms(True)
    with pytest.raises(RuntimeError, match="does not have a deterministic implementation"):
        kernel(x, out, 200)
    assert not out.any()
    torch.use_deterministic_algorithms(True, warn_only=True)
    with pytest.warns(varitune.TuningWarning, match="does not have a deterministic"):
        kernel(x, out, 200)
    torch.testing.assert_close(out, x)


@pytest.mark.parametrize(("place", "is_proven"), [("at[i]", False), ("i", True)])
def test_an_atomic_sum_is_passed_over_where_other_indices_could_collide(
    torch_device, place, is_proven
):
    kernel = with_shortcut(
        f"const float* x, {'const float* at' if is_proven else 'const int* at'}, float* out, int n",
        f"""if (FAST) for (int i = threadIdx.x; i < n; i += 32) atomicAdd(&out[{place}], x[i]);
            else if (threadIdx.x == 0) for (int i = 0; i < n; ++i) out[{place}] += x[i];""",
    )
    x = torch.rand(20, device=torch_device)
    call = x, x if is_proven else torch.randperm(20, device=torch_device).int(), x.clone(), 20
    assert kernel.prepare(*call).parameters["FAST"] == 1
    torch.use_deterministic_algorithms(True)
    assert kernel.prepare(*call).parameters["FAST"] == is_proven


def test_an_atomic_sum_of_too_few_blocks_proves_nothing(torch_device):
    total = varitune.autotune(
        code="""__global__ void k(const float* x, float* sum, int n) {
          atomicAdd(sum, x[blockIdx.x]);
        }""",
        inouts=["sum"],
        block=[1],
        grid=["n"],
    )
    torch.use_deterministic_algorithms(True)
    with pytest.raises(RuntimeError, match="does not have a deterministic implementation"):
        total(torch.rand(2, device=torch_device), torch.zeros(1, device=torch_device), 2)


def test_a_sum_whose_terms_meet_only_on_other_values_is_seen(torch_device):
    histogram = varitune.autotune(
        code="""__global__ void k(const float* at, const float* weight, float* bins, int n) {
          const int i = blockIdx.x * 256 + threadIdx.x;
          if (i < n && at[i] > -1 && at[i] < n) atomicAdd(&bins[int(at[i])], weight[i]);
        }""",
        inouts=["bins"],
        block=[256],
        grid=["ceil_div(n, 256)"],
        automatic=False,
    )
    at = torch.randperm(1024, device=torch_device).float()
    torch.use_deterministic_algorithms(True)
    with pytest.raises(RuntimeError, match="does not have a deterministic implementation"):
        histogram(at, torch.rand_like(at), torch.zeros_like(at), 1024)


def test_a_sum_whose_terms_an_integer_may_bring_together_is_refused(torch_device):
    segments = varitune.autotune(
        code="""__global__ void k(const float* x, float* sums, int n, int length) {
          const int i = blockIdx.x * 256 + threadIdx.x;
          if (i < n) atomicAdd(&sums[i / length], x[i]);
        }""",
        inouts=["sums"],
        block=[256],
        grid=["ceil_div(n, 256)"],
        automatic=False,
    )
    x = torch.rand(2048, device=torch_device)
    torch.use_deterministic_algorithms(True)
    with pytest.raises(RuntimeError, match="does not have a deterministic implementation"):
        segments(x, torch.zeros_like(x), 2048, 1)


def test_a_sum_by_compare_and_swap_is_passed_over(torch_device):
    kernel = with_shortcut(
        "const float* x, const int* at, float* out, int n",
        """if (FAST) for (int i = threadIdx.x; i < n; i += 32) {
             int *sum = (int*)&out[at[i]], seen = *sum, old;
             do seen = atomicCAS(sum, old = seen, __float_as_int(x[i] + __int_as_float(seen)));
             while (seen != old);
           } else if (threadIdx.x == 0) for (int i = 0; i < n; ++i) out[at[i]] += x[i];""",
    )
    x = torch.rand(20, device=torch_device)
    call = x, torch.randperm(20, device=torch_device).int(), x.clone(), 20
    assert kernel.prepare(*call).parameters["FAST"] == 1
    torch.use_deterministic_algorithms(True)
    assert kernel.prepare(*call).parameters["FAST"] == 0
