"""What a command costs, with cold caches."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

Command = list[Any]


class Failed(Exception):
    pass


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    megabytes: float  # the peak of its largest process


def measure(command: Command, limit_s: float) -> Cost:
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        try:
            child = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                env={**os.environ, "XDG_CACHE_HOME": home, "CUDA_CACHE_DISABLE": "1"},
                start_new_session=True,
            )
        except OSError as error:
            raise Failed(str(error)) from None
        deadline = threading.Timer(limit_s, os.killpg, (child.pid, signal.SIGKILL))
        deadline.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
        except KeyboardInterrupt:
            os.killpg(child.pid, signal.SIGKILL)
            raise
        finally:
            deadline.cancel()
        wall_s = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            errors.seek(0)
            words = " ".join(errors.read()[-300:].split())
            raise Failed(
                f"{command[0]} ended with {child.returncode} after {wall_s:.1f} s: {words}"
            )
    return Cost(usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss * 1024 / 1e6)


def in_turn(costs: Iterable[Cost]) -> Cost:
    """The cost of running commands one after another."""
    cpu_s, wall_s, megabytes = zip(*costs, strict=True)
    return Cost(sum(cpu_s), sum(wall_s), max(megabytes))
