import importlib.util
import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import varitune


def has_gpu():
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            varitune.lookup("swap_rg", device=0)
    except varitune.NoDeviceError:
        return False
    return True


def require(module, gpu):
    if importlib.util.find_spec(module) is None:
        pytest.skip(f"{module} is not installed")
    if gpu and not has_gpu():
        pytest.skip("no GPU on this machine")
    return importlib.import_module(module)


def environment():
    """For a child process that imports the tests' own modules."""
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}


class Arrays:
    """Makes one library's arrays from NumPy's, and back."""

    def __init__(self, name):
        self.name = name
        self.on_gpu = name != "numpy"
        self.device = 0 if self.on_gpu else "host"
        self.module = require(name, self.on_gpu)

    def __call__(self, values, dtype=np.float32):
        values = np.array(values, dtype)
        if self.name == "torch":
            return self.module.from_numpy(values).cuda()
        return self.module.asarray(values)

    def random(self, *shape):
        return self(np.random.default_rng(len(shape) + shape[0]).uniform(-1, 1, shape))

    def zeros(self, *shape):
        return self(np.zeros(shape))

    def host(self, array):
        if self.name == "torch":
            return array.cpu().numpy()
        return array.get() if self.on_gpu else array


@pytest.fixture(params=["numpy", "torch", "cupy"])
def arrays(request):
    return Arrays(request.param)


@pytest.fixture
def torch_on_gpu():
    return require("torch", gpu=True)


@pytest.fixture
def cupy():
    return require("cupy", gpu=True)


@pytest.fixture(params=["cpu", "cuda"])
def torch_device(request):
    require("torch", gpu=request.param == "cuda")
    return request.param


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VARITUNE_CACHE", raising=False)
