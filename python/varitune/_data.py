"""The caller's inputs, reference and rivals, as the binding asks for them."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._errors import InputError
from ._libraries import (
    Bytes,
    Library,
    MayAssertError,
    NumPy,
    dtype_name,
    full_precision,
    library_of,
    on_stream,
    release_idle_memory,
    without_gpu_assertions,
)

_MOST_BYTES_ON_CPU = 64 << 20
_MUCH_MEMORY = 4 << 20

Reference = Callable[[dict[str, Any], dict[str, Any]], Any]


class ReadsOutput(BaseException):
    """The reference has asked for that output, so the kernel updates it. This is no failure of the
    reference's, and passes the handlers of those."""


class _Arguments(dict[str, Any]):
    unread: set[str]

    def __missing__(self, name: str) -> Any:
        raise ReadsOutput(name) if name in self.unread else KeyError(name)

    def get(self, name: str, default: Any = None) -> Any:  # type: ignore[override]
        return self[name] if name in self or name in self.unread else default


class Buffer(NamedTuple):
    name: str
    dtype: str
    shape: Sequence[int]
    content: memoryview | None  # of an input, lent for one call
    is_compared: bool
    has_own_shape: bool  # whether it is as large as the caller's array
    is_own: bool  # whether the content is that of the caller's array


class Symbol(NamedTuple):
    """What a `__constant__` or `__device__` variable was set to."""

    content: Bytes
    dtype: str
    shape: list[int]

    @staticmethod
    def of(value: Any) -> "Symbol":
        dtype = dtype_name(value.dtype)
        dtype = {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)
        return Symbol(_library(value).to_bytes(value).copy(), dtype, _scalar_shape(value) or [1])

    def like(self, array: Any) -> Any:
        return _library(array).from_bytes(self.content, self.dtype, self.shape, array)


