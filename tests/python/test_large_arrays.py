"""Calls whose arrays are too large to copy, which are searched on an excerpt."""

import functools
from pathlib import Path

import numpy as np
import pytest
import varitune

ROWS, WIDTH = 4201, 4096  # 66 MiB of float32

# Each MODE but 0 goes wrong from row 4,100 on, which an excerpt does not reach: it gives other
# values, writes an input, writes far outside every array, or writes nothing.
TWICE = """
__global__ void twice(const float* x, float* out, int rows, int width) {
  const long row = blockIdx.x, start = row * width;
  const bool is_late = row >= 4100;
  if (MODE == 4 && is_late) return;
  for (int i = threadIdx.x; i < width; i += BLOCK)
    out[start + i] = (MODE == 1 && is_late ? 3 : 2) * x[start + i];
  if (MODE == 2 && is_late) const_cast<float*>(x)[0] = 7;
  if (MODE == 3 && is_late) out[1L << 42] = 7;
}"""


def make_twice(modes=(0,), **keys):
    keys.setdefault("reference", lambda inputs, problem: 2 * inputs["x"])
    return varitune.autotune(
        code=TWICE,
        outputs=["out"],
        parameters={"BLOCK": [32, 64], "MODE": list(modes)},
        block=["BLOCK"],
        grid=["rows"],
        **keys,
    )


def searches_the_whole(arrays, call):
    """For a call that an excerpt will not do for. The CPU refuses to search so large a whole."""
    if arrays.on_gpu:
        call()
    else:
        with pytest.raises(varitune.Error, match="the CPU takes on at most"):
            call()
    return arrays.on_gpu


def sizes_of(kernel, name="rows"):
    return [each.problem[name] for each in kernel.results]


def test_the_reference_sees_an_excerpt_and_the_winner_is_stored_for_the_whole(arrays):
    seen = []

    def reference(inputs, problem):
        seen.append(inputs["x"].shape[0] * inputs["x"].shape[1])
        return 2 * inputs["x"]

    twice = make_twice(reference=reference)
    x, out = arrays.random(ROWS, WIDTH), arrays.zeros(ROWS, WIDTH)
    choice = twice.prepare(x, out, ROWS, WIDTH)
    assert not arrays.host(out).any()
    assert (choice.match, choice.parameters) == ("exact", twice.results[0].best.parameters)
    whole, excerpt = sizes_of(twice)
    assert (whole, excerpt % 128) == (ROWS, ROWS % 128)
    assert max(seen) < ROWS * WIDTH / 2
    assert "twice" in twice.results.report()._repr_html_()
    stored = varitune.Kernel("twice")
    stored(x, out, ROWS, WIDTH)
    assert stored.prepare(x, out, ROWS, WIDTH).match == "exact"
    np.testing.assert_array_equal(arrays.host(out), 2 * arrays.host(x))


@pytest.mark.parametrize("modes", [(1, 0), (0, 2), (0, 3), (4, 0)])
def test_a_variant_that_is_right_only_on_the_excerpt_is_caught_and_harms_nothing(arrays, modes):
    twice = make_twice(modes, constraints=["BLOCK == 32"])
    x, out = arrays.random(ROWS, WIDTH), arrays.zeros(ROWS, WIDTH)
    before = arrays.host(x).copy()
    if searches_the_whole(arrays, lambda: twice(x, out, ROWS, WIDTH)):
        assert sizes_of(twice) == [ROWS]
        assert twice.results[0].best.parameters["MODE"] == 0
        np.testing.assert_array_equal(arrays.host(out), 2 * before)
    np.testing.assert_array_equal(arrays.host(x), before)


def make_late(late, reference=lambda inputs, problem: 2 * inputs["x"], **keys):
    """MODE 1 runs a statement in the rows that an excerpt does not reach, and is slower."""
    return varitune.autotune(
        code="""__global__ void late(const float* x, float* out, int rows, int width) {
          const bool is_late = blockIdx.x >= 4100;
          for (int i = blockIdx.x * width + threadIdx.x; i < (blockIdx.x + 1) * width; i += 32) {
            volatile float factor = 2;
            for (int again = 0; again < 4 * MODE; ++again) factor = factor * 1;
            if (is_late) { LATE; }
            out[i] = factor * x[i];
          }
        }""".replace("LATE", late),
        outputs=["out"],
        parameters={"MODE": [0, 1]},
        block=[32],
        grid=["rows"],
        reference=reference,
        **keys,
    )


