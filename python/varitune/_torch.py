"""A launch as an operator, so that torch.compile keeps it in its graph and knows what it writes.

The operator takes tensors and numbers in lists. A layout, with an entry for each argument, says how
to put the call together again.
"""

from typing import Any

import torch

from ._errors import InputError
from ._kernel import Kernel, by_key

_PROBLEM = "problem."
_CONSTANTS = {"None": None, "True": True, "False": False}


def trace_launch(kernel: Kernel, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if len(args) > len(kernel.arguments):
        raise InputError(f"{kernel.name}: the kernel takes {kernel.arguments}, and was given more")
    named = [(kernel.arguments[i], value) for i, value in enumerate(args)]
    for name, value in kwargs.items():
        if name == "problem":
            named += [(_PROBLEM + key, each) for key, each in (value or {}).items()]
        elif name != "stream" or value is not None:
            named.append((name, value))

    lists: dict[str, list[Any]] = {"in": [], "out": [], "int": [], "float": []}
    layout = ""
    for name, value in named:
        kind = _kind(kernel, name, value)
        layout += f"{name}={kind};"  # Inductor would copy a line end into a comment
        if kind in lists:
            lists[kind].append(value)
    torch.ops.varitune.launch(
        kernel.key, layout, lists["in"], lists["out"], lists["int"], lists["float"]
    )


def _kind(kernel: Kernel, name: str, value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return "out" if name in kernel.outputs else "in"
    if value is None or isinstance(value, bool):
        return str(value)
    if isinstance(value, str):
        return "'" + value
    if isinstance(value, (int, torch.SymInt)):
        return "int"
    if isinstance(value, (float, torch.SymFloat)):
        return "float"
    raise InputError(f"{kernel.name}: under torch.compile, '{name}' has to be a tensor or a number")


def _launch(key: str, layout: str, *lists: list[Any]) -> None:
    values = dict(zip(("in", "out", "int", "float"), map(iter, lists), strict=True))
    kwargs: dict[str, Any] = {}
    for line in layout.split(";")[:-1]:
        name, _, kind = line.partition("=")
        value = next(values[kind]) if kind in values else _CONSTANTS.get(kind, kind[1:])
        if name.startswith(_PROBLEM):
            kwargs.setdefault("problem", {})[name.removeprefix(_PROBLEM)] = value
        else:
            kwargs[name] = value
    by_key[key](**kwargs)


torch.library.define(
    "varitune::launch",
    "(str kernel, str layout, Tensor[] inputs, Tensor(a!)[] outputs, SymInt[] integers,"
    " float[] reals) -> ()",
)
torch.library.impl("varitune::launch", "default", _launch)
torch.library.register_fake("varitune::launch", lambda *arguments: None)
