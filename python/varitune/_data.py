"""The caller's inputs, reference and rivals, as the binding asks for them."""

import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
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
    # Whether every call of the reference so far has left its copy of an input as it was.
    _only_read: dict[str, bool] = field(default_factory=dict)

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
        return {
            output.name: _convert(value, output, _library(value).as_bytes)
            for output, value in self._run_reference(False, problem, numbers, buffers)
        }

    def _run_reference(
        self,
        on_cpu: bool,
        problem: dict[str, Any],
        numbers: dict[str, Any],
        buffers: list[tuple[Any, ...]],
    ) -> list[tuple[Buffer, Any]]:
        assert self.reference
        outputs = {each.name: each for each in map(Buffer._make, buffers) if each.is_compared}
        arguments = self._arguments(problem, numbers, buffers, on_cpu)
        arguments = {name: each for name, each in arguments.items() if name not in self.unread}
        # `jax.jit` takes only a plain dict.
        if self.unread and not any(isinstance(library_of(v), Jax) for v in arguments.values()):
            arguments = _Arguments(arguments)
            arguments.unread = self.unread
        try:
            with full_precision(), self._watching_tables(arguments, buffers):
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

    @contextlib.contextmanager
    def _watching_tables(
        self, arguments: dict[str, Any], buffers: list[tuple[Any, ...]]
    ) -> Iterator[None]:
        """Notes which copies the reference leaves as they are, in a call that may have indices."""
        given = [each for each in map(Buffer._make, buffers) if each.name in arguments]
        has_indices = any("int" in each.dtype for each in given)
        watched = [
            (each, arguments[each.name], _library(arguments[each.name]))
            for each in given
            if has_indices and each.content is not None and not each.is_compared
        ]
        before = [library.count_writes(array) for _, array, library in watched]
        yield
        for (buffer, array, library), writes in zip(watched, before, strict=True):
            self._only_read[buffer.name] = (
                self._only_read.get(buffer.name, True)
                and writes is not None
                and writes == library.count_writes(array)
                and np.array_equal(library.to_bytes(array), np.asarray(buffer.content))
            )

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
        for name, dtype, shape, content, _, has_own_shape, is_own, start in map(
            Buffer._make, buffers
        ):
            given = self.inputs.get(name)
            own = self.specimens.get(name) if given is None else given
            like: Any = first if own is None else own
            if on_cpu:
                small = None if has_own_shape else _library(like).specimen(like)
                like = _library(like).on_cpu(like if small is None else small)
            library: Library = _library(like)
            if is_own and start is not None and self._only_read.get(name):
                array = like.detach()  # a table may be too large to copy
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
