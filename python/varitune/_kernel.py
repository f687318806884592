"""Kernels that are called like functions."""

import dataclasses
import hashlib
import operator
import os
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from . import _core
from ._commands import Folder, SpaceLike, device_name, read_space, to_json
from ._data import Reference, Symbol
from ._errors import Error, InputError
from ._identity import identity
from ._keys import register
from ._progress import ProgressChoice
from ._results import Choice, Results, parse
from ._returns import Extents, Returned, allocate, positions_of_likes, read_returns
from ._tuner import Tuner

Backward = Callable[[dict[str, Any], dict[str, Any]], Mapping[str, Any]]
Folders = Folder | Sequence[str | os.PathLike[str]]

_KERNEL_KEYS = {"code", "source", "entry", "options", "include_dirs", "compiler"}
_LAUNCH_KEYS = {"block", "grid", "shared_bytes", "cluster", "cooperative"}


@dataclass(frozen=True)
class _Recipe:
    """All that a Kernel is made from, in this process or in another."""

    space: SpaceLike | None
    keys: dict[str, Any] | None  # of a space that lacks its arguments
    folder: Path  # that relative paths start at
    caches: list[Path]  # none: the usual ones
    returns: dict[str, Returned]
    backward: Backward | None
    tunes: bool = False
    reference: Reference | None = None
    reference_identity: str = ""
    rivals: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    strategy: str | None = None
    budget: int | str | None = None
    progress: ProgressChoice = None
    on_miss: str = "tune"

    def open(self) -> _core.Kernel:
        if self.keys is not None:
            return _core.Kernel(
                to_json(self.keys), self.folder, self.caches, self.reference_identity
            )
        assert self.space is not None
        space = self.space
        if not isinstance(space, Mapping) and (self.folder / space).is_file():
            space = space if self.folder == Path.cwd() else self.folder / space
        if self.tunes or isinstance(space, Mapping):
            has_reference = bool(self.reference_identity) or not self.tunes
            read = read_space(space, has_reference=has_reference, folder=self.folder)
        else:
            read = _core.open_space(os.fspath(space), self.caches)
        return _core.Kernel(read, self.caches, self.reference_identity)

    def digest(self) -> str:
        """The same in every process that describes the kernel in the same way."""
        described = self.keys or self.space
        if not isinstance(described, Mapping):
            described = {"space": Path(described or "").name}
        elif "kernel" in described:
            kernel = dict(described["kernel"])
            if "source" in kernel:
                kernel["source"] = Path(kernel["source"]).name
            if "include_dirs" in kernel:
                kernel["include_dirs"] = [Path(each).name for each in kernel["include_dirs"]]
            described = {**described, "kernel": kernel}
        text = to_json(described) + repr(self.returns)
        return hashlib.sha256(text.encode()).hexdigest()[:12]


