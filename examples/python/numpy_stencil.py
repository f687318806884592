"""Checks a kernel against NumPy where there is no GPU. One of its variants has a mistake."""

import numpy as np
import varitune

smooth = varitune.autotune(
    code="""
    __global__ void smooth(const float* x, float* out, int n) {
      const int i = blockIdx.x * 64 + threadIdx.x;
      const int left = WRAP_BY_MODULO ? (i - 1) % n : (i + n - 1) % n;
      if (i < n) out[i] = (x[left] + x[i]) / 2;
    }""",
    outputs=["out"],
    parameters={"WRAP_BY_MODULO": [False, True]},
    block=[64],
    grid=["ceil_div(n, 64)"],
    reference=lambda inputs, problem: {"out": (np.roll(inputs["x"], 1) + inputs["x"]) / 2},
)

x = np.random.default_rng(0).random(1000, np.float32)
out = np.empty_like(x)
smooth(x, out, x.size)  # NumPy's arrays are on the CPU, so that is where it is tuned and run
results = smooth.results
print(results)
assert np.allclose(out, (np.roll(x, 1) + x) / 2)
