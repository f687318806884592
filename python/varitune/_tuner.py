"""Tuning on the arguments of a call."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _core
from ._commands import make_options, run
from ._data import Data, ReadsOutput, Reference, Symbol
from ._errors import Error, InputError, PartlyWrittenError
from ._libraries import Outline, library_of
from ._progress import ProgressChoice
from ._results import Results

_ABOUT_FILLS = """
The inputs were made up, and each extent that no argument equals was kept. State such an extent in
`shapes` if it follows from a size. If the kernel needs real data, call it first at this size."""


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
    passed_outputs: set[str]  # those that the call does not allocate
    symbols: dict[str, Symbol] = field(default_factory=dict)
    results: Results | None = None
    _specimens: dict[int, dict[str, Any]] = field(default_factory=dict)  # by device

    def note_libraries(self, device: int, arguments: dict[str, Any]) -> None:
        """A search without a call's values still gives the reference the caller's kind of array."""
        specimens = self._specimens.setdefault(device, {})
        for name in self.core.arrays:
            array, known = arguments[name], specimens.get(name)
            if known is not None and type(known) is type(array) and known.dtype == array.dtype:
                continue
            library = library_of(array)
            if library and (specimen := library.specimen(array)) is not None:
                specimens[name] = specimen

    def __call__(self, untuned: _core.Untuned, arguments: dict[str, Any]) -> None:
        """Searches, and starts again if that shows an output to be updated and not just written."""
        read = set(self.core.inouts)
        while True:
            try:
                return self._search(untuned, arguments, read)
            except ReadsOutput as output:
                read.update(output.args)
            except PartlyWrittenError as error:
                # What the baseline leaves of the caller's array has to stay.
                if error.output not in self.passed_outputs - read or not self.core.is_drafted:
                    raise
                read.add(error.output)
            except Error as error:
                if not untuned.doubt:
                    raise
                raise InputError(f"{error}\n{untuned.doubt}") from None

    def _search(self, untuned: _core.Untuned, arguments: dict[str, Any], read: set[str]) -> None:
        space = untuned.space(read)
        inputs = {name: arguments[name] for name in space.inputs if arguments.get(name) is not None}
        if any(isinstance(each, Outline) for each in inputs.values()):
            raise InputError("the reference reads an output that the call has yet to allocate")
        for name in untuned.views.keys() & inputs.keys():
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
            untuned.views,
            sorted(untuned.absent),
            # A reference also gets the whole numbers that are no sizes.
            untuned.free_integers,
            {} if untuned.has_values else self._specimens.get(untuned.device, {}),
            set(self.core.outputs) - read - untuned.absent if self.core.is_drafted else set(),
            {n for n, each in arguments.items() if isinstance(each, complex | np.complexfloating)},
        )
        device = "host" if untuned.device < 0 else untuned.device
        options = make_options(
            device, [untuned.problem], untuned.cache, strategy=self.strategy, budget=self.budget
        )
        # The reference's output for a view is put together on the host, which takes all of it.
        scatters = self.reference is not None and not untuned.views.keys().isdisjoint(
            self.core.outputs
        )
        self.results = run(space, options | {"may_use_excerpt": not scatters}, data, self.progress)
        if not self.results[0].best:
            reason = self.results[0].skip_reason or self.results.failures.rstrip()
            advice = "" if untuned.has_values or not self.core.is_drafted else _ABOUT_FILLS
            raise Error(f"{space.name}: no variant works for {untuned.problem}\n{reason}{advice}")
