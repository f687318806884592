"""The `tune` command, with NVIDIA's wheels in its reach."""

import os
import signal
import sys

from ._locations import PROGRAMS


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # the command would inherit Python's SIG_IGN
    os.execv(PROGRAMS / "tune", ["tune", *sys.argv[1:]])


if __name__ == "__main__":
    main()
