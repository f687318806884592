import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import varitune
from conftest import environment
from kernels import FAULTY, SCALE, autotuned_scale, count_trials, double, scale_space
from varitune._identity import identity


def test_it_tunes_once_and_again_only_for_another_reference(arrays):
    x, out = arrays.random(1000), arrays.zeros(1000)
    first = autotuned_scale()
    first(x, out, 1000)
    assert np.array_equal(arrays.host(out), 2 * arrays.host(x))
    assert first.results[0].best.validated and count_trials() == 2
    assert "Unvalidated" not in repr(first.results)

    second = autotuned_scale()
    second(x + 1, out, 1000)
    assert second.results is None and count_trials() == 2

    out = arrays.zeros(1000)
    with pytest.raises(varitune.Error, match="no variant works(?s:.*)'out'"):
        autotuned_scale(reference=lambda inputs, problem: {"out": 3 * inputs["x"]})(x, out, 1000)
    assert not arrays.host(out).any()


def test_a_wrong_size_never_reaches_the_caller_s_memory():
    scale = autotuned_scale()
    x, memory = np.linspace(1, 2, 100, dtype=np.float32), np.zeros(200, np.float32)
    scale(x, np.empty_like(x), 100)
    with pytest.raises(varitune.InputError, match=r"'out' has the size \[50\]"):
        scale(x, memory[:50], 100)
    with pytest.raises(varitune.Error, match="no variant works"):
        scale(x, memory[:100], 200)
    with pytest.raises(varitune.InputError, match="'out' has the dtype float64"):
        scale(x, np.zeros(100), 100)
    assert not memory.any()


def test_an_output_that_the_reference_reads_is_updated_in_place_just_once():
    code = """template <typename T, int BLOCK>
      __global__ void axpy(T lambda, const T* x, T* y, int n) {
        const int i = blockIdx.x * BLOCK + threadIdx.x;
        if (i < n) y[i] += lambda * x[i];
      }"""
    axpy = varitune.autotune(
        code=code,
        outputs=["y"],
        parameters={"BLOCK": [32]},
        block=["BLOCK"],
        grid=["ceil_div(n, BLOCK)"],
        reference=lambda inputs, problem: {"y": inputs["y"] + inputs["lambda"] * inputs["x"]},
    )
    for dtype in (np.float32, np.int16):
        x, y = np.arange(70, dtype=dtype), np.ones(70, dtype)
        axpy(2, x, y, 70)
        axpy(np.float32(3), x, y, 70)
        assert np.array_equal(y, 1 + 5 * x)
    assert count_trials() == 2


def test_shapes_name_extents_for_the_grid():
    code = """__global__ void sums(const int* x, int* out, int columns) {
      out[blockIdx.x] = 0;
      for (int c = 0; c < columns; ++c) out[blockIdx.x] += x[blockIdx.x * columns + c];
    }"""
    sums = varitune.autotune(
        code=code,
        outputs=["out"],
        shapes={"x": ["rows", "columns"]},
        block=[1],
        grid=["rows"],
        reference=lambda inputs, problem: inputs["x"].sum(-1),
    )
    x, out = np.arange(60, dtype=np.int32).reshape(3, 4, 5), np.zeros((3, 4), np.int32)
    sums(x, out, 5)
    assert np.array_equal(out, x.sum(-1))
    assert sums.results[0].problem == {"columns": 5, "rows": 12}


def test_a_whole_space_is_tuned_too_and_a_wrong_variant_loses():
    scale = varitune.autotune(scale_space(FAULTY, BLOCK=[32], MODE=[1, 0]), reference=double)
    x = np.linspace(1, 2, 50, dtype=np.float32)
    assert scale.prepare(x, np.empty_like(x), 50).parameters["MODE"] == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"outputs": ["output"]}, "no pointer named 'output'"),
        ({"outputs": []}, "`outputs` has to name"),
        ({"entry": "scal"}, "the source's kernels are: scale"),
        ({"parameters": {"BLOCK": object()}}, "cannot hold a object"),
    ],
)
def test_a_mistake_in_the_description_is_named(changes, message):
    with pytest.raises(varitune.InputError, match=message):
        autotuned_scale(**changes)


def test_processes_that_start_together_tune_once():
    script = """if True:
        import kernels, numpy as np
        x, out = np.random.rand(500).astype("float32"), np.zeros(500, "float32")
        scale = kernels.autotuned_scale()
        scale(x, out, 500)
        assert (out == 2 * x).all()
        print(scale.results is not None)
    """
    children = [
        subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, env=environment())
        for _ in range(3)
    ]
    assert sorted(child.communicate()[0] for child in children) == [
        b"False\n",
        b"False\n",
        b"True\n",
    ]
    assert count_trials() == 2


def test_a_reference_is_known_by_its_code_and_the_values_that_it_reads():
    def scaling(factor, weights):
        return lambda inputs, problem: factor * weights * inputs["x"]

    assert identity(scaling(2, np.ones(3))) == identity(scaling(2, np.zeros(3)))
    assert identity(scaling(2, None)) != identity(scaling(3, None))
    assert identity(lambda i, p: np.sin(i)) != identity(lambda i, p: np.cos(i))
    assert identity(lambda i, p: np.sin(i)) == identity(lambda i, p: np.sin(i))


