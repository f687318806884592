"""Tunes CUDA kernels on PyTorch, CuPy and NumPy arrays, and launches the winners.

This package only carries arrays and functions to the C++ library and back. Its results are those of
the `tune` command, in the same files. docs/python.md is the manual.
"""

from . import _core, _locations
from ._commands import explain, lookup, tune
from ._errors import Error, InputError, NoDeviceError, TuningWarning
from ._kernel import Kernel, autotune
from ._progress import Progress
from ._results import Choice, Explanation, Report, Result, Results, Trial

__version__: str = _core.version
__all__ = [
    "Choice",
    "Error",
    "Explanation",
    "InputError",
    "Kernel",
    "NoDeviceError",
    "Progress",
    "Report",
    "Result",
    "Results",
    "Trial",
    "TuningWarning",
    "autotune",
    "explain",
    "lookup",
    "tune",
]

_core.set_executable_dir(_locations.PROGRAMS)
_locations.name_cuda_wheels()
