from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from ._data import Data
from ._progress import Listener
from ._tuner import Tuner

_Path = str | PathLike[str]
_Tune = Tuner | None

version: str

class Space:
    name: str
    inputs: list[str]

class Untuned:
    problem: dict[str, Any]
    device: int
    origin: str
    cache: Path
    views: dict[str, tuple[list[str], list[str]]]
    free_integers: dict[str, int]
    absent: set[str]
    has_values: bool
    doubt: str
    def space(self, outputs_read: set[str], /) -> Space: ...

class Kernel:
    name: str
    is_drafted: bool
    has_symbols: bool
    arguments: list[str]
    outputs: list[str]
    arrays: list[str]
    inouts: list[str]
    @overload
    def __init__(self, space: Space, caches: Sequence[_Path], reference: str, /) -> None: ...
    @overload
    def __init__(
        self, keys: str, folder: _Path, caches: Sequence[_Path], reference: str, /
    ) -> None: ...
    def launch(self, args: tuple[Any, ...], kwargs: dict[str, Any], tune: _Tune) -> None: ...
    def launch_returning(
        self, args: tuple[Any, ...], likes: tuple[tuple[int, int], ...] | None, tune: _Tune
    ) -> tuple[Any, ...]: ...
    def choice(self, named: dict[str, Any], has_values: bool, tune: _Tune) -> str: ...
    def warm_up(
        self,
        ranges: dict[str, tuple[int, int]],
        example: dict[str, Any] | None,
        device: int | None,
        is_deterministic: bool,
        tune: _Tune,
    ) -> None: ...
    def is_prepared(self, named: dict[str, Any], has_values: bool, /) -> bool: ...
    def offer_to_xla(self, key: str, tunes: bool, /) -> None: ...
    def set_symbol(
        self, name: str, content: NDArray[np.uint8], dtype: str, shape: list[int], /
    ) -> None: ...

class Callable:
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...

def bypass_call_method(kind: type[Callable], /) -> None: ...
def evaluate_size(text: str, values: dict[str, Any], place: str, /) -> int: ...
def xla_handler(on_gpu: bool, /) -> object: ...
def is_name_of_seed(name: str) -> bool: ...
def problem_text(problem: Any) -> str: ...
def set_executable_dir(folder: _Path, /) -> None: ...
def read_space(word: str, /) -> Space: ...
def open_space(word: str, caches: Sequence[_Path], /) -> Space: ...
def parse_space(text: str, folder: _Path, /) -> Space: ...
def tune(
    space: Space, options: dict[str, Any], data: Data, listener: Listener, /
) -> tuple[str, str, str, Path]: ...
def explain(
    space: Space, options: dict[str, Any], data: Data, listener: Listener, /
) -> tuple[str, str]: ...
def lookup(
    space: Space | str, cache_dir: _Path, device: str | None, arch: int | None, problem: Any
) -> str: ...
def write_report(cache: _Path, space: str, devices: list[str], file: _Path, /) -> None: ...
