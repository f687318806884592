"""Seeds, counters and numbers that happen to be equal are no reason to search again."""

import numpy as np
import pytest
import varitune

pytestmark = pytest.mark.filterwarnings("ignore:.*baseline is used")


def by_rows(parameters, body, **keys):
    return varitune.autotune(
        code=f"""__global__ void k({parameters}) {{
          const int row = blockIdx.x;
          for (int i = threadIdx.x; i < width; i += BLOCK) {body};
        }}""",
        parameters={"BLOCK": [32, 64]},
        **{"block": ["BLOCK"], "grid": ["rows"]} | keys,
    )


@pytest.mark.parametrize("name", ["seed", "key"])
def test_each_call_has_its_own_seed_at_any_size(arrays, name):
    kernel = by_rows(
        f"const float* x, float* out, int rows, int width, unsigned long long {name}",
        f"out[row * width + i] = x[row * width + i] + {name} % 5",
        returns={"out": "x"},
    )
    kernel(arrays.random(9, 20), 9, 20, 42 if name == "seed" else 123456789)
    tuned = kernel.results
    for rows, seed in [(9, 2**40 + 1), (10, 2**64 - 2), (8, 9), (7, 987654323)]:
        x = arrays.random(rows, 20)
        assert np.array_equal(arrays.host(kernel(x, rows, 20, seed)), arrays.host(x) + seed % 5)
    assert kernel.results is tuned


def test_a_counter_may_pass_the_extents(arrays):
    append = by_rows(
        "const float* x, float* cache, int width, int at",
        "cache[at * width + i] = x[i]",
        inouts=["cache"],
        grid=[1],
    )
    x, cache = arrays.random(2, 4), arrays.zeros(20, 2, 4)
    append(x, cache, 8, 0)
    tuned = append.results
    for at in range(1, 20):
        append(x, cache, 8, at)
    assert append.results is tuned
    assert (arrays.host(cache) == arrays.host(x)).all()


def test_a_table_may_pass_the_sizes(arrays):
    embed = by_rows(
        "const float* table, const int* ids, float* out, int rows, int width",
        "out[row * width + i] = table[ids[row] * width + i]",
        returns={"out": (["rows", "width"], "float32")},
    )
    searches = []
    for words in (10, 12, 16, 40):
        table, ids = arrays.random(words, 16), np.arange(12) * 7 % words
        out = embed(table, arrays(ids, np.int32), 12, 16)
        assert np.array_equal(arrays.host(out), arrays.host(table)[ids])
        searches.append(embed.results)
    assert all(each is searches[0] for each in searches)


@pytest.mark.parametrize("first", [(1, 20), (2, 10)])
def test_a_batch_of_one_is_like_any_other(arrays, first):
    double = by_rows(
        "const float* x, float* out, int rows, int width",
        "out[row * width + i] = 2 * x[row * width + i]",
        returns={"out": "x"},
    )
    double(arrays.random(*first, 16), 20, 16)
    tuned = double.results
    for batch, tokens in [(1, 16), (2, 16), (4, 5), (1, 30)]:
        x = arrays.random(batch, tokens, 16)
        assert np.array_equal(arrays.host(double(x, batch * tokens, 16)), 2 * arrays.host(x))
    assert double.results is tuned


def add_views():
    return by_rows(
        "const float* x, const float* y, float* out, int rows, int width, int x_stride, int ldy",
        "out[row * width + i] = x[row * x_stride + i] + y[row * ldy + i]",
        returns={"out": (["rows", "width"], "float32")},
    )


def test_a_view_of_one_row_is_still_a_view(arrays):
    add = add_views()
    whole = arrays.random(20, 48)
    add.warm_up(whole[:, :16], whole[:, 16:32], 20, 16, 48, 48, rows=(1, 20))
    tuned = add.results
    for rows in (1, 16):
        x, y = whole[:rows, :16], whole[:rows, 16:32]
        assert np.array_equal(arrays.host(add(x, y, rows, 16, 48, 48)), arrays.host(x + y))
    assert add.results is tuned


def test_an_array_does_not_take_the_stride_of_another():
    x = np.ones((5, 48), np.float32)[:, :16]
    with pytest.raises(varitune.InputError, match="'y' is not contiguous.* stride of 48"):
        add_views()(x, x, 5, 16, 48, 32)


def test_a_call_of_a_new_kind_gets_the_baseline_in_a_graph(torch_on_gpu):
    torch = torch_on_gpu
    add = by_rows(
        "const float* x, const float* bias, float* out, int rows, int width",
        "out[row * width + i] = x[row * width + i] + (bias ? bias[i] : 0)",
        returns={"out": "x"},
    )
    x, bias = torch.rand(9, 20, device="cuda"), torch.rand(20, device="cuda")
    add(x, None, 9, 20)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        out = add(x, bias, 9, 20)
    graph.replay()
    assert torch.equal(out, x + bias)


def test_rows_may_change_where_a_kernel_takes_the_count_of_elements(arrays):
    add = varitune.autotune(
        code="""__global__ void k(const float* x, const float* bias, float* out, int n, int width) {
          const int i = blockIdx.x * BLOCK + threadIdx.x;
          if (i < n) out[i] = x[i] + bias[i % width];
        }""",
        returns={"out": "x"},
        parameters={"BLOCK": [32, 64]},
        block=["BLOCK"],
        grid=["ceil_div(n, BLOCK)"],
    )
    searches, bias = [], arrays.random(12)
    for rows in (20, 21, 19):
        x = arrays.random(rows, 12)
        assert np.array_equal(arrays.host(add(x, bias, rows * 12, 12)), arrays.host(x + bias))
        searches.append(add.results)
    assert all(each is searches[0] for each in searches)
