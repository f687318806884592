"""Tuning on the arguments of a call."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from . import _core
from ._commands import make_options, run
from ._data import Data, Reference, Symbol, outputs_read
from ._errors import Error
from ._libraries import library_of
from ._progress import ProgressChoice
from ._results import Results


@dataclass
class Tuner:
    """What the library calls back for a call that no stored winner serves."""

    core: _core.Kernel
    reference: Reference | None
    rivals: Mapping[str, Callable[..., Any]]
    strategy: str | None
    budget: int | str | None
    progress: ProgressChoice
    may_search: bool
    searches_again: bool
    symbols: dict[str, Symbol] = field(default_factory=dict)
    results: Results | None = None

    def __call__(self, untuned: _core.Untuned, arguments: dict[str, Any]) -> None:
        is_drafted, views = self.core.is_drafted, untuned.views
        # A draft's problem lacks the whole numbers that are no sizes, but a reference gets them.
        wholes = {name: arguments[name] for name in untuned.free_integers}
        read = set(self.core.inouts)
        if self.reference and is_drafted:
            given = arguments | {
                name: symbol.like(next(filter(library_of, arguments.values())))
                for name, symbol in self.symbols.items()
            }
            read |= outputs_read(self.reference, given, self.core.outputs, untuned.problem | wholes)
        space = untuned.space(read)
        inputs = {name: arguments[name] for name in space.inputs if arguments.get(name) is not None}
        for name in views.keys() & inputs.keys():
            library = library_of(inputs[name])
            assert library
            inputs[name] = library.span(inputs[name])
            if name in self.core.outputs and name not in read:
                del inputs[name]  # it is an input only so that its gaps are seen to stay
        data = Data(
            inputs,
            self.reference,
            self.rivals,
            untuned.origin,
            {name: each.content for name, each in self.symbols.items() if name in space.inputs},
            views,
            [name for name, value in arguments.items() if value is None],
            wholes,
        )
        device = "host" if untuned.device < 0 else untuned.device
        options = make_options(
            device, [untuned.problem], untuned.cache, strategy=self.strategy, budget=self.budget
        )
        self.results = run(space, options, data, self.progress)
        if not self.results[0].best:
            reason = self.results[0].skip_reason or self.results.failures.rstrip()
            raise Error(f"{space.name}: no variant works for {untuned.problem}\n{reason}")
