"""The explanations that the workloads' pages quote, from the first GPU's stored ones.

A page asks for one as it does for a table, with the flags of `tune explain`:

    <!-- table {"explain": "STAGING=shared", "against": "STAGING=global", "at": "width=640"} -->
"""

import json
import textwrap
from pathlib import Path

from stored import Json, includes
from wording import microseconds, problem_name, table


def values_of(flag: str) -> Json:
    pairs = (pair.split("=") for pair in flag.split(","))
    return {name: int(value) if value.isdigit() else value for name, value in pairs}


def amount(value: float, unit: str) -> str:
    if unit == "share":
        return f"{value:.0%}"
    if unit == "us":
        return f"{microseconds(value)} µs" if value else "0"
    if unit == "bytes":
        return f"{value / 1e6:,.1f} MB" if value >= 1e5 else f"{value:,.0f} bytes"
    return f"{value / 1e6:,.1f} million" if value >= 1e6 else f"{round(value, 1):,g}"


def find(path: Path, request: Json) -> Json | None:
    """Of those that fit, the one of the fastest variants, which is what the flags stand for."""
    wanted = {key: values_of(request[key]) for key in ("explain", "against", "at")}
    stored = map(json.loads, path.read_text(encoding="utf-8").splitlines() if path.exists() else [])
    fitting = [
        each
        for each in stored
        if includes(each["problem"], wanted["at"])
        and includes(each["slower"]["parameters"], wanted["explain"])
        and includes(each["faster"]["parameters"], wanted["against"])
    ]
    return min(fitting, key=lambda e: e["slower"]["time_us"] * e["faster"]["time_us"], default=None)


def render(path: Path, request: Json) -> str:
    found = find(path, request)
    if found is None:
        return "That explanation is not in the cache.\n"
    slow, fast = found["slower"]["time_us"], found["faster"]["time_us"]
    opening = (
        f"`tune explain` at {problem_name(found['problem'])}: `{request['explain']}` takes "
        f"{microseconds(slow)} µs, and `{request['against']}` {microseconds(fast)} µs."
    )
    parts = [textwrap.fill(opening, 98)]
    for cause in found["causes"][:2]:
        places = [f"`{Path(line['file']).name}:{line['line']}`" for line in cause["lines"][:2]]
        text = f"**{cause['cause']}**, about {cause['time_us'] / (slow - fast):.0%} of the gap. "
        text += f"In the step `{cause['step']}`: " if cause.get("step") else ""
        text += cause["text"] + (f" See {' and '.join(places)}." if places else "")
        rows = [
            [row["name"], amount(row["slower"], row["unit"]), amount(row["faster"], row["unit"])]
            for row in cause["evidence"]
        ]
        parts += [textwrap.fill(text, 98), table(["Evidence", "Slower", "Faster"], rows).strip()]
    return "".join(f"> {line}".rstrip() + "\n" for line in "\n\n".join(parts).splitlines())
