"""Tables of the best trial for each value of some parameters, and the docs that hold them.

A page asks for a table with a pair of comments, and all between them is rewritten:

    <!-- table {"by": ["FORM", "STAGING"], "only": {"PAD": 0}, "problem": {"width": 8192}} -->
    <!-- end -->

With `problem` (enough of its values to pick it) the columns are the GPUs, and without it they are
the problems. `<!-- table "winners" -->` lists each problem's winner.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import explanations
from stored import Json, Tuned, includes
from wording import microseconds, problem_name, table, value_text

MARKED = re.compile(r"(<!-- table (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def groups(space: Json, tuned: Tuned, by: list[str], only: Json) -> list[Json]:
    """The combinations of `by` that were tried, in the order of the space's values."""

    def rank(name: str, value: Any) -> int:
        parameter = space["parameters"][name]
        values = parameter["values"] if isinstance(parameter, dict) else parameter
        return values.index(value) if value in values else len(values)

    tried = [t["parameters"] for t in tuned.trials if includes(t["parameters"], only)]
    found = {tuple(parameters[name] for name in by) for parameters in tried}
    ordered = sorted(found, key=lambda values: list(map(rank, by, values)))
    return [dict(zip(by, values, strict=True)) for values in ordered]


def time_cell(trial: Json | None) -> str:
    return microseconds(trial["time_us"]) if trial else ""


def resource_cells(trial: Json | None) -> list[str]:
    if trial is None:
        return [""] * 4
    counts = [f"{trial.get(key, 0):,}" for key in ("threads", "registers", "shared_bytes")]
    return [*counts, f"{trial.get('occupancy', 0):.0%}"]


def best_by(space: Json, gpus: list[Tuned], request: Json) -> str:
    by, only, first = request["by"], request.get("only", {}), gpus[0]
    problems = [result["problem"] for result in first.results]
    if "problem" in request:
        problems = [p for p in problems if includes(p, request["problem"])][:1]
    if not problems:
        return "That problem is not in the cache.\n"
    detailed = "problem" in request
    columns = [(gpu, problems[0]) for gpu in gpus] if detailed else [(first, p) for p in problems]

    rows = []
    for group in groups(space, first, by, only):
        trials = [gpu.best(problem, {**only, **group}) for gpu, problem in columns]
        row = [*map(value_text, group.values()), *map(time_cell, trials)]
        rows.append(row + resource_cells(trials[0]) if detailed else row)
    if detailed:
        caption = f"Best time in µs at {problem_name(problems[0])}"
        names = [*(gpu.device for gpu in gpus), "Threads", "Registers", "Shared bytes", "Occupancy"]
    else:
        caption = f"Best time in µs on the {first.device}"
        names = list(map(problem_name, problems))
    conditions = "".join(f", {name} {value}" for name, value in only.items())
    return f"{caption}{conditions}:\n\n{table([*by, *names], rows)}"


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


def render(space: Json, gpus: list[Tuned], request: Json | str) -> str:
    if isinstance(request, str):
        return winners(gpus)
    if "explain" in request:
        return explanations.render(gpus[0].explanations, request)
    return best_by(space, gpus, request)


def rewrite(page: Path, content: Callable[[Any], str]) -> None:
    def replace(match: re.Match[str]) -> str:
        return f"{match[1]}\n{content(json.loads(match[2]))}\n{match[3]}"

    page.write_text(MARKED.sub(replace, page.read_text(encoding="utf-8")), encoding="utf-8")
