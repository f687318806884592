"""The examples that hold themselves to their framework's results, with or without a GPU."""

import os
import runpy
import sys
from pathlib import Path

import pytest
from conftest import require

EXAMPLES = Path(__file__).parents[2] / "examples/python"


@pytest.fixture
def run(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    yield lambda name: runpy.run_path(os.fspath(EXAMPLES / name))
    sys.modules.pop("transformer", None)


def test_a_transformer_trains_as_with_pytorch(run):
    require("torch", gpu=False)
    losses = run("train.py")["fused"]
    assert len(losses) == 100 and losses[-1] < losses[0] / 4


def test_decoding_does_not_search_after_its_warm_up(run):
    require("torch", gpu=False)
    names = run("decode.py")
    assert names["tokens"].shape[1] == names["LONGEST"]
    assert names["warmed"][0] is names["rms_norm"].results
    assert names["warmed"][1] is names["rotary"].results


def test_a_gradient_is_tuned_under_jax_jit(run, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    require("jax", gpu=False)
    assert run("jax_jit.py")["norm_backward"].results[0].best.validated
