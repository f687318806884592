"""The caller's inputs, reference and rivals, as the binding asks for them."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ._errors import InputError
from ._libraries import Bytes, Library, library_of, on_stream

Reference = Callable[[dict[str, Any], dict[str, Any]], Any]


class Buffer(NamedTuple):
    name: str
    dtype: str
    shape: Sequence[int]
    content: memoryview | None  # of an input, lent for one call
    is_compared: bool


@dataclass
class Data:
    inputs: dict[str, Any] = field(default_factory=dict)
    reference: Reference | None = None
    rivals: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    origin: str = ""

    def input_bytes(self, name: str) -> Bytes:
        return _library(self.inputs[name]).to_bytes(self.inputs[name])

    def expected(
        self, problem: dict[str, Any], numbers: dict[str, Any], buffers: list[tuple[Any, ...]]
    ) -> dict[str, tuple[list[int], Bytes]]:
        """The shape and content of each output, by the reference."""
        assert self.reference
        outputs = {each.name: each for each in map(Buffer._make, buffers) if each.is_compared}
        returned = self.reference(self._arguments(numbers, buffers), problem)
        if not isinstance(returned, Mapping) and returned is not None and len(outputs) == 1:
            returned = dict.fromkeys(outputs, returned)
        if not isinstance(returned, Mapping) or outputs.keys() - returned.keys():
            got = list(returned) if isinstance(returned, Mapping) else type(returned).__name__
            raise InputError(
                f"the reference has to return the outputs {list(outputs)}, and gave {got}"
            )
        return {name: _convert(returned[name], output) for name, output in outputs.items()}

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
                rival = functools.partial(rival, self._arguments(numbers, buffers), problem)
            calls[name] = functools.partial(run, rival)
        return calls

    def _arguments(self, numbers: dict[str, Any], buffers: list[tuple[Any, ...]]) -> dict[str, Any]:
        """Copies, so that a function which works in place spoils nothing of the caller's."""
        arguments = dict(numbers)
        first = next(iter(self.inputs.values()), None)
        for name, dtype, shape, content, _ in map(Buffer._make, buffers):
            given = self.inputs.get(name)
            if given is not None and np.prod(_scalar_shape(given)) == np.prod(shape):
                arguments[name] = _library(given).copy(given)
            elif content is not None:
                like = first if given is None else given
                arguments[name] = _library(like).from_bytes(content, dtype, shape, like)
        return arguments


def outputs_read(
    reference: Reference, arguments: dict[str, Any], outputs: list[str], problem: dict[str, Any]
) -> set[str]:
    """Runs the reference to see which outputs it looks at, since the kernel then updates those."""
    read: set[str] = set()

    def copy(name: str) -> Any:
        library = library_of(arguments[name])
        return library.copy(arguments[name]) if library else arguments[name]

    class Watched(dict[str, Any]):
        def __missing__(self, name: str) -> Any:
            self[name] = copy(name)
            read.add(name)
            return self[name]

    reference(Watched({name: copy(name) for name in arguments if name not in outputs}), problem)
    return read


def _library(array: Any) -> Library:
    return library_of(array) or Library()


def _scalar_shape(array: Any) -> list[int]:
    return [*np.shape(array), *([2] if "complex" in str(getattr(array, "dtype", "")) else [])]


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


def _takes_arguments(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except (TypeError, ValueError):
        return False
    return True
