"""A call gets a variant only where that was checked."""

import numpy as np
import pytest
import varitune
from kernels import with_shortcut

pytestmark = pytest.mark.filterwarnings("ignore:.*no stored winner suits")


def test_a_larger_size_is_checked_on_the_call_s_own_data(arrays):
    kernel = with_shortcut(
        "const float* x, float* out, int n",
        "for (int i = threadIdx.x; i < (FAST ? min(n, 500) : n); i += 32) out[i] = 2 * x[i];",
    )

    def runs_at(size):
        x, out = arrays.random(size), arrays.zeros(size)
        for _ in range(2):
            out *= 0
            kernel(x, out, size)
            assert np.array_equal(arrays.host(out), 2 * arrays.host(x))
        return kernel.prepare(x, out, size).parameters["FAST"]

    assert runs_at(100) == 1
    tuned = kernel.results
    assert runs_at(500) == 1
    with pytest.warns(varitune.TuningWarning, match="differs from the baseline"):
        assert runs_at(501) == 0
    assert kernel.results is tuned


def test_a_variant_that_would_fault_at_a_larger_size_harms_nothing(arrays):
    kernel = with_shortcut(
        "const float* x, float* out, int n",
        """for (int i = threadIdx.x; i < n; i += 32)
             out[FAST && i >= 500 ? i * 1000000 : i] = 2 * x[i];""",
    )
    kernel(arrays.random(100), arrays.zeros(100), 100)
    assert kernel.results[0].best.parameters["FAST"] == 1
    x, out = arrays.random(600), arrays.zeros(600)
    with pytest.warns(varitune.TuningWarning, match="leaves its buffers"):
        kernel(x, out, 600)
    kernel(x, out, 600)
    assert np.array_equal(arrays.host(out), 2 * arrays.host(x))


def first_of_table(index, **keys):
    return varitune.autotune(
        code="""__global__ void take(float* table, float* out, int n) {
          for (int i = threadIdx.x; i < n; i += BLOCK) out[i] = table[INDEX];
        }""".replace("INDEX", index),
        parameters={"BLOCK": [32]},
        block=["BLOCK"],
        grid=[1],
        **keys,
    )


def test_a_size_that_overruns_a_table_is_refused_where_no_search_may_run(arrays):
    table = arrays.random(300)
    straight = first_of_table("i", outputs=["out"], on_miss="serve")
    wrapping = first_of_table("i % 256", outputs=["out"], on_miss="serve")
    for kernel in (straight, wrapping):
        kernel(table, arrays.zeros(40), 40)
    out = arrays.zeros(5000)
    with pytest.raises(
        varitune.InputError, match="n is 5000, which is more than table_dim0 at 300"
    ):
        straight(table, out, 5000)
    assert not arrays.host(out).any()
    wrapping(table, out, 5000)
    assert np.array_equal(arrays.host(out), arrays.host(table)[np.arange(5000) % 256])
    assert wrapping.results[0].problem["n"] == 40

    quarter = first_of_table("i / 4", outputs=["out"], on_miss="serve")
    for size in (40, 1000):
        quarter(table, arrays.zeros(size), size)
    with pytest.raises(varitune.InputError, match="leaves its arrays"):
        quarter(table, out, 5000)


def test_a_graph_captures_no_overrun_of_a_table(torch_on_gpu):
    torch = torch_on_gpu
    table, out = torch.rand(300, device="cuda"), torch.zeros(5000, device="cuda")
    straight, wrapping = (first_of_table(index, outputs=["out"]) for index in ("i", "i % 256"))
    for kernel in (straight, wrapping):
        kernel(table, torch.zeros(40, device="cuda"), 40)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with pytest.raises(varitune.InputError, match="leaves its arrays"):
            straight(table, out, 5000)
        wrapping(table, out, 5000)
    assert not out.any()
    graph.replay()
    assert torch.equal(out, table[torch.arange(5000) % 256])


def test_indices_that_a_graph_has_yet_to_write_are_no_overrun(torch_on_gpu):
    torch = torch_on_gpu
    kernel = with_shortcut(
        "const float* table, const int* at, float* out, int n",
        "for (int i = threadIdx.x; i < n; i += 32) out[i] = table[at[i]];",
    )
    table, out = torch.rand(300, device="cuda"), torch.zeros(500, device="cuda")
    right = torch.randint(300, (500,), device="cuda", dtype=torch.int32)
    kernel(table, right[:40], out[:40], 40)
    at, graph = torch.full_like(right, 1 << 30), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernel(table, at.copy_(right), out, 500)
    graph.replay()
    assert torch.equal(out, table[right])


def test_ever_new_sizes_past_the_probes_lead_to_a_search():
    kernel = with_shortcut(
        "const float* x, float* out, int n",
        "for (int i = threadIdx.x; i < n; i += 32) out[i] = x[i];",
    )
    x, out = np.linspace(1, 2, 400, dtype=np.float32), np.empty(400, np.float32)
    for size in (100, *range(300, 400)):
        kernel(x[:size], out[:size], size)
    assert kernel.results[0].problem == {"n": 348}


def test_a_reference_of_one_size_does_not_make_each_size_tune():
    kernel = with_shortcut(
        "const float* x, float* out, int n",
        "for (int i = threadIdx.x; i < n; i += 32) out[i] = x[i];",
        reference=lambda inputs, problem: inputs["x"].reshape(100),
    )
    x, out = np.linspace(1, 2, 120, dtype=np.float32), np.empty(120, np.float32)
    for size in (100, 120):
        kernel(x[:size], out[:size], size)
    assert kernel.results[0].problem == {"n": 100}
    assert kernel.prepare(x, out, 120).parameters["FAST"] == 1


