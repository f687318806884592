"""Tells a changed reference from the one that a stored winner was checked against."""

import functools
import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType
from typing import Any


def identity(function: Any) -> str:
    """A hash of its code, and of the plain values and own functions that it reads.

    Arrays and other objects count by their type alone, since a model's weights change all the time.
    """
    module = getattr(function, "__module__", None)
    return hashlib.sha256("\0".join(_parts(function, module, set())).encode()).hexdigest()[:32]


def _parts(thing: Any, module: str | None, seen: set[int]) -> Iterator[str]:
    within: list[Any] = []
    if thing is None or isinstance(thing, bool | int | float | complex | str | bytes):
        yield repr(thing)
    elif isinstance(thing, tuple):
        within = list(thing)
    elif isinstance(thing, frozenset):
        yield repr(sorted(map(repr, thing)))
    elif id(thing) in seen:
        yield "again"
    elif isinstance(thing, CodeType):
        within = [thing.co_code, thing.co_names, thing.co_consts]
    elif isinstance(thing, functools.partial):
        module = getattr(thing.func, "__module__", None)
        within = [thing.func, thing.args, tuple(sorted(thing.keywords.items()))]
    elif isinstance(thing, MethodType):
        within = [thing.__func__]
    elif isinstance(thing, FunctionType) and thing.__module__ == module:
        seen.add(id(thing))
        within = [thing.__code__, thing.__defaults__, *_closed_over(thing)]
        within += [thing.__globals__.get(name) for name in _names(thing.__code__)]
    else:
        yield str(getattr(thing, "__name__", type(thing).__name__))
        if callable(thing) and not isinstance(thing, type) and type(thing).__module__ == module:
            within = [getattr(type(thing), "forward", type(thing).__call__)]
    for part in within:
        yield from _parts(part, module, seen)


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
