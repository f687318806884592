"""A large call is tuned on a part of its arrays, and then checked as a whole."""

import numpy as np
import pytest
from kernels import with_shortcut

pytestmark = pytest.mark.filterwarnings("ignore:.*no stored winner suits")

ROWS, WIDTH = 4096 + 3, 16384  # 256 MiB
PICK = "const float* pool, const int* at, float* out, int count, int width"
PICKED = "for (int i = threadIdx.x; i < count; i += 32) out[i] = pool[at[i] * width + 1];"


def tuned_problem(kernel):
    return kernel.results[0].problem


@pytest.mark.parametrize("rows_that_work", [ROWS, ROWS - 1])
def test_the_first_rows_are_tuned_and_the_rest_is_checked_live(arrays, rows_that_work):
    met = set()

    def reference(inputs, problem):
        met.add(len(inputs["x"]))
        return 2 * inputs["x"][:, 0]

    kernel = with_shortcut(
        "const float* x, float* out, int rows",
        f"""for (int i = threadIdx.x; i < (FAST ? min(rows, {rows_that_work}) : rows); i += 32)
              out[i] = 2 * x[size_t(i) * WIDTH];""",
        shapes={"x": ["rows", "width"]},
        defines={"WIDTH": "width"},
        reference=reference,
    )
    x, out = arrays.zeros(ROWS, WIDTH), arrays.zeros(ROWS)
    x[:, 0] = arrays.random(ROWS)
    if rows_that_work == ROWS:
        kernel(x, out, ROWS)
    else:
        with pytest.warns(match="differs from the baseline"):
            kernel(x, out, ROWS)
    assert tuned_problem(kernel)["rows"] == (2048 if arrays.on_gpu else 1024) + 3
    assert max(met) < ROWS * 0.6
    out *= 0
    kernel(x, out, ROWS)
    assert np.array_equal(arrays.host(out), 2 * arrays.host(x[:, 0]))
    assert kernel.prepare(x, out, ROWS).parameters["FAST"] == (rows_that_work == ROWS)


def pick(arrays, at, **keys):
    kernel = with_shortcut(PICK, PICKED, **keys)
    pool, out = arrays.random(30000, 64), arrays.zeros(len(at))
    for _ in range(2):
        kernel(pool, arrays(at, np.int32), out, len(at), 64)
        assert np.array_equal(arrays.host(out), arrays.host(pool)[at, 1])
    assert kernel.prepare(pool, arrays(at, np.int32), out, len(at), 64).parameters["FAST"] == 1
    return tuned_problem(kernel)["pool_dim0"]


def test_a_table_is_cut_to_what_its_indices_can_reach(arrays):
    at = np.random.default_rng(0).permutation(30000)[:100]
    assert pick(arrays, at, reference=lambda inputs, _: inputs["pool"][inputs["at"], 1]) == 200


def test_offsets_keep_their_table(arrays):
    assert pick(arrays, np.arange(100) * 300) == 30000


def test_a_reference_of_one_size_gets_the_whole_call(arrays):
    at = np.random.default_rng(0).permutation(30000)[:100]

    def reference(inputs, problem):
        return inputs["pool"].reshape(30000, 64)[inputs["at"], 1]

    assert pick(arrays, at, reference=reference) == 30000
