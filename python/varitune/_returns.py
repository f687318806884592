"""The outputs that a call allocates and returns."""

import ast
import contextlib
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._errors import InputError
from ._libraries import dtype_name, library_of

Extents = Sequence[str | int]

_OPERATORS: dict[Any, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    "ceil_div": lambda a, b: (a + b - 1) // b,
    "round_up": lambda a, b: (a + b - 1) // b * b,
}


class Returned(NamedTuple):
    """Like the array `like`, but for a shape or a dtype that is stated."""

    like: str | None
    shape: Extents | None
    dtype: str | None


def read_returns(returns: Mapping[str, Any]) -> dict[str, Returned]:
    return {name: _read(name, stated) for name, stated in returns.items()}


def _read(name: str, stated: Any) -> Returned:
    if isinstance(stated, str):
        return Returned(stated, None, None)
    if isinstance(stated, Mapping) and stated.keys() in ({"shape", "dtype"}, {"shape", "type"}):
        stated = stated["shape"], stated.get("dtype", stated.get("type"))
    if isinstance(stated, tuple | list) and len(stated) == 2:
        shape, dtype = stated
        if isinstance(shape, tuple | list) and all(isinstance(e, str | int) for e in shape):
            return Returned(None, list(shape), dtype_name(dtype))
    raise InputError(
        f"returns: '{name}' takes an array's name, or a shape and a dtype such as "
        '(["rows"], "float32")'
    )


def positions_of_likes(
    returns: Mapping[str, Returned], arguments: Sequence[str]
) -> tuple[tuple[int, int], ...]:
    """Each output's place among all arguments, with that of its model among those that are passed.

    It is empty unless each has a model, and they come in the arguments' order.
    """
    passed = [name for name in arguments if name not in returns]
    found = [(arguments.index(n), passed.index(r.like)) for n, r in returns.items() if r.like]
    return tuple(found) if len(found) == len(returns) and found == sorted(found) else ()


def allocate(
    title: str,
    returns: Mapping[str, Returned],
    shapes: Mapping[str, Extents],
    named: dict[str, Any],
) -> dict[str, Any]:
    """New arrays of the call's own library and device. Sizes may be a compiler's symbols."""
    made = {}
    for name, (like, shape, dtype) in returns.items():
        # A dtype may be an array's name too, and that array then gives the library.
        model = named.get(like or dtype or "")
        if like is None and model is None:
            model = next((each for each in named.values() if library_of(each)), None)
        library = library_of(model)
        if model is None or library is None:
            source = f"'{like}'" if like else "some argument"
            raise InputError(f"{title}: {source} has to be an array, which '{name}' is made like")
        if shape is None:
            made[name] = library.empty_like(model)
        else:
            sizes = _sizes(shapes, named)
            extents = [_extent(each, sizes, f"{title}: returns['{name}']") for each in shape]
            made[name] = library.empty(extents, None if dtype in named else dtype, model)
    return made


def _sizes(shapes: Mapping[str, Extents], named: dict[str, Any]) -> dict[str, Any]:
    sizes: dict[Any, Any] = {}
    for name, extents in shapes.items():
        shape = tuple(getattr(named.get(name), "shape", ()))
        extra = len(shape) - len(extents)
        if extra >= 0 and extents:
            first = 1
            for extent in shape[: extra + 1]:
                first = first * extent
            sizes |= dict(zip(extents, (first, *shape[extra + 1 :]), strict=True))
    return sizes | named | (named.get("problem") or {})


def _extent(extent: str | int, sizes: dict[Any, Any], place: str) -> Any:
    if isinstance(extent, int):
        return extent
    if extent in sizes:
        return sizes[extent]
    if any(_is_symbol(value) for name, value in sizes.items() if str(name) in extent):
        with contextlib.suppress(SyntaxError, KeyError):  # it is then fixed at the present sizes
            return _symbolic(ast.parse(extent.strip(), mode="eval").body, sizes)
    whole = {
        name: int(value)
        for name, value in sizes.items()
        if isinstance(name, str) and name in extent and _is_whole(value)
    }
    return _core.evaluate_size(extent, whole, place)


def _symbolic(node: ast.expr, sizes: dict[Any, Any]) -> Any:
    """Evaluates on a compiler's symbols. Raises KeyError for what those cannot do."""
    match node:
        case ast.Constant(value=int(value)):
            return value
        case ast.Name(id=name):
            return sizes[name]
        case ast.BinOp(left=left, op=op, right=right):
            return _OPERATORS[type(op)](_symbolic(left, sizes), _symbolic(right, sizes))
        case ast.Call(func=ast.Name(id=name), args=[left, right]):
            return _OPERATORS[name](_symbolic(left, sizes), _symbolic(right, sizes))
    raise KeyError(node)


def _is_symbol(value: Any) -> bool:
    return type(value).__name__ == "SymInt"


def _is_whole(value: Any) -> bool:
    return isinstance(value, int | np.integer) or _is_symbol(value)