def test_a_size_that_is_compiled_in_is_tuned_by_itself():
    kernel = with_shortcut(
        "const float* x, float* out, int n",
        "for (int i = threadIdx.x; i < COUNT; i += 32) out[i] = x[i];",
        defines={"COUNT": "n"},
    )
    x, out = np.linspace(1, 2, 120, dtype=np.float32), np.empty(120, np.float32)
    for size in (100, 120):
        kernel(x[:size], out[:size], size)
        assert kernel.results[0].problem == {"n": size}


def test_one_array_as_input_and_output_gets_a_variant_that_allows_it(arrays):
    kernel = with_shortcut(
        "const float* x, float* out, int n",
        """for (int i = 2 * threadIdx.x; i < 2 * n; i += 64) {
             const float first = x[i];
             out[i] = x[i + 1], out[i + 1] = FAST ? x[i] : first; }""",
    )
    x, out = arrays.random(40, 2), arrays.zeros(40, 2)
    kernel(x, out, 40)
    assert kernel.results[0].best.parameters["FAST"] == 1
    for swapped in (arrays.host(out).copy(), arrays.host(x).copy()):
        kernel(x, x, 40)
        assert np.array_equal(arrays.host(x), swapped)


def test_one_row_is_not_just_repeated_for_the_check_of_several(arrays):
    kernel = with_shortcut(
        "const float* x, float* out, int rows",
        "out[blockIdx.x * 32 + threadIdx.x] = x[(FAST ? 0 : blockIdx.x * 32) + threadIdx.x];",
        grid=["rows"],
        shapes={"x": ["rows", 32], "out": ["rows", 32]},
        reference=lambda inputs, problem: inputs["x"],
    )
    for rows in (1, 2):
        x, out = arrays.random(rows, 32), arrays.zeros(rows, 32)
        kernel(x, out, rows)
        assert np.array_equal(arrays.host(out), arrays.host(x))


def test_indices_that_are_distinct_stay_so_at_larger_sizes():
    longest = 0

    def reference(inputs, problem):
        nonlocal longest
        if len(set(inputs["to"])) == len(inputs["to"]):
            longest = max(longest, len(inputs["to"]))
        inputs["out"][inputs["to"]] = inputs["x"]
        return inputs["out"]

    kernel = with_shortcut(
        "const float* x, const int* to, float* out, int n",
        "for (int i = threadIdx.x; i < n; i += 32) out[to[i]] = x[i];",
        reference=reference,
    )
    to = np.random.default_rng(0).permutation(1000)[:20].astype(np.int32)
    kernel(np.arange(20, dtype=np.float32), to, np.zeros(1000, np.float32), 20)
    assert longest >= 40


def test_checks_at_other_sizes_cut_a_large_table():
    whole = []

    def reference(inputs, problem):
        if len(inputs["pool"]) > 10000:
            whole.append(inputs["pool"].shape)
        return inputs["pool"][inputs["at"], 0]

    kernel = with_shortcut(
        "const float* pool, const int* at, float* out, int count, int width",
        "for (int i = threadIdx.x; i < count; i += 32) out[i] = pool[at[i] * width];",
        reference=reference,
    )
    random = np.random.default_rng(0)
    pool = random.random((30000, 64), np.float32)
    for count in (100, 99):
        at, out = random.permutation(30000)[:count].astype(np.int32), np.zeros(count, np.float32)
        assert kernel.prepare(pool, at, out, count, 64).parameters["FAST"] == 1
    assert all(shape == pool.shape or shape[0] > len(pool) for shape in whole), whole
    assert len(whole) <= 5


def test_a_first_call_on_zeros_is_checked_on_other_values(arrays):
    def reference(inputs, problem):
        shapes.append(tuple(inputs["x"].shape))
        return 2 * inputs["x"]

    shapes = []
    kernel = with_shortcut(
        "const float* x, float* out, int n",
        "for (int i = threadIdx.x; i < n; i += 32) out[i] = (FAST ? 3 : 2) * x[i];",
        reference=reference,
    )
    assert kernel.prepare(arrays.zeros(4, 25), arrays.zeros(4, 25), 100).parameters["FAST"] == 0
    assert shapes[0] == (4, 25)


def test_a_seed_is_data_and_no_size():
    kernel = with_shortcut("int* out, long seed", "out[threadIdx.x] = seed % 1000 + threadIdx.x;")
    out, tunings = np.zeros(32, np.int32), []
    for seed in (2**40 + 1, 2**50 + 7, 3):
        kernel(out, seed)
        assert np.array_equal(out, seed % 1000 + np.arange(32))
        tunings.append(kernel.results)
    assert tunings[0] is tunings[-1]


def test_an_index_of_the_reference_s_own_does_not_end_the_context(torch_on_gpu):
    torch = torch_on_gpu
    last = torch.tensor([99], device="cuda")
    kernel = with_shortcut(
        "const float* x, float* out, int n",
        "for (int i = threadIdx.x; i < n; i += 32) out[i] = x[i] - x[n - 1];",
        reference=lambda inputs, problem: inputs["x"] - inputs["x"][last],
    )
    x, out = torch.rand(100, device="cuda"), torch.empty(100, device="cuda")
    kernel(x, out, 100)
    assert torch.equal(out, x - x[-1])
