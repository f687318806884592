import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import varitune
from kernels import FAULTY, autotuned_scale, count_trials, double, scale_space
from varitune._identity import identity


def test_it_tunes_once_and_again_only_for_another_reference(arrays):
    x, out = arrays.random(1000), arrays.zeros(1000)
    first = autotuned_scale()
    first(x, out, 1000)
    assert np.array_equal(arrays.host(out), 2 * arrays.host(x))
    assert first.results[0].best.validated and count_trials() == 2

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
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])
    }
    children = [
        subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, env=environment)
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
