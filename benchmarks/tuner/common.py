"""What the benchmarks of the tuner itself share."""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def parser(description: str | None, stencil: bool = False) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("tune", type=lambda path: Path(path).resolve(), help="the built command")
    if stencil:
        result.add_argument(
            "--space",
            type=Path,
            default=HERE / "stencil.json",
            help="another stencil with these parameters and arguments",
        )
    return result


def timed(command: list[Any], **environment: Any) -> tuple[float, str]:
    """The seconds that a whole process takes, and what it prints."""
    settings = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    start = time.perf_counter()
    done = subprocess.run([str(w) for w in command], env=settings, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise SystemExit(f"{command} exited with {done.returncode}:\n{done.stderr}")
    return seconds, done.stdout


def run_tune(tune: Path, flags: list[Any], **environment: Any) -> tuple[float, dict[str, Any]]:
    """The seconds that `tune` takes on one problem, and its result."""
    seconds, output = timed([tune, "--json", *flags], **environment)
    return seconds, json.loads(output)["results"][0]


def read_trials(cache: Path) -> list[dict[str, Any]]:
    """Those of the one journal in a cache, which a run may still be writing."""
    lines = [line for file in cache.glob("*/*.trials.jsonl") for line in file.open("rb")]
    return [json.loads(line) for line in lines if line.endswith(b"\n")]


def ended(stored: dict[str, Any], start: float) -> float:
    """The seconds from `start` to the end of a stored trial or final round."""
    return float(stored["finished"]) / 1000 - start


def describe_start(trials: list[dict[str, Any]], start: float) -> str:
    """The first trial is charged all the time since the first compile was asked for."""
    first = ended(trials[0], start)
    return f"first compile at {first - trials[0]['seconds']:.3f} s, first trial ends at {first:.3f}"


def read_stencil(space: Path) -> tuple[str, dict[str, list[int]]]:
    """Its source and its parameters."""
    document = json.loads(space.read_text())
    return (space.parent / document["kernel"]["source"]).read_text(), document["parameters"]


def verdict(holds: bool) -> str:
    return "holds" if holds else "MISSED"
