"""The kernels and spaces that the tests share."""

from pathlib import Path

import varitune

SCALE = """
__global__ void scale(const float* x, float* out, int n) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) out[i] = 2 * x[i];
}"""

# MODE 1 is wrong, and MODE 2 writes where nothing is.
FAULTY = """
__global__ void scale(const float* x, float* out, int n) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) out[MODE == 2 ? i + (1L << 42) : i] = (MODE == 1 ? 3 : 2) * x[i];
}"""

# It never ends but for BLOCK 32.
HANGING = SCALE.replace("if (i", "for (volatile int k = BLOCK > 32; k;) {} if (i")

# Two steps with scratch between them, a struct, a texture and a symbol.
PIPELINE = {
    "name": "pipeline",
    "kernel": {
        "code": """
          struct Rows { const int* data; int width; };
          __constant__ int weights[2];
          __global__ void weigh(Rows rows, cudaTextureObject_t view, int* between) {
            const int i = blockIdx.x * rows.width + threadIdx.x;
            between[i] = weights[0] * rows.data[i] + weights[1] * tex1Dfetch<int>(view, i);
          }
          __global__ void shift(const int* between, int* out, int by) {
            const int i = blockIdx.x * blockDim.x + threadIdx.x;
            out[i] = between[i] + by;
          }"""
    },
    "problems": [{"height": [2, 3], "half": [4, 8]}],
    "arguments": [
        {"name": "data", "type": "int32", "shape": ["height", "2 * half"]},
        {
            "name": "rows",
            "fields": ["data", {"name": "width", "type": "int32", "value": "2 * half"}],
        },
        {"name": "view", "texture": "data"},
        {"name": "weights", "symbol": True, "type": "int32", "shape": [2]},
        {"name": "between", "type": "int32", "shape": ["height", "2 * half"], "role": "scratch"},
        {"name": "out", "type": "int32", "shape": ["height", "2 * half"], "role": "out"},
        {"name": "by", "type": "int32", "value": 1},
    ],
    "launch": [
        {"entry": entry, "block": ["2 * half"], "grid": ["height"], "arguments": arguments}
        for entry, arguments in [
            ("weigh", ["rows", "view", "between"]),
            ("shift", ["between", "out", "by"]),
        ]
    ],
}


def double(inputs, problem):
    return {"out": 2 * inputs["x"]}


def scale_space(code=SCALE, **parameters):
    return {
        "kernel": {"code": code, "entry": "scale"},
        "problems": [{"n": 1000}],
        "parameters": parameters or {"BLOCK": [32, 64]},
        "arguments": [
            {"name": "x", "type": "float32", "shape": ["n"]},
            {"name": "out", "type": "float32", "shape": ["n"], "role": "out"},
            {"name": "n", "type": "int32", "value": "n"},
        ],
        "launch": {"block": ["BLOCK"], "grid": ["ceil_div(n, BLOCK)"]},
    }


def autotuned_scale(**changes):
    keys = {
        "code": SCALE,
        "entry": "scale",
        "outputs": ["out"],
        "parameters": {"BLOCK": [32, 64]},
        "block": ["BLOCK"],
        "grid": ["ceil_div(n, BLOCK)"],
        "reference": double,
    }
    return varitune.autotune(**keys | changes)


SLOW = """float delay = threadIdx.x;
  for (int k = 0; k < (FAST ? 0 : 3000); ++k) delay = delay * 0.5f + 1;
  if (delay > 1e30f) return;"""


def with_shortcut(parameters, body, **keys):
    """FAST wins wherever it passes."""
    code = f"__global__ void k({parameters}) {{ {SLOW} {body} }}"
    launch = {"block": [32], "grid": [1]}
    return varitune.autotune(
        code=code, outputs=["out"], parameters={"FAST": [0, 1]}, **launch | keys
    )


def count_trials():
    return sum(len(file.read_text().splitlines()) for file in Path().glob("cache/*/*.trials.jsonl"))
