"""The library's exceptions and warnings."""

import sys
import warnings
from types import FrameType


class Error(RuntimeError):
    """Something in the environment failed, or no variant works."""

    __module__ = "varitune"


class InputError(Error, ValueError):
    """The caller's input is at fault. The message names the argument or the key."""

    __module__ = "varitune"


class NoDeviceError(Error):
    """The device that was asked for does not exist."""

    __module__ = "varitune"


class PartlyWrittenError(Error):
    """The reference leaves a part of `output` unwritten."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


class TuningWarning(UserWarning):
    """What the `tune` command would print after "warning:"."""

    __module__ = "varitune"


def warn(text: str) -> None:
    """Warns at the caller's own line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, TuningWarning, stacklevel=level)
