"""What a run shows while it works."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from ._errors import warn


class Progress(NamedTuple):
    """What a `progress` function gets after each trial, and ten times a second."""

    phase: str  # preparing, searching, final_round, explaining or done
    problem_index: int
    problem_count: int
    problem: dict[str, Any]
    trials: int
    planned_trials: int | None
    fraction: float
    best_us: float | None


ProgressChoice = bool | Callable[[Progress], Any] | None


class Listener:
    """Hears the library. Left to itself, it draws a bar in a terminal or a notebook."""

    def __init__(self, name: str, choice: ProgressChoice) -> None:
        watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self.name = name
        self.function = choice if callable(choice) else None
        self.draws = choice is True or (choice is None and watched)
        self.bar: Any = None

    def progress(self, *fields: Any) -> None:
        progress = Progress(*fields)
        if self.function:
            self.function(progress)
        if self.draws:
            self._draw(progress)

    def notice(self, text: str) -> None:
        if self.draws:
            _tqdm().write(f"note: {text}", file=sys.stderr)

    def warning(self, text: str) -> None:
        warn(text)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
            self.bar = None

    def _draw(self, progress: Progress) -> None:
        if self.bar is None:
            if progress.phase == "preparing":
                return
            title = " ".join([self.name, *(f"{k}={v}" for k, v in progress.problem.items())])
            self.bar = _tqdm()(desc=title, unit="trial", total=progress.planned_trials, miniters=0)
        status = [f"best {progress.best_us:.3g} µs"] if progress.best_us is not None else []
        status += {"final_round": ["timing the finalists"], "explaining": ["profiling"]}.get(
            progress.phase, []
        )
        self.bar.total = progress.planned_trials
        self.bar.set_postfix_str(", ".join(status), refresh=False)
        self.bar.update(progress.trials - self.bar.n)
        if progress.phase == "done":
            self.close()


def _tqdm() -> Any:
    from tqdm.auto import tqdm

    return tqdm
