"""The Python of docs/python.md and of the README runs as it is written."""

import re
from pathlib import Path

from conftest import require

ROOT = Path(__file__).parents[2]


def blocks(page, fence):
    return re.findall(f"^```{fence}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def test_the_guide_and_the_readme_can_be_followed(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    require("jax", gpu=False)
    torch = require("torch", gpu=False)
    for name, text in blocks("docs/python.md", r"cuda file=(\S+)"):
        Path(name).write_text(text)
    names = {}
    for code in blocks("docs/python.md", "python"):
        exec(code, names)
    assert torch.equal(names["out"], 2 * names["x"])
    assert (names["weights"].grad == 2).all()
    assert (names["slope"](names["jax"].numpy.ones(4096)) == 2).all()
    assert names["pixels"][-1, -3:].tolist() == [2, 1, 3]
    assert "swap_rg" in Path("report.html").read_text()

    names["out"].zero_()
    (code,) = blocks("README.md", "python")
    exec(code, names)
    assert torch.equal(names["out"], 2 * names["x"])
