"""Tunes a transpose on CuPy's arrays, asks why padding matters, and launches the winner."""

import cupy
import varitune

space = {
    "kernel": {
        "entry": "transpose",
        "code": """
        __global__ void transpose(const float* a, float* out, int rows, int columns) {
          __shared__ float tile[32][32 + PAD];
          const int x0 = blockIdx.x * 32, y0 = blockIdx.y * 32, lane = threadIdx.x;
          for (int y = threadIdx.y; y < 32; y += WARPS)
            if (y0 + y < rows && x0 + lane < columns)
              tile[y][lane] = a[(y0 + y) * columns + x0 + lane];
          __syncthreads();
          for (int x = threadIdx.y; x < 32; x += WARPS)
            if (x0 + x < columns && y0 + lane < rows)
              out[(x0 + x) * rows + y0 + lane] = tile[lane][x];
        }""",
    },
    "problems": [{"rows": 1024, "columns": 1024}],
    "parameters": {"PAD": [0, 1], "WARPS": [8, 2, 4, 16]},
    "arguments": [
        {"name": "a", "type": "float32", "shape": ["rows", "columns"]},
        {"name": "out", "type": "float32", "shape": ["columns", "rows"], "role": "out"},
        {"name": "rows", "type": "int32", "value": "rows"},
        {"name": "columns", "type": "int32", "value": "columns"},
    ],
    "launch": {"block": [32, "WARPS"], "grid": ["ceil_div(columns, 32)", "ceil_div(rows, 32)"]},
}

a = cupy.random.rand(3000, 2000, dtype="float32")
results = varitune.tune(
    space,
    inputs={"a": a},  # the problem follows from its shape
    reference=lambda inputs, problem: {"out": inputs["a"].T},
    rivals={"CuPy": lambda inputs, problem: inputs["a"].T.copy()},
)
print(results)
print(
    varitune.explain(
        space, inputs={"a": a}, reference=lambda inputs, problem: inputs["a"].T, against={"PAD": 0}
    )
)

out = cupy.empty((2000, 3000), "float32")
varitune.Kernel(space)(a, out, 3000, 2000)
assert (out == a.T).all()
