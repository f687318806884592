"""Tells a changed reference from the one that a stored winner was checked against."""

import functools
import hashlib
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, np.generic, np.dtype)


def identity(function: Any, name_of: Callable[[Any], str | None] = lambda _: None) -> str:
    """A hash of its code, and of the plain values and the caller's own code that it reads.

    Arrays and libraries' objects count by their type alone: a model's weights change all the time.
    `name_of` may have a more telling name for one.
    """
    digest = hashlib.sha256()
    home = getattr(getattr(function, "func", function), "__module__", None)
    seen: dict[int, Any] = {}  # it holds the objects, so that none takes over another's id
    waiting = [function]
    while waiting:
        thing = waiting.pop()
        if isinstance(thing, _PLAIN):
            text = repr(thing)
        elif id(thing) in seen and not isinstance(thing, tuple):
            text = "again"
        else:
            seen[id(thing)] = thing
            text = name_of(thing) or _name(thing)
            waiting += _within(thing, home)
        digest.update(text.encode(errors="replace") + b"\0")
    return digest.hexdigest()[:32]


def _name(thing: Any) -> str:
    is_named = callable(thing) or isinstance(thing, ModuleType)
    return str(getattr(thing if is_named else None, "__name__", type(thing).__name__))


def _within(thing: Any, home: str | None) -> list[Any]:
    if isinstance(thing, tuple | list):
        return list(thing)
    if isinstance(thing, set | frozenset):
        return sorted(repr(each) for each in thing if isinstance(each, _PLAIN))
    if isinstance(thing, dict):
        return list(thing.items())
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_names, thing.co_consts]
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, FunctionType):
        return _read_by(thing, home) if _is_own(thing.__module__, home) else []
    kind = type(thing)
    if kind in (SimpleNamespace, Namespace) or _is_own(kind.__module__, home):
        methods = [each for each in vars(kind).values() if isinstance(each, FunctionType)]
        return [getattr(thing, "__dict__", None), *methods]
    return []


def _read_by(function: FunctionType, home: str | None) -> list[Any]:
    names = list(_names(function.__code__))
    read = [*_closed_over(function), *map(function.__globals__.get, names)]
    for module in [each for each in read if isinstance(each, ModuleType)]:
        if _is_own(module.__name__, home):
            read += map(vars(module).get, names)
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *read]


def _is_own(module: str | None, home: str | None) -> bool:
    """Whether it is of the reference's package, or was not installed."""
    if module in (home, "__main__"):
        return True
    if module is None or module.partition(".")[0] in {"varitune", *sys.stdlib_module_names}:
        return False
    if home is not None and module.partition(".")[0] == home.partition(".")[0]:
        return True
    file = getattr(sys.modules.get(module), "__file__", None)
    return file is not None and not {"site-packages", "dist-packages"} & set(Path(file).parts)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _closed_over(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # it is not bound yet
            yield None
