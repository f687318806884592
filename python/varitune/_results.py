"""The commands' JSON documents, with attributes for their keys."""

import html
import json
import tempfile
from os import PathLike
from pathlib import Path
from typing import Any

from . import _core


class Record(dict[str, Any]):
    """A JSON object whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no '{name}'. The keys are {list(self)}") from None

    def __dir__(self) -> list[str]:
        return [*self, *super().__dir__()]


def parse(text: str) -> Any:
    return json.loads(text, object_hook=Record)


class Trial(Record):
    parameters: dict[str, Any]
    status: str
    time_us: float | None
    message: str
    validated: bool
    resumed: bool


class Result(Record):
    """One problem on one model of device, as `tune --json` gives it."""

    device: Record
    problem: dict[str, Any]
    skipped: bool
    skip_reason: str | None
    interrupted: bool
    best: Trial | None
    baseline: Trial | None
    speedup: float | None
    ties: list[dict[str, Any]]
    rivals: list[Record]
    rule: Record | None
    space_size: float
    trials: list[Trial]

    def __init__(self, document: dict[str, Any]) -> None:
        super().__init__(document)
        self["trials"] = [Trial(trial) for trial in self["trials"]]
        for key in ("best", "baseline"):
            self[key] = self[key] and Trial(self[key])

    def __repr__(self) -> str:
        best = self.best and f"{self.best.parameters} in {self.best.time_us:g} µs"
        return f"<Result for {self.problem} on {self.device.name}: {best or 'no winner'}>"


class Choice(Record):
    """The answer of `tune lookup --json`."""

    parameters: dict[str, Any]
    match: str
    stale: bool | None
    validated: bool
    blind: list[Record]
    checked: bool
    needs: list[str]
    expected_share: float | None
    measured: Record | None


class Explanation(Record):
    """The answer of `tune explain --json`. It prints as the command does."""

    slower: Record
    faster: Record | None
    ratio: float
    counters: bool
    causes: list[Record]
    limit: str

    def __init__(self, document: dict[str, Any], text: str = "") -> None:
        super().__init__(document)
        self._text = text

    def __repr__(self) -> str:
        return self._text


class Report:
    """The HTML report, which shows inline in a notebook."""

    def __init__(self, page: str) -> None:
        self.html = page

    def _repr_html_(self) -> str:
        # A frame keeps its styles and scripts apart from the notebook's.
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" sandbox="allow-scripts" '
            'style="width: 100%; height: 720px; border: 0"></iframe>'
        )


class Results(list[Result]):
    """A result for each model of device and each problem. It prints as the command's table."""

    def __init__(self, document: str, table: str, failures: str, cache_dir: Path) -> None:
        parsed = parse(document)
        super().__init__(map(Result, parsed.results))
        self.name: str = parsed.name
        self.failures = failures  # why problems have no winner
        self.cache_dir = cache_dir
        self._table = table

    def __repr__(self) -> str:
        return (self.failures + self._table).strip("\n")

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def to_dataframe(self) -> Any:
        """A pandas DataFrame with a row for each trial, and a column for each value and figure."""
        import pandas

        rows = []
        for result in self:
            for trial in result.trials:
                facts = {"device": result.device.name, **trial, **trial.get("measurements", {})}
                facts["winner"] = bool(result.best and result.best.parameters == trial.parameters)
                facts.pop("measurements", None)
                values = {**result.problem, **facts.pop("parameters")}
                rows.append({f"{k}_" if k in facts else k: v for k, v in values.items()} | facts)
        return pandas.DataFrame(rows)

    def write_report(self, file: str | PathLike[str]) -> None:
        """Writes all that is stored of this space on these devices: .html, .md, .csv or .json."""
        _core.write_report(self.cache_dir, self.name, [each.device.name for each in self], file)

    def report(self) -> Report:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "report.html")
            self.write_report(file)
            return Report(file.read_text("utf-8"))
