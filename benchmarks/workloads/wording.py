"""The wording of tables and of the quantities in them."""

from stored import Json


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(line) + " |\n" for line in lines)


def microseconds(time_us: float) -> str:
    return f"{time_us:,.0f}" if time_us >= 1000 else f"{time_us:.{1 if time_us >= 10 else 2}f}"


def value_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def problem_name(problem: Json) -> str:
    others = [f"{key} {value}" for key, value in problem.items() if key not in ("width", "height")]
    return ", ".join([f"{problem['width']}×{problem['height']}", *others])
