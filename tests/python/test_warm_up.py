"""After `warm_up`, no call in its range searches, compiles or is checked live."""

import numpy as np
import pytest
import varitune
from kernels import SCALE, autotuned_scale, count_trials, double, scale_space, with_shortcut

pytestmark = pytest.mark.filterwarnings("error::varitune.TuningWarning")


def doubles(kernel, size):
    x, out = np.linspace(1, 2, size, dtype=np.float32), np.empty(size, np.float32)
    kernel(x, out, size)
    return np.array_equal(out, 2 * x)


def forbid_compiles(monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", "false")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "no binaries"))


def test_calls_in_the_range_neither_search_nor_compile(monkeypatch, tmp_path):
    kernel = autotuned_scale()
    assert doubles(kernel, 64)
    kernel.warm_up(n=(10, 2000))
    assert kernel.results[0].problem == {"n": 2000}
    trials = count_trials()
    with monkeypatch.context() as patch:
        forbid_compiles(patch, tmp_path)
        assert all(doubles(kernel, size) for size in (*range(10, 2000, 19), 2000))
        with pytest.raises(varitune.Error):
            doubles(varitune.Kernel("scale"), 64)
    assert count_trials() == trials

    later = autotuned_scale()
    later.warm_up(np.ones(99, np.float32), np.ones(99, np.float32), 99, n=(10, 2000))
    assert later.results is None


def test_the_search_gives_the_reference_the_caller_s_kind_of_array(torch_device):
    import torch

    kernel = autotuned_scale(
        code=SCALE.replace("out[i] =", "out[i] +="),
        parameters={"BLOCK": [32]},
        reference=lambda inputs, problem: inputs["out"].add_(inputs["x"], alpha=2),
    )
    x = torch.rand(600, device=torch_device)
    kernel.warm_up(x[:20], x[20:40].clone(), 20, n=(500, 600))
    assert kernel.results[0].problem == {"n": 600}
    out = x.clone()
    kernel(x, out, 600)
    assert torch.equal(out, 3 * x)


def test_an_output_that_the_baseline_adds_to_is_warmed_up_too():
    adds = SCALE.replace("out[i] =", "out[i] +=")
    kernel = autotuned_scale(code=adds, parameters={"BLOCK": [32]}, reference=None)
    x = np.ones(600, np.float32)
    kernel.warm_up(x[:20], x[:20].copy(), 20, n=(500, 600))
    assert kernel.results[0].problem == {"n": 600}
    out = x.copy()
    kernel(x, out, 600)
    assert (out == 3).all()


def test_a_whole_space_needs_no_call():
    kernel = varitune.autotune(scale_space(BLOCK=[32]), reference=double)
    kernel.warm_up(n=(200, 300), device="host")
    tuned = kernel.results
    assert tuned[0].problem == {"n": 300}
    assert doubles(kernel, 250) and kernel.results is tuned


def test_indices_are_never_made_up_and_nothing_is_checked_live():
    kernel = with_shortcut(
        "const float* table, const int* rows, float* out, int n",
        "for (int i = threadIdx.x; i < (FAST ? min(n, 500) : n); i += 32) out[i] = table[rows[i]];",
    )
    table = np.linspace(1, 2, 700, dtype=np.float32)

    def variant_at(size):
        rows, out = np.arange(size, dtype=np.int32) * 7 % 350, np.zeros(size, np.float32)
        kernel(table, rows, out, size)
        assert np.array_equal(out, table[rows])
        return kernel.prepare(table, rows, out, size).parameters["FAST"]

    assert variant_at(100) == 1
    tuned = kernel.results
    with pytest.warns(varitune.TuningWarning, match="cannot make up arrays of whole numbers"):
        kernel.warm_up(n=(1, 2000))
    # At 700, the size equals the table's, and at 501 a live check would warn.
    assert [variant_at(size) for size in (1, 30, 150, 501, 700, 2000)] == [1, 1, 1, 0, 0, 0]
    assert kernel.results is tuned

    rows = np.arange(2000, dtype=np.int32) % 700
    kernel.warm_up(table, rows, np.zeros(2000, np.float32), 2000, n=(1, 2000))
    assert kernel.results[0].problem["n"] == 2000


def test_tables_and_counters_are_no_reason_to_search():
    kernel = varitune.autotune(
        code="""__global__ void shift(const float* table, float* out, int n, int step) {
          for (int i = threadIdx.x; i < n; i += BLOCK) out[i] = table[i] + step;
        }""",
        outputs=["out"],
        parameters={"BLOCK": [32]},
        block=["BLOCK"],
        grid=[1],
    )
    table, out = np.linspace(1, 2, 90000, dtype=np.float32), np.empty(40, np.float32)
    kernel(table[:500], out, 40, 1000)
    tuned = kernel.results
    for step in range(3000, 3060):
        kernel(table[:500], out, 40, step)
    for size in range(80000, 80060):
        kernel(table[:size], out, 40, 7)
    assert np.array_equal(out, table[:40] + 7) and kernel.results is tuned


def test_mistakes_are_named():
    with pytest.raises(varitune.InputError, match="Call the kernel once before"):
        autotuned_scale().warm_up(n=(1, 9))
    kernel = varitune.Kernel(scale_space() | {"defines": {"COUNT": "n"}, "kernel": COUNTED})
    for sizes, message in [
        ({"rows": (1, 9)}, "'rows' is no size. The kernel has n"),
        ({"n": (9, 1)}, "has to rise"),
        ({"n": (1, 2, 3)}, "a pair"),
        ({"n": 1.5}, "a whole number"),
        ({"n": (1, 9)}, "'n' is compiled in"),
    ]:
        with pytest.raises(varitune.InputError, match=message):
            kernel.warm_up(device="host", **sizes)


COUNTED = {"code": SCALE.replace("i < n", "i < COUNT"), "entry": "scale"}


def test_an_example_whose_sizes_were_taken_for_each_other_is_named_as_the_cause():
    kernel = varitune.autotune(
        code="""__global__ void k(const float* w, float* out, int cols, int rows) {
          for (int c = threadIdx.x; c < cols; c += 32) out[blockIdx.x * cols + c] = w[c];
        }""",
        outputs=["out"],
        block=[32],
        grid=["rows"],
        automatic=False,
    )
    w = np.ones(64, np.float32)
    with pytest.raises(varitune.InputError, match="'cols' and 'rows' are both 64"):
        kernel.warm_up(w, np.empty((64, 64), np.float32), 64, 64, rows=(1, 64))
    kernel.warm_up(w, np.empty((9, 64), np.float32), 64, 9, rows=(1, 64))