def test_a_finalist_on_the_cpu_cannot_reach_the_callers_memory():
    x, out = np.random.default_rng(0).random((2, ROWS, WIDTH), np.float32)
    own = np.zeros(1, np.float32)
    late = make_late(f"if (MODE) *reinterpret_cast<float*>({own.ctypes.data}L) = 7")
    with pytest.raises(varitune.Error, match="the CPU takes on at most"):
        late(x, out, ROWS, WIDTH)
    assert own[0] == 0


def test_a_finalist_on_the_cpu_has_a_deadline(monkeypatch):
    hasty = functools.partial(varitune._tuner.make_options, timeout=2)
    monkeypatch.setattr(varitune._tuner, "make_options", hasty)
    x, out = np.random.default_rng(0).random((2, ROWS, WIDTH), np.float32)
    with pytest.raises(varitune.Error, match="the CPU takes on at most"):
        make_late("while (MODE && factor == 2) {}")(x, out, ROWS, WIDTH)


def test_a_runner_up_is_held_to_the_reference_and_not_to_the_baseline(arrays):
    late = make_late("factor = MODE ? 2.032f : 2.016f", tolerance={"abs": 0, "rel": 0.01})
    x, out = arrays.random(ROWS, WIDTH), arrays.zeros(ROWS, WIDTH)
    if searches_the_whole(arrays, lambda: late(x, out, ROWS, WIDTH)):
        assert [each.parameters for each in late.results[0].trials if each.status == "ok"] == [
            {"MODE": 0}
        ]


@pytest.mark.parametrize("is_last_row_wrong", [False, True])
def test_an_output_of_several_pieces_is_compared_to_its_end(arrays, is_last_row_wrong):
    rows, seen = 2 * ROWS, []

    def reference(inputs, problem):
        seen.append(problem["rows"])
        return 2 * inputs["x"]

    late = make_late(f"factor += MODE * (blockIdx.x == {rows - is_last_row_wrong})", reference)
    x, out = arrays.random(rows, WIDTH), arrays.zeros(rows, WIDTH)
    if is_last_row_wrong:
        searches_the_whole(arrays, lambda: late.prepare(x, out, rows, WIDTH))
    else:
        late.prepare(x, out, rows, WIDTH)
    assert (rows in seen) == is_last_row_wrong


def test_the_whole_is_timed_under_sustained_load(arrays):
    twice = make_twice(constraints=["BLOCK == 32"], timing={"sustained": "50ms"})
    twice.prepare(arrays.random(ROWS, WIDTH), arrays.zeros(ROWS, WIDTH), ROWS, WIDTH)
    assert [each.best.sustained_s for each in twice.results] == [0.05, 0.05]


def test_a_card_that_is_disturbed_only_on_the_whole_gives_a_warning(torch_on_gpu, monkeypatch):
    def disturb(progress):
        if progress.problem["rows"] == ROWS:
            monkeypatch.setenv("CUDA_LAUNCH_BLOCKING", "1")

    x = torch_on_gpu.rand(ROWS, WIDTH, device="cuda")
    with pytest.warns(varitune.TuningWarning, match="were timed, CUDA_LAUNCH_BLOCKING"):
        make_twice(progress=disturb).prepare(x, x.clone(), ROWS, WIDTH)


@pytest.mark.parametrize("reference", ["function", "variant"])
def test_a_fault_that_all_finalists_share_is_caught_by_the_reference(arrays, reference):
    keys = {} if reference == "function" else {"reference": {"parameters": {"MODE": 0}}}
    twice = make_twice([1], **keys)
    x, out = arrays.random(ROWS, WIDTH), arrays.zeros(ROWS, WIDTH)
    with pytest.raises(varitune.Error, match="no variant works"):
        twice(x, out, ROWS, WIDTH)
    assert not arrays.host(out).any()


def test_a_reference_whose_rows_depend_on_their_place_sees_the_whole_once(arrays):
    seen = []

    def reference(inputs, problem):
        inputs["x"] += arrays(np.arange(problem["rows"])[:, None])
        seen.append(problem["rows"])
        return inputs["x"]

    number = varitune.autotune(
        code="""__global__ void number(const float* x, float* out, int rows, int width) {
          for (int i = threadIdx.x; i < width; i += 32)
            out[blockIdx.x * width + i] = x[blockIdx.x * width + i] + blockIdx.x;
        }""",
        outputs=["out"],
        block=[32],
        grid=["rows"],
        automatic=False,
        reference=reference,
    )
    x, out = arrays.random(ROWS, WIDTH), arrays.zeros(ROWS, WIDTH)
    before = arrays.host(x).copy()
    number.prepare(x, out, ROWS, WIDTH)
    assert (len(number.results), seen.count(ROWS)) == (2, 1)
    np.testing.assert_array_equal(arrays.host(x), before)


