#!/usr/bin/env python3
"""How long 144 variants take on GPU 0, whole process, beside Kernel Tuner (pip install
kernel_tuner cuda-python) where that is installed. The driver's own compile cache is off."""

import importlib.metadata
import importlib.util
import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from common import (
    HERE,
    describe_start,
    ended,
    parser,
    read_stencil,
    read_trials,
    run_tune,
    timed,
    verdict,
)

HEAVY = "#include <cuda_fp16.h>\n#include <cooperative_groups.h>\n"


def varitune(tune: Path, space: Path, folder: Path, **environment: int) -> float:
    flags = ["--space", space, "--device", 0, "--problem", "n=4096", "--fresh"]
    seconds, result = run_tune(
        tune,
        [*flags, "--cache-dir", folder / "results"],
        XDG_CACHE_HOME=folder,
        CUDA_CACHE_DISABLE=1,
        **environment,
    )
    if sum(trial["validated"] for trial in result["trials"]) != 144:
        raise SystemExit("not all of the 144 variants were validated")
    return seconds


def compare(builds: list[Path], space: Path, repeats: int) -> None:
    """Cold runs of each build in turn, with the time at which each phase ends."""
    taken: dict[Path, list[float]] = {tune: [] for tune in builds}
    for tune in builds * repeats:
        with tempfile.TemporaryDirectory() as name:
            start, cache = time.time(), Path(name, "results")
            taken[tune].append(varitune(tune, space, Path(name)))
            trials = read_trials(cache)
            [stored] = json.loads(next(cache.glob(f"*/{space.stem}.json")).read_text())["results"]
        print(
            f"{tune}: {describe_start(trials, start)}, last at {ended(trials[-1], start):.3f}, "
            f"final round at {ended(stored, start):.3f}, process at {taken[tune][-1]:.3f}",
            flush=True,
        )
    for tune, seconds in taken.items():
        print(f"{tune}: median {statistics.median(seconds):.3f} s")


def main() -> None:
    flags = parser(__doc__, stencil=True)
    flags.add_argument("--repeats", type=int, default=3, help="of Varitune's runs, for a median")
    flags.add_argument("--no-peer", action="store_true", help="leave Kernel Tuner out")
    flags.add_argument(
        "--against", type=Path, nargs="*", help="time cold runs alone, beside these other builds"
    )
    arguments = flags.parse_args()
    if arguments.against is not None:
        return compare([arguments.tune, *arguments.against], arguments.space, arguments.repeats)
    tune, space, repeats = arguments.tune, arguments.space, range(arguments.repeats)

    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        cold = statistics.median(varitune(tune, space, work / f"plain{i}") for i in repeats)
        print(f"Varitune, every cache cold:        {cold:6.2f} s")
        warm = statistics.median(varitune(tune, space, work / f"plain{i}") for i in repeats)
        print(f"Varitune, --fresh, cubins cached:  {warm:6.2f} s  under 2 s: {verdict(warm < 2)}")

        heavy = Path(shutil.copyfile(space, work / space.name))
        (work / "stencil.cu").write_text(HEAVY + read_stencil(space)[0])
        reused = statistics.median(varitune(tune, heavy, work / f"heavy{i}") for i in repeats)
        alone = varitune(tune, heavy, work / "alone", VARITUNE_NO_PCH=1)
        print(f"With heavy headers, each alone:    {alone:6.2f} s")
        gain = f"{alone / reused:.2f}x; 3x: {verdict(alone >= 3 * reused)}"
        print(f"With heavy headers, by default:    {reused:6.2f} s  {gain}")

    if arguments.no_peer or importlib.util.find_spec("kernel_tuner") is None:
        print("Kernel Tuner was not run.")
        return
    version = importlib.metadata.version("kernel_tuner")
    for mode, bar in (("validating", 15), ("unchecked", 6)):
        seconds, _ = timed([sys.executable, HERE / "peer.py", space, mode], CUDA_CACHE_DISABLE=1)
        gain = f"{seconds / cold:.1f}x; {bar}x: {verdict(seconds >= bar * cold)}"
        print(f"{f'Kernel Tuner {version}, {mode}:':34} {seconds:6.2f} s  {gain}")


if __name__ == "__main__":
    main()
