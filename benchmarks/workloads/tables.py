"""Tables of each form's best trial, and the page that holds them.

The page asks for a table with a pair of comments, and all between them is rewritten:

    <!-- table {"workload": "swap_rg", "problem": {"width": 8192}} -->
    <!-- end -->

`problem` needs just enough values to pick one. The other requests are "bars" and "explanations".
"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stored import Json, Tuned, includes
from wording import microseconds, problem_name, table, value_text

BY = ["FORM", "STAGING"]
MARKED = re.compile(r"(<!-- table (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def groups(space: Json, tuned: Tuned) -> list[Json]:
    """The combinations of BY that were tried, in the order of the space's values."""

    def rank(name: str, value: Any) -> int:
        parameter = space["parameters"][name]
        values = parameter["values"] if isinstance(parameter, dict) else parameter
        return values.index(value) if value in values else len(values)

    found = {tuple(trial["parameters"][name] for name in BY) for trial in tuned.trials}
    ordered = sorted(found, key=lambda values: list(map(rank, BY, values)))
    return [dict(zip(BY, values, strict=True)) for values in ordered]


def time_cell(trial: Json | None) -> str:
    return microseconds(trial["time_us"]) if trial else ""


def resource_cells(trial: Json | None) -> list[str]:
    if trial is None:
        return [""] * 4
    counts = [f"{trial.get(key, 0):,}" for key in ("threads", "registers", "shared_bytes")]
    return [*counts, f"{trial.get('occupancy', 0):.0%}"]


def best_by_form(space: Json, gpus: list[Tuned], problem: Json | None = None) -> str:
    """With a problem the columns are the GPUs, and without one they are the problems."""
    first = gpus[0]
    problems = [result["problem"] for result in first.results]
    if problem:
        problems = [p for p in problems if includes(p, problem)][:1]
    if not problems:
        return "That problem is not in the cache.\n"
    columns = [(gpu, problems[0]) for gpu in gpus] if problem else [(first, p) for p in problems]

    rows = []
    for group in groups(space, first):
        trials = [gpu.best(each, group) for gpu, each in columns]
        row = [*map(value_text, group.values()), *map(time_cell, trials)]
        rows.append(row + resource_cells(trials[0]) if problem else row)
    if problem:
        caption = f"Best time in µs at {problem_name(problems[0])}"
        names = [*(gpu.device for gpu in gpus), "Threads", "Registers", "Shared bytes", "Occupancy"]
    else:
        caption = f"Best time in µs on the {first.device}"
        names = list(map(problem_name, problems))
    return f"{caption}:\n\n{table([*BY, *names], rows)}"


def winners(gpus: list[Tuned]) -> str:
    rows = []
    for gpu in gpus:
        for result in gpu.results:
            if not result["ranking"] or not result.get("baseline"):
                continue
            best, baseline = result["ranking"][0], result["baseline"]
            changed = [
                f"{k}={value_text(v)}"
                for k, v in best["parameters"].items()
                if baseline["parameters"][k] != v
            ]
            times = [microseconds(baseline["time_us"]), microseconds(best["time_us"])]
            rows.append([gpu.device, problem_name(result["problem"]), *times, " ".join(changed)])
    return table(["GPU", "Problem", "Baseline, µs", "Winner, µs", "Where the winner differs"], rows)


def rewrite(page: Path, content: Callable[[Any], str]) -> None:
    def replace(match: re.Match[str]) -> str:
        return f"{match[1]}\n{content(json.loads(match[2]))}\n{match[3]}"

    page.write_text(MARKED.sub(replace, page.read_text(encoding="utf-8")), encoding="utf-8")