@dataclass
class Data:
    inputs: dict[str, Any] = field(default_factory=dict)
    reference: Reference | None = None
    rivals: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    origin: str = ""
    symbols: dict[str, Bytes] = field(default_factory=dict)
    # The extents and strides of the arrays that the space knows as flat runs of memory.
    views: dict[str, tuple[list[str], list[str]]] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)
    beside_problem: dict[str, Any] = field(default_factory=dict)
    # For inputs that are filled: an array by name, which gives their library and device.
    specimens: dict[str, Any] = field(default_factory=dict)
    # The outputs that are taken to be only written, until the reference asks for one.
    unread: set[str] = field(default_factory=set)

    def input_bytes(self, name: str) -> Bytes:
        return _library(self.inputs[name]).to_bytes(self.inputs[name])

    def expected(
        self,
        on_cpu: bool,
        problem: dict[str, Any],
        numbers: dict[str, Any],
        buffers: list[tuple[Any, ...]],
    ) -> dict[str, tuple[list[int], Bytes]]:
        """The shape and content of each output, by the reference."""
        outputs = self._run_reference(on_cpu, problem, numbers, buffers)
        if sum(len(each.content or b"") for each in map(Buffer._make, buffers)) > _MUCH_MEMORY:
            release_idle_memory()
        return outputs

    def _run_reference(
        self,
        on_cpu: bool,
        problem: dict[str, Any],
        numbers: dict[str, Any],
        buffers: list[tuple[Any, ...]],
    ) -> dict[str, tuple[list[int], Bytes]]:
        assert self.reference
        outputs = {each.name: each for each in map(Buffer._make, buffers) if each.is_compared}
        arguments = _Arguments(self._arguments(problem, numbers, buffers, on_cpu))
        arguments.unread = self.unread
        for name in self.unread:
            arguments.pop(name, None)
        with full_precision():
            returned = self.reference(arguments, problem | self.beside_problem)
        if not isinstance(returned, Mapping) and returned is not None and len(outputs) == 1:
            returned = dict.fromkeys(outputs, returned)
        if not isinstance(returned, Mapping) or outputs.keys() - returned.keys():
            got = list(returned) if isinstance(returned, Mapping) else type(returned).__name__
            raise InputError(
                f"the reference has to return the outputs {list(outputs)}, and gave {got}"
            )
        converted = {name: _convert(returned[name], output) for name, output in outputs.items()}
        for name in converted.keys() & self.views.keys():
            converted[name] = _scatter(
                converted[name][1], outputs[name], *self._view(name, problem)
            )
        return converted

    def expected_nearby(
        self,
        on_cpu: bool,
        problem: dict[str, Any],
        numbers: dict[str, Any],
        buffers: list[tuple[Any, ...]],
    ) -> dict[str, tuple[list[int], Bytes]]:
        """The same at a size that the caller never asked for, and that may break the reference."""
        with without_gpu_assertions():
            try:
                return self.expected(on_cpu, problem, numbers, buffers)
            except MayAssertError:
                size = sum(len(each.content or b"") for each in map(Buffer._make, buffers))
                if on_cpu or size > _MOST_BYTES_ON_CPU:
                    raise
            return self.expected(True, problem, numbers, buffers)

    def rival_calls(
        self, problem: dict[str, Any], numbers: dict[str, Any], buffers: list[tuple[Any, ...]]
    ) -> dict[str, Callable[[int], None]]:
        """For each rival, a function that runs it on a stream."""

        def run(rival: Callable[[], Any], stream: int) -> None:
            if stream:
                with on_stream(stream):
                    rival()
            else:
                rival()

        calls: dict[str, Callable[[int], None]] = {}
        for name, rival in self.rivals.items():
            if _takes_arguments(rival):
                arguments = self._arguments(problem, numbers, buffers, on_cpu=False)
                rival = functools.partial(rival, arguments, problem | self.beside_problem)
            calls[name] = functools.partial(run, rival)
        return calls

    def _arguments(
        self,
        problem: dict[str, Any],
        numbers: dict[str, Any],
        buffers: list[tuple[Any, ...]],
        on_cpu: bool,
    ) -> dict[str, Any]:
        """Copies, so that a function which works in place spoils nothing of the caller's."""
        arguments = numbers | dict.fromkeys(self.absent)
        first = next(iter((self.inputs or self.specimens).values()), None)
        for name, dtype, shape, content, _, has_own_shape, is_own in map(Buffer._make, buffers):
            given = self.inputs.get(name)
            own = self.specimens.get(name) if given is None else given
            like: Any = first if own is None else own
            if on_cpu:
                small = None if has_own_shape else _library(like).specimen(like)
                like = _library(like).on_cpu(like if small is None else small)
            library: Library = _library(like)
            if is_own:
                array = library.copy(like)
            elif content is not None:
                array = library.from_bytes(content, dtype, shape, like)
                if _is_complex(own) and shape[-1] == 2:
                    array = library.as_complex(array)
                if has_own_shape:
                    array = array.reshape(like.shape)
            else:
                continue
            if name in self.views:
                array = library.as_strided(array, *self._view(name, problem))
            arguments[name] = array
        return arguments

    def _view(self, name: str, problem: dict[str, Any]) -> tuple[list[int], list[int]]:
        extents, strides = (
            [_core.evaluate_size(text, problem, name) for text in texts]
            for texts in self.views[name]
        )
        return extents, strides


def _library(array: Any) -> Library:
    return library_of(array) or NumPy()


def _is_complex(array: Any) -> bool:
    return "complex" in str(getattr(array, "dtype", ""))


def _scalar_shape(array: Any) -> list[int]:
    return [*np.shape(array), *([2] if _is_complex(array) else [])]


def _convert(value: Any, output: Buffer) -> tuple[list[int], Bytes]:
    dtype = str(getattr(value, "dtype", ""))
    if "float" in dtype and "float" not in output.dtype:
        raise InputError(
            f"'{output.name}' has the dtype {output.dtype}, and the reference gives {dtype} for it"
        )
    try:
        return _scalar_shape(value), _library(value).to_bytes(value, output.dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"the reference gives no array of numbers for '{output.name}'") from error


def _scatter(
    values: Bytes, output: Buffer, extents: list[int], strides: list[int]
) -> tuple[list[int], Bytes]:
    """The run of memory that a strided output lies in, with its gaps as they were."""
    assert output.content is not None
    memory = np.array(output.content, np.uint8)
    size = memory.size // max(output.shape[0], 1)
    if values.size != size * np.prod(extents):
        raise InputError(
            f"'{output.name}' has the shape {extents}, and the reference gives another"
        )
    view = NumPy().as_strided(memory, [*extents, size], [*(s * size for s in strides), 1])
    view[...] = values.reshape(view.shape)
    return list(output.shape), memory


def _takes_arguments(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except (TypeError, ValueError):
        return False
    return True
