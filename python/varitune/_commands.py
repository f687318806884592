"""`tune`, `tune explain` and `tune lookup` as functions."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _core
from ._data import Data, Reference
from ._errors import InputError
from ._libraries import release_idle_memory
from ._progress import Listener, ProgressChoice
from ._results import Choice, Explanation, Results, parse

Folder = str | os.PathLike[str] | None
SpaceLike = str | os.PathLike[str] | Mapping[str, Any]
Values = Mapping[str, Any]


def tune(
    space: SpaceLike,
    *,
    device: Any = None,
    problem: Values | Sequence[Values] | None = None,
    inputs: Mapping[str, Any] | None = None,
    reference: Reference | None = None,
    rivals: Mapping[str, Callable[..., Any]] | None = None,
    strategy: str | None = None,
    budget: int | str | None = None,
    cache_dir: Folder = None,
    progress: ProgressChoice = None,
    only: Values | None = None,
    timeout: float | str = 10,
    seed: int = 0,
    jobs: int = 0,
    fresh: bool = False,
    variants: int = 12,
) -> Results:
    """Tunes a space and stores its winners.

    `space` is a path, a bundled name, or a dict with a space file's keys. `inputs` are arrays by
    argument name, in the place of fills. `reference(inputs, problem)` returns the right outputs by
    name. Each of `rivals` is called in the same way, and timed beside the winner. `budget` is a
    number of trials or a time such as "30s". The rest are the command's flags.
    """
    options = make_options(
        device,
        problem,
        cache_dir,
        strategy=strategy,
        budget=budget,
        only=only,
        timeout=timeout,
        seed=seed,
        jobs=jobs,
        fresh=fresh,
        variants=variants,
    )
    data = Data(dict(inputs or {}), reference, rivals or {})
    return run(read_space(space, has_reference=reference is not None), options, data, progress)


def explain(
    space: SpaceLike,
    *,
    device: Any = None,
    problem: Values | None = None,
    only: Values | None = None,
    against: Values | None = None,
    counters: bool = True,
    alone: bool = False,
    inputs: Mapping[str, Any] | None = None,
    reference: Reference | None = None,
    budget: int | str | None = None,
    cache_dir: Folder = None,
    progress: ProgressChoice = None,
) -> Explanation:
    """Says why the slower of two variants is slower: by default the baseline and the winner.

    With `alone`, or where the two are one, it says what holds that variant back.
    """
    options = make_options(device, problem, cache_dir, budget=budget, only=only)
    options.update(against=against, counters=counters, alone=alone)
    read = read_space(space, has_reference=reference is not None)
    with contextlib.closing(Listener(read.name, progress)) as listener:
        document, text = _core.explain(read, options, Data(dict(inputs or {}), reference), listener)
    return Explanation(parse(document), text)


def lookup(
    space: SpaceLike,
    *,
    device: Any = None,
    problem: Values | None = None,
    arch: int | None = None,
    cache_dir: Folder = None,
) -> Choice:
    """The configuration that an application would get. `space` may be a name in the cache too."""
    named = (
        read_space(space, has_reference=True) if isinstance(space, Mapping) else os.fspath(space)
    )
    answer = _core.lookup(named, cache_dir or "", device_name(device) or None, arch, problem)
    return Choice(parse(answer))


def run(
    space: _core.Space, options: dict[str, Any], data: Data, progress: ProgressChoice
) -> Results:
    release_idle_memory()
    with contextlib.closing(Listener(space.name, progress)) as listener:
        results = Results(*_core.tune(space, options, data, listener))
    release_idle_memory()
    return results


def make_options(device: Any, problem: Any, cache_dir: Folder, **others: Any) -> dict[str, Any]:
    defaults = {"strategy": "", "budget": None, "only": None, "against": None, "timeout": 10}
    return {
        "device": device_name(device),
        "problems": problem if isinstance(problem, list | tuple) else [problem] if problem else [],
        "cache_dir": cache_dir,
        **defaults,
        **{"seed": 0, "jobs": 0, "fresh": False, "variants": 12, "may_use_excerpt": False},
        **{key: value for key, value in others.items() if value is not None},
    }


def device_name(device: Any) -> str:
    """As `--device` takes it, from an index, a list, a name, or a library's own device."""
    if isinstance(device, list | tuple):
        return ",".join(map(device_name, device))
    name = "" if device is None else str(getattr(device, "id", device))
    return {"cpu": "host", "cuda": "0"}.get(name, name.removeprefix("cuda:"))


def read_space(space: SpaceLike, *, has_reference: bool, folder: Folder = None) -> _core.Space:
    if not isinstance(space, Mapping):
        return _core.read_space(os.fspath(space))
    text = to_json({"reference": "none", **space} if has_reference else space)
    return _core.parse_space(text, folder or os.getcwd())


def to_json(document: Mapping[str, Any]) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, range):
            return list(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise TypeError(f"it cannot hold a {type(value).__name__}")

    try:
        return json.dumps(document, default=plain, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"a space is made of what JSON has: {error}") from None