def test_rows_that_only_the_whole_call_leaves_alone_keep_their_values(arrays):
    twice = make_twice([4], reference=None, constraints=["BLOCK == 32"])
    x, out = arrays.random(ROWS, WIDTH), arrays.zeros(ROWS, WIDTH) + 5
    if searches_the_whole(arrays, lambda: twice(x, out, ROWS, WIDTH)):
        np.testing.assert_array_equal(arrays.host(out)[:4100], 2 * arrays.host(x)[:4100])
    assert (arrays.host(out)[4100:] == 5).all()


def test_a_cut_that_breaks_a_rule_between_the_sizes_blames_no_variant(arrays):
    mean = varitune.autotune(
        code="""__global__ void share(const float* x, float* out, int rows, int width, int count) {
          for (long i = blockIdx.x * long(width) + threadIdx.x; i < (blockIdx.x + 1L) * width;
               i += BLOCK) out[i] = x[i] / (count / 2);
        }""",
        outputs=["out"],
        parameters={"BLOCK": [32, 64]},
        block=["BLOCK"],
        grid=["rows"],
        reference=lambda inputs, problem: inputs["x"] / len(inputs["x"]),
    )
    x, out = arrays.random(ROWS, WIDTH), arrays.zeros(ROWS, WIDTH)
    if searches_the_whole(arrays, lambda: mean(x, out, ROWS, WIDTH, 2 * ROWS)):
        np.testing.assert_allclose(arrays.host(out), arrays.host(x) / ROWS, rtol=1e-6)
    assert not any("wrong_result" in each.read_text() for each in Path().rglob("*.jsonl"))


def test_an_update_in_place_happens_once(arrays):
    add = varitune.autotune(
        code="""__global__ void add(const float* x, float* y, int rows, int width) {
          for (int i = threadIdx.x; i < width; i += 32)
            y[blockIdx.x * width + i] += x[blockIdx.x * width + i];
        }""",
        outputs=["y"],
        block=[32],
        grid=["rows"],
        budget=6,
        reference=lambda inputs, problem: inputs["y"] + inputs["x"],
    )
    x, y = arrays.random(ROWS, WIDTH), arrays.zeros(ROWS, WIDTH) + 1
    add(x, y, ROWS, WIDTH)
    assert len(add.results) == 2
    np.testing.assert_array_equal(arrays.host(y), arrays.host(x) + 1)


def make_gather(reference):
    return varitune.autotune(
        code="""__global__ void gather(const float* pool, const int* pages, float* out, int width) {
          for (int i = threadIdx.x; i < width; i += BLOCK)
            out[blockIdx.x * width + i] = pool[long(pages[blockIdx.x]) * width + i];
        }""",
        outputs=["out"],
        shapes={"pages": ["count"]},
        parameters={"BLOCK": [32, 64]},
        block=["BLOCK"],
        grid=["count"],
        reference=reference,
    )


def test_a_table_is_cut_and_its_indices_follow(arrays):
    gather = make_gather(lambda inputs, problem: inputs["pool"][inputs["pages"]])
    wanted = [2 * ROWS - 1, 5, ROWS, 77, 4000]
    pool, out = arrays.random(2 * ROWS, WIDTH), arrays.zeros(len(wanted), WIDTH)
    gather(pool, arrays(wanted, np.int32), out, WIDTH)
    whole, excerpt = sizes_of(gather, "pool_dim0")
    assert excerpt < whole / 2
    np.testing.assert_array_equal(arrays.host(out), arrays.host(pool)[wanted])


WRITES = {
    "never": None,
    "in place": lambda pool: pool.zero_(),
    "through data": lambda pool: pool[5].data.zero_(),
    "through a pointer": lambda pool: pool.untyped_storage().fill_(0),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_table_is_shared_with_a_reference_unless_that_writes_it(torch_device, write):
    torch = pytest.importorskip("torch")
    seen = []

    def reference(inputs, problem):
        table = inputs["pool"]
        rows = table[inputs["pages"]]
        if len(table) == 2 * ROWS:  # which no excerpt shows
            if WRITES[write]:
                WRITES[write](table)
            pool[0, 0] += 1  # which only a table that is shared shows
            seen.append(bool(table[0, 0] == pool[0, 0]))
            pool[0, 0] = before[0, 0]
        return rows

    pool = torch.rand(2 * ROWS, WIDTH, device=torch_device)
    before, pages = pool.clone(), torch.tensor([2 * ROWS - 1, 5, 77], device=torch_device).int()
    out = pool.new_zeros(3, WIDTH)
    make_gather(reference)(pool, pages, out, WIDTH)
    assert torch.equal(pool, before)
    assert seen == [write == "never"]
    assert torch.equal(out, pool[pages])
