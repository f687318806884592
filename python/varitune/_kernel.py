"""Kernels that are called like functions."""

import itertools
import os
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _core
from ._commands import Folder, SpaceLike, make_options, read_space, run, to_json
from ._data import Data, Reference, outputs_read
from ._errors import Error, InputError
from ._identity import identity
from ._libraries import Library, library_of
from ._progress import ProgressChoice
from ._results import Choice, Results, parse

# A compiled graph holds no objects, so it finds its kernels here.
by_key: "weakref.WeakValueDictionary[str, Kernel]" = weakref.WeakValueDictionary()
_numbers = itertools.count()

_KERNEL_KEYS = {"code", "source", "entry", "options", "include_dirs", "compiler"}
_LAUNCH_KEYS = {"block", "grid", "shared_bytes", "cluster", "cooperative"}


class Kernel:
    """Launches the stored winner for each call's device and problem.

    `space` is a path, a bundled name, a name in the cache, or a dict with a space file's keys.
    """

    def __init__(self, space: SpaceLike, *, cache_dir: Folder = None) -> None:
        self._start(_core.Kernel(_open(space, cache_dir), cache_dir or "", ""), None)

    def _start(self, core: _core.Kernel, tuner: "_Tuner | None") -> None:
        self._core = core
        self._tuner = tuner
        self.name = core.name
        self.arguments = tuple(core.arguments)
        self.outputs = tuple(core.outputs)
        self.key = f"{self.name}:{next(_numbers)}"
        by_key[self.key] = self

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        """Queues the launch on the current stream of the first array's library.

        Beside the arguments by position or name, it takes `stream`, and `problem` with any values
        that do not follow from them.
        """
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            from ._torch import trace_launch

            trace_launch(self, args, kwargs)
        else:
            self._core.launch(args, kwargs, self._tuner)

    def prepare(self, /, *args: Any, **kwargs: Any) -> Choice:
        """Does all that such a call would do but launch, and says which variant it would run."""
        return Choice(parse(self._core.choice(args, kwargs, self._tuner)))

    def set_symbol(self, name: str, value: Any) -> None:
        """Sets a `__constant__` or `__device__` variable from an array or a NumPy scalar."""
        if not hasattr(value, "dtype"):
            raise InputError(f"{self.name}: the symbol {name} takes an array or a NumPy scalar")
        self._core.set_symbol(name, (library_of(value) or Library()).to_bytes(value))

    @property
    def results(self) -> Results | None:
        """Those of the latest tuning that this object has done."""
        return self._tuner.results if self._tuner else None

    def __deepcopy__(self, memo: dict[int, Any]) -> "Kernel":
        return self  # as for a function, so that a model which holds one can be copied

    def __repr__(self) -> str:
        return f"<Kernel {self.name}({', '.join(self.arguments)})>"


def autotune(
    space: SpaceLike | None = None,
    *,
    outputs: Sequence[str] = (),
    inouts: Sequence[str] = (),
    shapes: Mapping[str, Sequence[str | int]] | None = None,
    reference: Reference | Mapping[str, Any] | str | None = None,
    rivals: Mapping[str, Callable[..., Any]] | None = None,
    strategy: str | None = None,
    budget: int | str | None = None,
    cache_dir: Folder = None,
    progress: ProgressChoice = None,
    **keys: Any,
) -> Kernel:
    """A Kernel that tunes on the arguments of its first call, and stores the result.

    Without a `space`, `keys` are those of a space file, with those of its `kernel` and `launch`
    among them: `code` or `source`, `entry`, `parameters`, `block`, `grid` and so on. The arguments'
    names then come from the kernel's signature, and their types and shapes from the arrays.
    `outputs` are the arrays that it writes, and `shapes` may name extents for `grid` to use.
    """
    function = reference if callable(reference) else None
    described: _core.Space | str
    if space is None:
        keys["kernel"] = {key: keys.pop(key) for key in list(keys) if key in _KERNEL_KEYS}
        keys.setdefault("launch", {key: keys.pop(key) for key in list(keys) if key in _LAUNCH_KEYS})
        keys["reference"] = "none" if function else reference or {"parameters": {}}
        roles = {"outputs": _names(outputs), "inouts": _names(inouts), "shapes": shapes or {}}
        described = to_json(keys | roles)
    elif keys or outputs or inouts or shapes or reference is not function:
        raise InputError("autotune takes a whole space or the keys of one, and not both")
    else:
        described = read_space(space, has_reference=function is not None)

    core = _core.Kernel(described, cache_dir or "", identity(function) if function else "")
    options = make_options(None, None, cache_dir, strategy=strategy, budget=budget)
    kernel = Kernel.__new__(Kernel)
    kernel._start(core, _Tuner(core, function, rivals or {}, options, progress))
    return kernel


class _Tuner:
    """What the library calls back for a call that no stored winner serves."""

    def __init__(
        self,
        core: _core.Kernel,
        reference: Reference | None,
        rivals: Mapping[str, Callable[..., Any]],
        options: dict[str, Any],
        progress: ProgressChoice,
    ) -> None:
        self.core, self.reference, self.rivals = core, reference, rivals
        self.options, self.progress = options, progress
        self.results: Results | None = None

    def __call__(self, untuned: _core.Untuned, arguments: dict[str, Any]) -> None:
        read: set[str] = set()
        if self.reference and self.core.is_drafted:
            read = outputs_read(self.reference, arguments, self.core.outputs, untuned.problem)
        space = untuned.space(read)
        inputs = {name: arguments[name] for name in space.inputs if arguments.get(name) is not None}
        device = "host" if untuned.device < 0 else str(untuned.device)
        options = self.options | {"device": device, "problems": [untuned.problem]}
        data = Data(inputs, self.reference, self.rivals, untuned.origin)
        self.results = run(space, options, data, self.progress)
        if not self.results[0].best:
            reason = self.results[0].skip_reason or self.results.failures.rstrip()
            raise Error(f"{space.name}: no variant works for {untuned.problem}\n{reason}")


def _open(space: SpaceLike, cache_dir: Folder) -> _core.Space:
    if isinstance(space, Mapping):
        return read_space(space, has_reference=True)
    return _core.open_space(os.fspath(space), cache_dir or "")


def _names(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))