def test_a_new_size_nearby_is_served_without_tuning(arrays):
    scale = autotuned_scale()
    for size, trials in [(1000, 2), (1001, 2), (333, 2), (5000, 2), (20_000, 4), (19_999, 4)]:
        x, out = arrays.random(size), arrays.zeros(size)
        scale(x, out, size)
        assert np.array_equal(arrays.host(out), 2 * arrays.host(x))
        assert count_trials() == trials


def test_a_reference_is_known_by_values_wherever_it_keeps_them(tmp_path, monkeypatch):
    class Scaler:
        def __init__(self, factor):
            self.factor = factor

        def reference(self, inputs, problem):
            return self.factor * inputs["x"]

    def forms(factor):
        (tmp_path / f"helper{factor}.py").write_text(f"def scale(x): return {factor} * x")
        monkeypatch.syspath_prepend(tmp_path)
        helper = __import__(f"helper{factor}")
        helper.__name__ = "helper2"
        held = [{"factor": factor}, np.float32(factor), SimpleNamespace(factor=factor)]
        return [
            *(lambda i, p, each=each: each for each in [*held, helper.scale]),
            lambda i, p, *, by=factor: by,
            lambda i, p: helper.scale(i),
            Scaler(factor).reference,
        ]

    for two, two_again, three in zip(forms(2), forms(2), forms(3), strict=True):
        assert identity(two) == identity(two_again) != identity(three)


def test_an_array_whose_size_follows_from_nothing_is_checked_at_each_size():
    def first_n(inputs, problem):
        out, n = inputs["out"], inputs["n"]
        out[:n] = 2 * inputs["x"][:n]
        return out

    scale = autotuned_scale(reference=first_n)
    x, memory = np.linspace(1, 2, 100, dtype=np.float32), np.zeros(400, np.float32)
    scale(x, memory[:100], 50)
    with pytest.raises(varitune.Error, match="no variant works"):
        scale(x, memory[:100], 300)
    assert not memory[100:].any()


def test_a_mended_file_is_what_runs_and_is_found_by_name():
    Path("scale.cu").write_text(SCALE.replace("2 * x", "3 * x"))
    keys = {"outputs": ["out"], "parameters": {"BLOCK": [32]}, "reference": double}
    scale = varitune.autotune(source="scale.cu", block=["BLOCK"], grid=["n"], **keys)
    x, out = np.linspace(1, 2, 50, dtype=np.float32), np.zeros((2, 50), np.float32)
    with pytest.raises(varitune.Error, match="no variant works"):
        scale(x, out[0], 50)
    Path("scale.cu").write_text(SCALE)
    scale(x, out[0], 50)
    varitune.Kernel("scale")(x, out[1], 50)
    assert (out == 2 * x).all()


def test_a_changed_check_tunes_again():
    x = np.linspace(1, 2, 50, dtype=np.float32)
    space = scale_space(FAULTY, BLOCK=[32], MODE=[1])
    varitune.autotune(space | {"reference": "none"})(x, np.empty_like(x), 50)
    with pytest.raises(varitune.Error, match="no variant works"):
        varitune.autotune(space | {"reference": {"parameters": {"MODE": 0}}})(x, x.copy(), 50)

    Path("right.cu").write_text(SCALE.replace("BLOCK", "1"))
    reference = {"source": "right.cu", "entry": "scale", "block": [1], "grid": ["n"]}
    autotuned_scale(reference=reference)(x, np.empty_like(x), 50)
    Path("right.cu").write_text(SCALE.replace("BLOCK", "1").replace("2 * x", "3 * x"))
    with pytest.raises(varitune.Error, match="no variant works"):
        autotuned_scale(reference=reference)(x, np.empty_like(x), 50)


def test_a_warm_up_on_zeros_does_not_blind_the_reference():
    scale = autotuned_scale(code=FAULTY, parameters={"BLOCK": [32], "MODE": [1]})
    with pytest.raises(varitune.Error, match="no variant works"):
        scale(np.zeros(50, np.float32), np.empty(50, np.float32), 50)


def test_a_reference_may_call_a_kernel_of_the_same_name():
    plain = autotuned_scale()

    def by_plain(inputs, problem):
        out = np.empty_like(inputs["x"])
        plain(inputs["x"], out, out.size)
        return out

    x, out = np.linspace(1, 2, 50, dtype=np.float32), np.zeros(50, np.float32)
    autotuned_scale(reference=by_plain)(x, out, 50)
    assert np.array_equal(out, 2 * x)


def test_a_kernel_without_parameters_gets_rewrites_and_stays_right_elsewhere(arrays):
    kernel = varitune.autotune(
        code="""
          __global__ void window(const float* x, float* out, int n, int terms, float scale) {
            const int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i >= n) return;
            out[i] = 0;
            for (int term = 0; term < terms; ++term) out[i] += scale * x[(i + term) % n];
          }""",
        outputs=["out"],
        block=[128],
        grid=["ceil_div(n, 128)"],
        budget=8,
    )
    for n, terms, scale in [(4096, 16, 2.0), (4096, 16, 3.0), (4096, 5, 2.0), (4001, 16, 2.0)] * 2:
        values = np.arange(n) % 7
        out = arrays.zeros(n)
        kernel(arrays(values), out, n, terms, scale)
        wanted = scale * sum(np.roll(values, -term) for term in range(terms))
        assert np.array_equal(arrays.host(out), wanted)
    assert any("auto.constants" in path.read_text() for path in Path().rglob("*.trials.jsonl"))