class Kernel(_core.Callable):
    """Launches the stored winner for each call's device and problem.

    `space` is a path, a bundled name, a name in the cache, or a dict with a space file's keys. The
    keywords are those of `autotune`.
    """

    def __init__(
        self,
        space: SpaceLike,
        *,
        cache_dir: Folders = None,
        returns: Mapping[str, Any] | None = None,
        backward: Backward | None = None,
    ) -> None:
        made = read_returns(returns or {})
        self._start(_Recipe(space, None, Path.cwd(), _caches(cache_dir), made, backward))

    def _start(self, recipe: _Recipe) -> None:
        self._recipe = recipe
        self._core = core = recipe.open()
        self._symbols: dict[str, Symbol] = {}
        self._passed_outputs = tuple(name for name in core.outputs if name not in recipe.returns)
        self._tuner = None
        if recipe.tunes:
            self._tuner = Tuner(
                core,
                recipe.reference,
                recipe.rivals,
                recipe.strategy,
                recipe.budget,
                recipe.progress,
                may_search=bool(recipe.reference) == bool(recipe.reference_identity),
                searches_again=recipe.on_miss == "tune",
                passed_outputs=set(self._passed_outputs),
                symbols=self._symbols,
            )
        self._returns, self._backward = recipe.returns, recipe.backward
        self._shapes = (recipe.keys or {}).get("shapes", {})
        self._arrays, self._inouts = tuple(core.arrays), tuple(core.inouts)
        self.name = core.name
        self.arguments = tuple(name for name in core.arguments if name not in self._returns)
        self.outputs = tuple(core.outputs)
        self._check_returns()
        self._likes = positions_of_likes(self._returns, core.arguments) if self._returns else None
        is_array = [name in self._arrays for name in self.arguments]
        self._arrays_among = _picker([i for i, each in enumerate(is_array) if each])
        self._numbers_among = _picker([i for i, each in enumerate(is_array) if not each])
        # `_torch` sets these at the first call with gradients, so that later ones can skip it.
        self._apply: Callable[..., Any] | None = None
        self._is_transforming: Callable[[], bool] | None = None
        self.key = register(self, f"{self.name}:{recipe.digest()}")
        if "torch" in sys.modules and not sys.modules["torch"].compiler.is_compiling():
            from . import _torch  # noqa: F401  # a saved program needs its operators to be loaded

    def _check_returns(self) -> None:
        passed = [name for name in self._arrays if name not in self._returns]
        for name, (like, _, _) in self._returns.items():
            if name not in self.outputs or name in self._inouts:
                raise InputError(f"{self.name}: returns: '{name}' is no array that is only written")
            if like is not None and like not in passed:
                raise InputError(f"{self.name}: returns: '{like}' is none of the arrays {passed}")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Queues the launch on the current stream of the first array's library.

        Beside the arguments by position or name, it takes `stream`, and `problem` with any values
        that do not follow from them. It returns the arrays of `returns`, in a tuple where there are
        several.
        """
        torch: Any = sys.modules.get("torch")
        if torch is None or not torch.compiler.is_dynamo_compiling():
            return super().__call__(*args, **kwargs)
        return self._call_watched(args, kwargs)

    def _call_watched(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        from ._torch import call

        return call(self, args, kwargs)

    def prepare(self, /, *args: Any, **kwargs: Any) -> Choice:
        """Does all that such a call would do but launch, and says which variant it would run."""
        named = self._name_arguments(args, kwargs)
        _wait_for_jax()
        return Choice(parse(self._core.choice(named | self._allocate(named), True, self._tuner)))

    def warm_up(self, /, *example: Any, device: Any = None, **sizes: int | Sequence[int]) -> None:
        """Tunes and loads ahead of time, so that no call within the sizes has to wait.

        Each size is a value, or the least and the greatest, as in `rows=(1, 8192)`. Types and other
        sizes are those of `example`, which is the arguments of a call, or else of the calls so far.
        A whole space needs neither, and then `device` says where it will run.
        """
        ranges = {name: _read_range(self.name, name, size) for name, size in sizes.items()}
        named = self._name_arguments(example, {}) if example else None
        place = device_name(device)
        if place and place != "host" and not place.isdigit():
            raise InputError(f"{self.name}: warm_up: `device` has to be one GPU, or 'host'")
        torch = sys.modules.get("torch")
        _wait_for_jax()
        self._core.warm_up(
            ranges,
            named and named | self._allocate(named),
            -1 if place == "host" else int(place) if place else None,
            torch is not None and torch.are_deterministic_algorithms_enabled(),
            self._tuner,
        )

    def set_symbol(self, name: str, value: Any) -> None:
        """Sets a `__constant__` or `__device__` variable from an array or a NumPy scalar."""
        if not hasattr(value, "dtype"):
            raise InputError(f"{self.name}: the symbol {name} takes an array or a NumPy scalar")
        _wait_for_jax()
        self._set_symbol(name, Symbol.of(value))

    def _set_symbol(self, name: str, symbol: Symbol) -> None:
        self._core.set_symbol(name, *symbol)
        self._symbols[name] = symbol

    @property
    def results(self) -> Results | None:
        """Those of the latest tuning that this object has done."""
        return self._tuner.results if self._tuner else None

    def _name_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        named = dict(zip(self.arguments, args, strict=False))
        if not kwargs and len(args) == len(self.arguments):
            return named
        mistakes = [f"was given {len(args)}"] if len(args) > len(self.arguments) else []
        for name, value in kwargs.items():
            if name in named:
                mistakes.append(f"was given '{name}' twice")
            elif name not in self.arguments and name not in ("problem", "stream"):
                mistakes.append(f"has none named '{name}'")
            named[name] = value
        mistakes += [f"was not given '{name}'" for name in self.arguments if name not in named]
        if mistakes:
            taken = f"{len(self.arguments)} arguments ({', '.join(self.arguments)})"
            raise InputError(f"{self.name}: the kernel takes {taken}, and {mistakes[0]}")
        return named

    def _allocate(self, named: dict[str, Any]) -> dict[str, Any]:
        return allocate(self.name, self._returns, self._shapes, named)

    def _launch(self, named: dict[str, Any]) -> None:
        self._core.launch((), named, self._tuner)

    def _returned(self, outputs: dict[str, Any]) -> Any:
        returned = [outputs[name] for name in self._returns]
        return tuple(returned) if len(returned) > 1 else returned[0] if returned else None

    def _gradients(
        self, arguments: dict[str, Any], gradients: dict[str, Any], wanted: list[str]
    ) -> Mapping[str, Any]:
        if self._backward is None:
            raise no_backward(self.name)
        found = self._backward(arguments, gradients)
        due = [name for name in wanted if name not in self.outputs or name in self._inouts]
        if not isinstance(found, Mapping) or set(due) - set(found) or set(found) - set(arguments):
            got = list(found) if isinstance(found, Mapping) else f"a {type(found).__name__}"
            raise InputError(
                f"{self.name}: `backward` has to return a dict with the gradients of {due}, or "
                f"None for those that are zero, and gave {got}"
            )
        return found

    def _run(self, named: dict[str, Any]) -> Any:
        jax = sys.modules.get("jax")
        if jax is not None and self._returns and _has_any(named, jax.Array):
            from ._jax import call

            return call(self, named)
        named |= self._allocate(named)
        self._launch(named)
        return self._returned(named)

    def __getstate__(self) -> tuple[_Recipe, dict[str, Symbol]]:
        """It leaves out the functions that cannot be pickled, such as lambdas.

        A copy without its reference still has the winners of that.
        """
        recipe = self._recipe
        portable = dataclasses.replace(
            recipe,
            reference=recipe.reference if _can_be_pickled(recipe.reference) else None,
            backward=recipe.backward if _can_be_pickled(recipe.backward) else None,
            rivals={name: each for name, each in recipe.rivals.items() if _can_be_pickled(each)},
            progress=recipe.progress if _can_be_pickled(recipe.progress) else None,
        )
        return portable, self._symbols

    def __setstate__(self, state: tuple[_Recipe, dict[str, Symbol]]) -> None:
        self._start(state[0])
        for name, symbol in state[1].items():
            self._set_symbol(name, symbol)

    def __copy__(self) -> "Kernel":
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> "Kernel":
        """Without symbols it is a function, which the copies of a model can share."""
        if not self._core.has_symbols:
            return self
        twin = Kernel.__new__(Kernel)
        twin.__setstate__((self._recipe, self._symbols))
        return twin

    def __repr__(self) -> str:
        return f"<Kernel {self.name}({', '.join(self.arguments)})>"


_core.bypass_call_method(Kernel)


def autotune(
    space: SpaceLike | None = None,
    *,
    outputs: Sequence[str] = (),
    inouts: Sequence[str] = (),
    returns: Mapping[str, Any] | None = None,
    shapes: Mapping[str, Extents] | None = None,
    strides: Mapping[str, Extents] | None = None,
    backward: Backward | None = None,
    reference: Reference | Mapping[str, Any] | str | None = None,
    rivals: Mapping[str, Callable[..., Any]] | None = None,
    strategy: str | None = None,
    budget: int | str | None = None,
    cache_dir: Folders = None,
    progress: ProgressChoice = None,
    on_miss: Literal["tune", "serve"] = "tune",
    **keys: Any,
) -> Kernel:
    """A Kernel that tunes on the arguments of its first call, and stores the result.

    Without a `space`, `keys` are those of a space file, with those of its `kernel` and `launch`
    among them: `code` or `source`, `entry`, `parameters`, `block`, `grid` and so on. The arguments'
    names then come from the kernel's signature, and their types and shapes from the arrays.
    `outputs` are the arrays that it writes, `returns` those that the call allocates too, and
    `shapes` may name extents for `grid` to use. docs/python.md has the rest.
    """
    if on_miss not in ("tune", "serve"):
        raise InputError(f"`on_miss` is {on_miss!r}, and has to be 'tune' or 'serve'")
    function = reference if callable(reference) else None
    made = read_returns(returns or {})
    if space is None:
        keys["kernel"] = {key: keys.pop(key) for key in list(keys) if key in _KERNEL_KEYS}
        keys.setdefault("launch", {key: keys.pop(key) for key in list(keys) if key in _LAUNCH_KEYS})
        keys["reference"] = "none" if function else reference or {"parameters": {}}
        if not keys.get("parameters") and reference != "none":
            keys.setdefault("automatic", True)
        keys["outputs"], keys["inouts"] = [*_names(outputs), *made], _names(inouts)
        stated = {name: each.shape for name, each in made.items() if each.shape}
        keys["shapes"], keys["strides"] = stated | dict(shapes or {}), dict(strides or {})
    elif keys or outputs or inouts or shapes or strides or reference is not function:
        raise InputError("autotune takes a whole space or the keys of one, and not both")
    recipe = _Recipe(
        space,
        keys if space is None else None,
        Path.cwd(),
        _caches(cache_dir),
        made,
        backward,
        tunes=True,
        reference=function,
        reference_identity=identity(function) if function else "",
        rivals=rivals or {},
        strategy=strategy,
        budget=budget,
        progress=progress,
        on_miss=on_miss,
    )
    kernel = Kernel.__new__(Kernel)
    kernel._start(recipe)
    return kernel


def no_backward(kernel: str) -> Error:
    return Error(f"{kernel}: a backward pass has reached the kernel, which was given no `backward`")


def _has_any(named: dict[str, Any], kind: type) -> bool:
    return any(isinstance(value, kind) for value in named.values())


def _wait_for_jax() -> None:
    if f"{__package__}._jax" in sys.modules:
        sys.modules[f"{__package__}._jax"].finish_programs()


def _read_range(kernel: str, name: str, size: Any) -> tuple[int, int]:
    try:
        least, greatest = map(
            operator.index, size if isinstance(size, tuple | list) else 2 * [size]
        )
        if max(abs(least), abs(greatest)) < 2**63:
            return least, greatest
    except (TypeError, ValueError):
        pass
    raise InputError(f"{kernel}: warm_up: '{name}' has to be a whole number, or a pair of them")


def _picker(positions: list[int]) -> Callable[[tuple[Any, ...]], tuple[Any, ...]]:
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return operator.itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


def _caches(given: Folders) -> list[Path]:
    folders = [given] if given is None or isinstance(given, str | os.PathLike) else given
    return [Path(folder).absolute() for folder in folders if folder]


def _can_be_pickled(thing: Any) -> bool:
    try:
        pickle.dumps(thing)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


def _names(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))
