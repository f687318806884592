"""What is tuned stays tuned: for other uses, other folders and other processes."""

import copy
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import varitune
from conftest import environment
from kernels import SCALE, autotuned_scale, double, scale_space

ONE_VARIANT = {"parameters": {"BLOCK": [32]}}
FROM_KEYS = {"outputs": ["out"], "block": ["BLOCK"], "grid": ["ceil_div(n, BLOCK)"], **ONE_VARIANT}


def tunes(kernel, factor=2, size=50):
    x, out = np.linspace(-1, 2, size, dtype=np.float32), np.zeros(size, np.float32)
    earlier = kernel.results
    kernel(x, out, size)
    assert np.array_equal(out, factor * x)
    return kernel.results is not earlier


def test_each_use_of_a_name_keeps_its_winner_and_the_last_has_the_name():
    def use(factor):
        return varitune.autotune(code=SCALE.replace("2 * x", f"{factor} * x"), **FROM_KEYS)

    assert tunes(use(2), 2) and tunes(use(3), 3)
    assert not tunes(use(2), 2) and not tunes(use(3), 3)
    tunes(varitune.Kernel("scale"), 3)
    assert tunes(use(2), 2, size=5000)
    assert not tunes(use(2), 2) and not tunes(use(3), 3)


def test_a_space_file_s_winners_stay_where_the_command_finds_them():
    Path("scale.json").write_text(json.dumps(scale_space(BLOCK=[64]) | {"reference": "none"}))
    varitune.tune("scale.json", device="host", problem={"n": 50})
    before = Path("cache/host/scale.json").read_bytes()
    keys = {"code": SCALE.replace("2 * x", "3 * x"), **FROM_KEYS}
    assert tunes(varitune.autotune(**keys), 3) and not tunes(varitune.autotune(**keys), 3)
    assert Path("cache/host/scale.json").read_bytes() == before


@pytest.mark.filterwarnings("error:.*no longer the winner")
def test_a_mistake_costs_no_winner():
    assert tunes(autotuned_scale(**ONE_VARIANT))
    x = np.linspace(1, 2, 50, dtype=np.float32)
    with pytest.raises(varitune.Error, match="no variant works"):
        autotuned_scale(**ONE_VARIANT)(x, x.copy(), 40)
    with pytest.raises(varitune.Error, match="no variant works"):
        tunes(autotuned_scale(reference=lambda inputs, problem: inputs["x"], **ONE_VARIANT))
    assert not tunes(autotuned_scale(**ONE_VARIANT))
    assert varitune.lookup("scale", device="host", problem={"n": 50}).match == "exact"


@pytest.mark.filterwarnings("error:.*no longer the winner")
def test_a_size_past_the_arrays_costs_no_winner_of_the_same_use():
    def first_n(inputs, problem):
        return np.where(np.arange(inputs["x"].size) < inputs["n"], 2 * inputs["x"], inputs["out"])

    def call(n):
        kernel, x = autotuned_scale(reference=first_n), np.arange(100, dtype=np.float32)
        kernel(x, x.copy(), n)
        return kernel.results

    assert call(50)
    for _ in range(2):
        with pytest.raises(varitune.Error, match="no variant works"):
            call(3000)
    assert not call(50)


def test_relative_paths_stay_where_the_kernel_was_made(tmp_path, monkeypatch):
    Path("elsewhere").mkdir()
    Path("scale.cu").write_text(SCALE)
    Path("elsewhere/scale.cu").write_text(SCALE.replace("2 * x", "3 * x"))
    kernel = varitune.autotune(source="scale.cu", cache_dir="kept", **FROM_KEYS)
    monkeypatch.chdir("elsewhere")
    assert tunes(kernel) and not tunes(pickle.loads(pickle.dumps(kernel)))
    assert (tmp_path / "kept").is_dir()


def test_shipped_winners_serve_a_package_that_has_moved():
    def packaged(folder, *writable):
        here = Path(folder).absolute()
        caches = [here / "winners", *writable]
        return varitune.autotune(source=here / "scale.cu", cache_dir=caches, **FROM_KEYS)

    Path("checkout").mkdir()
    Path("checkout/scale.cu").write_text(SCALE)
    assert tunes(packaged("checkout"))
    shutil.move("checkout", "installed")
    shipped = {file: file.read_bytes() for file in Path("installed").rglob("*.json*")}
    assert not tunes(packaged("installed", "own"))
    assert tunes(packaged("installed", "own"), size=5000)
    again = packaged("installed", "own")
    assert not tunes(again) and not tunes(again, size=5000)
    assert shipped == {file: file.read_bytes() for file in Path("installed").rglob("*.json*")}


def test_a_cache_that_cannot_be_written_does_not_stop_a_call():
    Path("cache").mkdir(mode=0o555)
    script = """if True:
        import kernels, test_stored
        kernel = kernels.autotuned_scale(parameters={"BLOCK": [32]})
        assert test_stored.tunes(kernel) and not test_stored.tunes(kernel, size=51)
    """
    without_override = ["setpriv", "--bounding-set", "-dac_override", "--inh-caps", "-dac_override"]
    command = [*(without_override if os.geteuid() == 0 else []), sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, env=environment())
    assert done.returncode == 0 and "cannot be written" in done.stderr, done.stderr


@pytest.mark.parametrize("reference", [double, lambda inputs, problem: 2 * inputs["x"]])
def test_a_pickled_kernel_has_its_winners_and_its_symbols(reference):
    code = "__constant__ float by[1];" + SCALE.replace("2 * x", "by[0] * x")
    kernel = autotuned_scale(code=code, reference=reference, **ONE_VARIANT)
    kernel.set_symbol("by", np.float32([2]))
    assert tunes(kernel)
    copy = pickle.loads(pickle.dumps(kernel))
    assert not tunes(copy)
    x = np.ones(50, np.float32)
    assert copy.prepare(x, x.copy(), 50).match == "exact"


def test_a_reference_s_helpers_count_alike_once_its_package_is_installed():
    def searches(folder):
        script = f"import sys; sys.path.insert(0, '{folder}'); import ops; print(ops.searched)"
        return subprocess.check_output([sys.executable, "-c", script], env=environment()).strip()

    package = Path("checkout/ops")
    package.mkdir(parents=True)
    (package / "maths.py").write_text("def twice(x): return 2 * x")
    (package / "__init__.py").write_text("""if True:
        import kernels, numpy
        from .maths import twice
        kernel = kernels.autotuned_scale(reference=lambda a, p: twice(a["x"]))
        kernel(*numpy.random.rand(2, 9).astype("f"), 9)
        searched = kernel.results is not None
    """)
    assert searches("checkout") == b"True"
    Path("checkout").rename("site-packages")
    assert searches("site-packages") == b"False"


def test_a_deep_copy_has_symbols_of_its_own_and_a_pickle_does_without_a_lambda():
    kernel = autotuned_scale(
        code="__constant__ float by;" + SCALE.replace("2 * x", "by * x"),
        reference=None,
        backward=lambda arguments, gradients: {},
    )
    twin = copy.deepcopy(kernel)
    kernel.set_symbol("by", np.float32(2))
    twin.set_symbol("by", np.float32(3))
    for each in (kernel, pickle.loads(pickle.dumps(kernel))):
        x, out = np.random.default_rng(0).random((2, 9), np.float32)
        each(x, out, 9)
        assert np.array_equal(out, 2 * x)
