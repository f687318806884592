import json
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

import numpy as np
import pytest
import varitune
from conftest import environment
from kernels import FAULTY, HANGING, count_trials, double, scale_space


def test_importing_needs_no_other_library():
    code = "import sys, varitune; print({'torch', 'cupy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_fault_harms_neither_the_caller_nor_its_arrays(arrays):
    def in_place(inputs, problem):
        assert problem == {"n": 300} and inputs["n"] == 300
        assert type(inputs["x"]) is type(x)
        inputs["x"] *= 2
        return {"out": inputs["x"]}

    x = arrays.random(300)
    before = arrays.host(x).copy()
    space = scale_space(FAULTY, BLOCK=[32], MODE=[0, 1, 2])
    [result] = varitune.tune(space, device=arrays.device, inputs={"x": x}, reference=in_place)
    statuses = {trial.parameters["MODE"]: trial.status for trial in result.trials}
    assert statuses == {0: "ok", 1: "wrong_result", 2: "fault"}
    assert result.best.validated and result.problem == {"n": 300}
    assert np.array_equal(arrays.host(x + 0), before)


def test_results_have_the_keys_of_the_command():
    Path("scale.json").write_text(json.dumps(scale_space() | {"reference": {"parameters": {}}}))
    results = varitune.tune("scale.json", device="host")
    command = [
        sys.executable,
        "-m",
        "varitune",
        "--space",
        "scale.json",
        "--device",
        "host",
        "--json",
    ]
    printed = json.loads(subprocess.check_output(command))["results"][0]
    assert printed.keys() == results[0].keys()
    assert printed["best"]["parameters"] == results[0].best.parameters
    assert all(trial["resumed"] for trial in printed["trials"])

    choice = varitune.lookup("scale", device="host", problem={"n": 1000})
    assert (choice.match, choice.parameters) == ("exact", results[0].best.parameters)
    explanation = varitune.explain(
        "scale.json", device="host", only={"BLOCK": 64}, against={"BLOCK": 32}
    )
    assert {explanation.slower.parameters["BLOCK"], explanation.faster.parameters["BLOCK"]} == {
        32,
        64,
    }
    assert "BLOCK=64" in repr(explanation)


def test_a_changed_input_or_reference_makes_trials_stale():
    def resumed(x, reference):
        [result] = varitune.tune(scale_space(), device="host", inputs={"x": x}, reference=reference)
        return {trial.resumed for trial in result.trials}

    x = np.linspace(1, 2, 100, dtype=np.float32)
    assert resumed(x, double) == {False}
    assert resumed(x.copy(), double) == {True}
    assert resumed(x + 1, double) == {False}
    assert resumed(x, lambda inputs, problem: 2.00001 * inputs["x"]) == {False}


def test_rivals_are_timed_stored_and_shown(arrays):
    def slow(inputs, problem):
        for _ in range(20):
            inputs["x"] * 2

    x = arrays.random(500)
    rivals = {"<once>": lambda: x * 2, "twenty times": slow}
    results = varitune.tune(
        scale_space(), device=arrays.device, inputs={"x": x}, reference=double, rivals=rivals
    )
    once, twenty = results[0].rivals
    assert (once.name, twenty.name) == tuple(rivals)
    assert 0 < once.time_us < twenty.time_us
    assert "twenty times takes" in repr(results) and "<once>" not in results._repr_html_()
    results.write_report("report.md")
    assert "&lt;once&gt; takes" in Path("report.md").read_text()
    assert results.report()._repr_html_().startswith('<iframe srcdoc="&lt;!')


def test_a_report_replaces_neither_its_space_nor_its_winners():
    space = Path("scale.json")
    space.write_text(json.dumps(scale_space() | {"reference": "none"}))
    results = varitune.tune(space, device="host", problem={"n": 64}, budget=1)
    for file in (space, results.cache_dir / "host" / "scale.json"):
        before = file.read_bytes()
        with pytest.raises(varitune.InputError, match="being read"):
            results.write_report(file)
        assert file.read_bytes() == before


def test_fills_reach_the_reference_and_trials_a_data_frame():
    pytest.importorskip("pandas")
    results = varitune.tune(
        scale_space(), device="host", problem=[{"n": 10}, {"n": np.int64(20)}], reference=double
    )
    frame = results.to_dataframe()
    assert sorted(zip(frame.n, frame.BLOCK, strict=True)) == [
        (10, 32),
        (10, 64),
        (20, 32),
        (20, 64),
    ]
    assert frame.winner.sum() == 2 and (frame.status == "ok").all()


def test_the_reference_s_exception_arrives_with_its_traceback():
    def broken_reference(inputs, problem):
        return 1 / 0

    with pytest.raises(ZeroDivisionError) as raised:
        varitune.tune(scale_space(), device="host", reference=broken_reference)
    assert "broken_reference" in "".join(traceback.format_tb(raised.tb))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"inputs": {"y": np.ones(4, np.float32)}},
            "has 'y', and the space's input buffers are: x",
        ),
        ({"inputs": {"x": np.ones(4)}}, "'x' has the dtype float64"),
        ({"inputs": {"x": [1, 2]}}, "'x' has to be an array"),
        ({"problem": {"n": 5}}, r"'x' has the shape \[4\], and its size has to be \[5\]"),
        ({"problem": {"m": 5}}, "no value named 'm'"),
        ({"reference": lambda inputs, problem: {"y": 1}}, r"outputs \['out'\], and gave \['y'\]"),
        ({"reference": lambda inputs, problem: np.ones(3)}, r"'out' has the size \[4\]"),
        ({"budget": 0.5}, "budget"),
        ({"strategy": "bays"}, "did you mean 'bayes'"),
    ],
)
def test_bad_input_is_named(changes, message):
    keys = {"device": "host", "inputs": {"x": np.ones(4, np.float32)}, "reference": double}
    with pytest.raises(varitune.InputError, match=message):
        varitune.tune(scale_space(), **keys | changes)
    assert count_trials() == 0


def test_a_mistake_in_a_dict_names_its_key():
    with pytest.raises(varitune.InputError, match=r"<scale>: constraints\[0\].*BLOCKS"):
        varitune.tune(scale_space() | {"constraints": ["BLOCKS > 1"]}, reference=double)


def test_a_bar_is_drawn_where_it_is_asked_for(capfd):
    varitune.tune(scale_space(), device="host", reference=double, progress=True)
    assert "scale n=1000: 100%" in capfd.readouterr().err
    varitune.tune(scale_space(), device="host", reference=double)
    assert capfd.readouterr().err == ""


def test_ctrl_c_ends_a_run_that_hangs_and_keeps_its_trials():
    script = """if True:
        import kernels, varitune
        space = kernels.scale_space(kernels.HANGING)
        varitune.tune(space, device="host", reference=kernels.double, timeout=600, jobs=1)
    """
    child = subprocess.Popen(
        [sys.executable, "-c", script],
        stderr=subprocess.PIPE,
        env=environment(),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while count_trials() == 0 and child.poll() is None:
        time.sleep(0.05)
    child.send_signal(signal.SIGINT)
    assert b"KeyboardInterrupt" in child.communicate(timeout=120)[1]
    [result] = varitune.tune(scale_space(HANGING, BLOCK=[32]), device="host", reference=double)
    assert [trial.resumed for trial in result.trials] == [True]
