"""Kernel Tuner on the stencil at n = 4096. usage: peer.py SPACE validating|unchecked"""

import sys
from pathlib import Path

import kernel_tuner
import numpy as np
from common import read_stencil

N = 4096


def main() -> None:
    source, parameters = read_stencil(Path(sys.argv[1]))
    image = np.random.default_rng(0).random((N + 6, N + 6), dtype=np.float32)
    arguments = [np.zeros((N, N), np.float32), image]
    kernel = ("stencil", f"#define N {N}\n{source}", (N, N), arguments)
    launch = {
        "grid_div_x": ["block_size_x", "tile_x"],
        "grid_div_y": ["block_size_y", "tile_y"],
        "lang": "nvcuda",
        "quiet": True,
    }
    answer = None
    if sys.argv[2] == "validating":
        trusted = {"block_size_x": 32, "block_size_y": 8, "tile_x": 1, "tile_y": 1, "use_shared": 0}
        answer = [kernel_tuner.run_kernel(*kernel, trusted, **launch)[0], None]
    results, _ = kernel_tuner.tune_kernel(*kernel, parameters, answer=answer, atol=1e-3, **launch)
    if sum(isinstance(result.get("time"), float) for result in results) != 144:
        raise SystemExit("Kernel Tuner did not time all of the 144 variants")


if __name__ == "__main__":
    main()
