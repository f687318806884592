"""The caller's inputs, reference and rivals, as the binding asks for them."""

import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._errors import InputError
from ._libraries import (
    Bytes,
    Jax,
    Library,
    MayAssertError,
    NumPy,
    Torch,
    default_modes,
    dtype_name,
    library_of,
    on_stream,
    release_idle_memory,
    without_gpu_assertions,
)

_MOST_BYTES_ON_CPU = 64 << 20
_MUCH_MEMORY = 4 << 20

Reference = Callable[[dict[str, Any], dict[str, Any]], Any]


class ReadsOutput(BaseException):
    """The reference has asked for that output, so the kernel updates it.

    It is no Exception, so that nothing takes it for a failure of the reference.
    """


class _Arguments(dict[str, Any]):
    """Notices `get` of an output that it lacks, as a plain dict notices an index."""

    unread: set[str]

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
    first: int | None  # in the place of content: the scalar of that array at which it starts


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
    complex_numbers: set[str] = field(default_factory=set)  # which the space knows as pairs
    # Whether the reference gets large inputs as read-only tensors. Its first refusal ends that.
    _lends: bool = True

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
        converted = {}
        for output, value in self._run_reference(on_cpu, problem, numbers, buffers):
            shape, content = _convert(value, output, _library(value).to_bytes)
            if output.name in self.views:
                shape, content = _scatter(content, output, *self._view(output.name, problem))
            converted[output.name] = shape, content
        value = None  # whose memory is idle too
        if sum(len(each.content or b"") for each in map(Buffer._make, buffers)) > _MUCH_MEMORY:
            release_idle_memory()
        return converted

    def expected_in_place(
        self, problem: dict[str, Any], numbers: dict[str, Any], buffers: list[tuple[Any, ...]]
    ) -> dict[str, tuple[list[int], Any]]:
        """The same, but each content may stay on its device."""

        def run(lends: bool) -> dict[str, tuple[list[int], Any]]:
            converted = {}
            for output, value in self._run_reference(False, problem, numbers, buffers, lends):
                library = _library(value)
                converted[output.name] = _convert(value, output, library.as_bytes)
                if lends and isinstance(library, Torch):
                    library.export(converted[output.name][1])  # raises for a view of a lent input
            return converted

        if self._lends and any(map(self._is_worth_lending, map(Buffer._make, buffers))):
            with contextlib.suppress(Exception):  # it writes one, or takes a pointer that could
                return run(lends=True)
            self._lends = False
        return run(lends=False)

    def _is_worth_lending(self, buffer: Buffer) -> bool:
        """For an input that no slice cuts, such as a table, which may be too large to copy."""
        if not buffer.is_own or buffer.first is None or buffer.is_compared:
            return False
        array = self.inputs[buffer.name]
        return isinstance(_library(array), Torch) and array.nbytes > _MUCH_MEMORY

    def _run_reference(
        self,
        on_cpu: bool,
        problem: dict[str, Any],
        numbers: dict[str, Any],
        buffers: list[tuple[Any, ...]],
        lends: bool = False,
    ) -> list[tuple[Buffer, Any]]:
        assert self.reference
        outputs = {each.name: each for each in map(Buffer._make, buffers) if each.is_compared}
        arguments = self._arguments(problem, numbers, buffers, on_cpu, lends)
        arguments = {name: each for name, each in arguments.items() if name not in self.unread}
        # `jax.jit` takes only a plain dict.
        if self.unread and not any(isinstance(library_of(v), Jax) for v in arguments.values()):
            arguments = _Arguments(arguments)
            arguments.unread = self.unread
        try:
            with default_modes():
                returned = self.reference(arguments, problem | self.beside_problem)
        except KeyError as error:
            if any(error.args == (name,) for name in self.unread):
                raise ReadsOutput(*error.args) from None
            raise
        if not isinstance(returned, Mapping) and returned is not None and len(outputs) == 1:
            returned = dict.fromkeys(outputs, returned)
        if not isinstance(returned, Mapping) or outputs.keys() - returned.keys():
            got = list(returned) if isinstance(returned, Mapping) else type(returned).__name__
            raise InputError(
                f"the reference has to return the outputs {list(outputs)}, and gave {got}"
            )
        return [(output, returned[name]) for name, output in outputs.items()]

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
        lends: bool = False,
    ) -> dict[str, Any]:
        """Copies, so that a function which works in place spoils nothing of the caller's."""
        arguments = numbers | dict.fromkeys(self.absent)
        arguments |= {name: complex(*numbers[name]) for name in self.complex_numbers}
        first = next(iter((self.inputs or self.specimens).values()), None)
        for buffer in map(Buffer._make, buffers):
            name, dtype, shape, content, _, has_own_shape, is_own, start = buffer
            given = self.inputs.get(name)
            own = self.specimens.get(name) if given is None else given
            like: Any = first if own is None else own
            if on_cpu:
                small = None if has_own_shape else _library(like).specimen(like)
                like = _library(like).on_cpu(like if small is None else small)
            library: Library = _library(like)
            if lends and self._is_worth_lending(buffer):
                array = Torch().read_only(like)
            elif is_own:
                array = library.copy(like)
            elif start is not None:
                array = library.copy(_slice(like, start, shape))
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


def _slice(array: Any, first: int, shape: Sequence[int]) -> Any:
    """The scalars from `first` on, in that shape."""
    if _is_complex(array):
        if shape[-1] != 2:
            raise InputError("its complex numbers would be cut apart")
        first, shape = first // 2, shape[:-1]
    return array.reshape(-1)[first : first + math.prod(shape)].reshape(tuple(shape))


def _convert(
    value: Any, output: Buffer, to_bytes: Callable[[Any, str], Any]
) -> tuple[list[int], Any]:
    dtype = str(getattr(value, "dtype", ""))
    if "float" in dtype and "float" not in output.dtype:
        raise InputError(
            f"'{output.name}' has the dtype {output.dtype}, and the reference gives {dtype} for it"
        )
    try:
        return _scalar_shape(value), to_bytes(value, output.dtype)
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
