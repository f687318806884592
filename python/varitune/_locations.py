"""Where the package's programs and NVIDIA's wheels are."""

import os
import sys
from pathlib import Path

PROGRAMS = (Path(__file__).parent / "bin").resolve()


def name_cuda_wheels() -> None:
    """Tells the library where NVRTC's wheel is, in a way that its workers inherit."""
    for entry in sys.path:
        for root in (Path(entry, "nvidia/cu13"), Path(entry, "nvidia/cuda_nvrtc")):
            if any(root.glob("lib/libnvrtc.so.*")):
                os.environ["VARITUNE_CUDA_WHEELS"] = str(root.absolute())
                return
