"""The kernels of the mutation benchmark, and what each takes."""

import re
from dataclasses import dataclass, field
from pathlib import Path

KERNELS = Path(__file__).resolve().parent / "kernels"
STORAGES = ["float32", "float16", "bfloat16"]
BLOCK = 64

# None is a multiple of a tile or of a block, so that forgetting the tail is a mistake.
ROWS, COLS, DEPTH, COUNT = 40, 250, 2010, 10_000
SIZES = {"rows": ROWS, "cols": COLS, "depth": DEPTH, "count": COUNT}
TABLE = ROWS * COLS
WHOLE = 20 * BLOCK  # for kernels whose blocks work together
TYPES = {"float": "float32", "__half": "float16", "int": "int32", "bool": "bool"}


def type_of(parameter: str, storage: str) -> str:
    name = parameter.replace("const ", "").split()[0].rstrip("*")
    return storage if name == "T" else TYPES.get(name, name.removesuffix("_t"))


@dataclass
class Buffer:
    name: str
    elements: int
    role: str
    parameter: str


@dataclass
class Subject:
    name: str
    threads: int
    elements: list[int]  # of each pointer parameter
    scalars: dict[str, float] = field(default_factory=dict)  # those that are no sizes

    def source(self) -> str:
        return (KERNELS / f"{self.name}.cu").read_text(encoding="utf-8")

    def listed(self, opening: str) -> list[str]:
        inside = re.split(r"[)}]", self.source().split(opening)[1])[0]
        return [item.strip() for item in inside.split(",")]

    def modes(self) -> list[str]:
        return self.listed("enum Mode {")

    def buffers(self) -> list[Buffer]:
        pointers = [text for text in self.listed("void kernel(") if "*" in text]
        buffers = []
        for text, elements in zip(pointers, self.elements, strict=True):
            name = text.split()[-1]
            role = "in" if text.startswith("const") else "out" if name == "out" else "inout"
            buffers.append(Buffer(name, elements, role, text))
        return buffers

    def storages(self) -> list[str]:
        return STORAGES if "T* " in self.source() else STORAGES[:1]

    def values(self, storage: str) -> list[dict[str, object]]:
        """The arguments that follow the buffers."""
        known = {**SIZES, **self.scalars, "mode": "MODE"}
        named = {text.split()[-1]: text for text in self.listed("void kernel(") if "*" not in text}
        return [
            {"name": name, "type": type_of(text, storage), "value": known[name]}
            for name, text in named.items()
        ]

    def sizes(self) -> dict[str, int]:
        names = [text.split()[-1] for text in self.listed("void kernel(")]
        return {name: SIZES[name] for name in names if name in SIZES}


SUBJECTS = [
    Subject("softmax", ROWS, [TABLE, TABLE]),
    Subject("layer_norm", ROWS, [TABLE, COLS, COLS, TABLE]),
    Subject("rms_norm", ROWS, [TABLE, COLS, TABLE]),
    Subject("product", ROWS * ROWS, [ROWS * DEPTH, DEPTH * ROWS, ROWS * ROWS]),
    Subject("linear_relu", COLS, [COLS * COLS, COLS, COLS, COLS]),
    Subject("row_mean", ROWS, [ROWS * DEPTH, ROWS]),
    Subject("dot", 1, [DEPTH, DEPTH, 1]),
    Subject("max_pool", COUNT, [4 * COUNT, COUNT]),
    Subject("scan", TABLE, [TABLE, TABLE]),
    Subject("heat_step", TABLE, [TABLE, TABLE]),
    Subject("filter", COUNT, [COUNT, 31, COUNT]),
    Subject("swiglu", COUNT, [COUNT] * 3),
    Subject("momentum_step", COUNT, [COUNT] * 3),
    Subject("adam_step", COUNT, [COUNT] * 4),
]

# Their mutants are right on ordinary inputs, or on most runs.
HARD_SUBJECTS = [
    Subject("brighten", COUNT, [COUNT] * 2),
    Subject("blend_bytes", COUNT, [COUNT] * 3),
    Subject("divide", COUNT, [COUNT] * 2),
    Subject("wide_sum", COLS, [16 * COLS, COLS]),
    Subject("midpoint", COUNT, [COUNT] * 3),
    Subject("integer_range", COLS, [32 * COLS, 2 * COLS]),
    Subject("bit_fields", COUNT, [COUNT] * 2),
    Subject("mix_samples", COUNT, [COUNT] * 3),
    Subject("masked_mean", COLS, [8 * COLS, 8 * COLS, COLS]),
    Subject("embedding", 4 * COLS, [4 * 128, COLS, 4 * COLS]),
    Subject("histogram", COUNT, [COUNT, 256]),
    Subject("segment_sums", COUNT, [COUNT, COUNT, 128]),
    Subject("scale_add", COUNT, [COUNT] * 3, {"alpha": 1, "beta": 0, "offset": 0}),
    Subject(
        "epilogue", COLS, [COLS] * 3, {"has_bias": True, "activation": 1, "slope": 0.1, "shift": 0}
    ),
    Subject("log_sum_exp", COLS, [16 * COLS, COLS]),
    Subject("activations", COUNT, [COUNT, 3 * COUNT]),
    Subject("unit_vectors", COLS, [8 * COLS] * 2),
    Subject("weighted_log", COUNT, [COUNT] * 3),
    Subject("mean_square", COLS, [126 * COLS, COLS]),
    Subject("gelu_scale", COUNT, [COUNT] * 2),
    Subject("block_sum", WHOLE, [WHOLE] * 2),
    Subject("tiled_weights", WHOLE, [4 * WHOLE, WHOLE]),
    Subject("block_flags", WHOLE, [WHOLE, 2 * WHOLE]),
    Subject("differences", COUNT, [COUNT, 4, COUNT]),
]
