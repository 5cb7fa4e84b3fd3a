"""twite bench. Times are only held against each other, never against a number."""

import json
from collections import Counter

import numpy as np
import pytest

from support.builder import Model, Subgraph, options
from support.command import command, echo, refusal, save
from support.graphs import apply, composite, function
from support.sequences import doubling_loop, on_terminal, recurrent, report

QUICK = ("--warmup", 1, "--runs", 3)


@pytest.fixture
def model(tmp_path):
    return save(tmp_path / "model.tflite", recurrent())


def convolution():
    m = Model()
    x = m.input("float32", [1, 9, 7, 5])
    weights = m.constant("float32", m.values("float32", [6, 2, 2, 5]))
    settings = options("Conv2DOptions", padding=1, strideW=1, strideH=1)
    y = m.tensor("float32", name='"y"\x1b[2J')
    m.op("CONV_2D", [x, weights, m.constant("float32", np.zeros(6))], y, settings)
    return m


def lookup():
    """Fails for an index other than 0 or 1."""
    m = Model()
    operands = [m.constant("float32", [1, 2]), m.input("int32", [1])]
    m.op("GATHER", operands, m.tensor("float32"), options("GatherOptions"))
    return m


@pytest.mark.parametrize("runs", [1, 2, 137, 20000])
def test_statistics_follow_from_the_times(model, runs):
    found = report("bench", model, "--warmup", 4, "--runs", runs, "--times")
    times = found["times_ms"]
    assert (found["runs"], len(times), found["warmup_runs"]) == (runs, runs, 4)
    expected = {
        "min": min(times),
        "median": np.median(times),
        "mean": np.mean(times),
        "p90": np.percentile(times, 90),
        "p99": np.percentile(times, 99),
        "max": max(times),
        "deviation": np.std(times),
    }
    assert {key: found[f"{key}_ms"] for key in expected} == pytest.approx(expected, rel=1e-6)
    assert found["load_ms"] > found["plan_ms"] and {"first_run_ms", "cpu_ms"} <= found.keys()


def test_long_series_is_sampled(model):
    found = report("bench", model, "--warmup", 0, "--runs", 50000)
    order = [found[f"{key}_ms"] for key in ("min", "median", "p90", "p99", "max")]
    assert found["runs"] == 50000 and order == sorted(order) and "times_ms" not in found


def test_time_limit(model):
    assert report("bench", model, "--warmup", 0, "--time", 0.01)["runs"] >= 1
    assert (
        report("bench", model, "--warmup", 0, "--time", 0.01, "--runs", 2 * 10**9)["runs"] < 10**9
    )
    assert report("bench", model, "--warmup", 0, "--time", 1000, "--runs", 3)["runs"] == 3


def test_defaults(model):
    text = command("bench", model).stdout
    for figure in ("load", "first run", "min", "median", "p99", "CPU time", "peak memory"):
        assert f"\n{figure} " in text
    assert "generated" in text and "PASSED" not in text


def test_memory_is_the_models_own(tmp_path):
    ballast = np.ones(1 << 24)  # getrusage would pass this process's peak on to the command
    big = save(tmp_path / "big.tflite", echo("float64", [1 << 19]))
    found = report("bench", big, *QUICK)
    assert 1 << 22 <= found["model_memory_bytes"] < found["peak_memory_bytes"] < ballast.nbytes


def test_threshold(model):
    assert "PASSED" in command("bench", model, *QUICK, "--threshold", 1e9).stdout
    failed = command("bench", model, *QUICK, "--threshold", 1e-9, status=1)
    assert "FAILED: the median time" in failed.stdout
    found = report("bench", model, *QUICK, "--threshold=p99=1e-9", "--threshold=min=1e9", status=1)
    assert not found["passed"] and len(found["failures"]) == 1 and "p99" in found["failures"][0]


@pytest.mark.parametrize(
    "flag",
    ["--runs=0", "--time=0", "--warmup=-1", "--threshold=0", "--threshold=p9=1", "--threshold=5s"],
)
def test_bad_usage(model, flag):
    assert flag.split("=")[0] in refusal("bench", model, flag)


def test_given_inputs_take_turns(tmp_path):
    model = save(tmp_path / "model.tflite", lookup())
    good, bad = (save(tmp_path / f"{i}.npy", np.int32([i])) for i in (1, 9))
    assert not report("bench", model, "-i", good, *QUICK)["inputs"][0]["generated"]
    assert "GATHER" in refusal("bench", model, "-i", good, bad, *QUICK)


def test_reset(tmp_path):
    """The model looks up the number of its runs, so it fails in the third without a reset."""
    m = Model()
    handle = m.op(
        "VAR_HANDLE", [], m.tensor("resource"), options("VarHandleOptions", sharedName="n")
    )
    start = Subgraph(m)
    same = start.op(
        "VAR_HANDLE", [], start.tensor("resource"), options("VarHandleOptions", sharedName="n")
    )
    start.op("ASSIGN_VARIABLE", [same, start.constant("int32", [0])], [])
    m.op("CALL_ONCE", [], [], options("CallOnceOptions", initSubgraphIndex=start.index))
    count = m.op("READ_VARIABLE", [handle], m.tensor("int32", [1]))
    more = m.op("ADD", [count, m.constant("int32", [1])], m.tensor("int32", [1]))
    m.op("ASSIGN_VARIABLE", [handle, more], [])
    m.op("GATHER", [m.constant("int8", [1, 2]), count], m.tensor("int8"), options("GatherOptions"))
    model = save(tmp_path / "model.tflite", m)
    assert "GATHER" in refusal("bench", model, *QUICK)
    assert report("bench", model, *QUICK, "--reset")["runs"] == 3


@pytest.mark.parametrize("backend", ["cpu", "ref"])
def test_profile(tmp_path, backend):
    model = save(tmp_path / "model.tflite", convolution())
    flags = (*QUICK, "--profile", "--backends", backend)
    found = report("bench", model, *flags)["profile"]
    (step,) = found["steps"]
    assert (found["runs"], step["operator"], step["node"], step["calls"]) == (3, "CONV_2D", 0, 1)
    assert step["output_shape"] == [1, 8, 6, 6] and step["multiply_adds"] == 8 * 6 * 6 * 2 * 2 * 5
    assert step["gmacs_per_second"] == pytest.approx(step["multiply_adds"] / step["ms"] / 1e6)
    assert found["operators"][0]["percent"] == found["total"]["percent"] == pytest.approx(100)
    text = command("bench", model, *flags).stdout
    assert "GMAC/s" in text and text.count("CONV_2D") == 2 and "\x1b" not in text


@pytest.mark.parametrize("backend", ["cpu", "ref"])
def test_an_svdf_counts_both_its_products(tmp_path, backend):
    m = Model()
    weights = [m.constant("float32", m.values("float32", shape)) for shape in ([4, 7], [4, 5], [4])]
    operands = [m.input("float32", [2, 7]), *weights, m.tensor("float32", [2, 20], variable=True)]
    m.op("SVDF", operands, m.tensor("float32"), options("SVDFOptions", rank=1))
    model = save(tmp_path / "model.tflite", m)
    timed = report("bench", model, *QUICK, "--profile", "--backends", backend)["profile"]["total"]
    (described,) = report("info", model)["subgraphs"]
    assert timed["multiply_adds"] == described["multiply_adds"] == 2 * 4 * (7 + 5)


def test_profile_and_trace_of_a_loop(tmp_path):
    model, path = save(tmp_path / "model.tflite", doubling_loop(8)), tmp_path / "trace.json"
    flags = *QUICK, "--profile", "--trace", path, "--backends=ref"
    steps = report("bench", model, *flags)["profile"]["steps"]
    calls = {(step["subgraph"], step["operator"]): step["calls"] for step in steps}
    assert calls[0, "WHILE"] == 1 and calls[2, "NEG"] == calls[2, "(planning)"] == 3

    events = [e for e in json.loads(path.read_text())["traceEvents"] if e["ph"] == "X"]
    names = Counter(event["name"] for event in events)
    assert (names["run"], names["WHILE"], names["subgraph 1"], names["NEG"]) == (4, 4, 16, 12)
    around = []
    for event in events:
        start = round(event["ts"] * 1000)
        end = start + round(event["dur"] * 1000)
        around = [(name, until) for name, until in around if until > start]
        assert not around or end <= around[-1][1]
        if event["name"] == "NEG":
            assert [name for name, _ in around] == ["run", "WHILE", "subgraph 2"]
        around.append((event["name"], end))

    def in_each_later_run(name):
        return np.reshape([e["dur"] for e in events if e["name"] == name], (4, -1))[1:].sum(1) / 1e3

    inside = in_each_later_run("subgraph 1") + in_each_later_run("subgraph 2")
    own = np.median(in_each_later_run("WHILE") - inside)
    assert steps[0]["ms"] == pytest.approx(own, abs=1e-6)


@pytest.mark.parametrize("backend", ["cpu", "ref"])
def test_the_steps_of_a_composite_are_apart(tmp_path, backend):
    def layers(graph, x):
        for shape in [5, 4], [3, 5]:
            weights = graph.constant("float32", m.values("float32", shape))
            x = apply(graph, "FULLY_CONNECTED", x, weights, option=options("FullyConnectedOptions"))
        return [x]

    m = Model()
    x = m.input("float32", [2, 4])
    composite(m, function(m, [x], layers), [x], m.tensor("float32"))
    flags = *QUICK, "--profile", "--backends", backend
    steps = report("bench", save(tmp_path / "m", m), *flags)["profile"]["steps"]
    found = [
        (
            step["subgraph"],
            step["node"],
            step.get("part"),
            step["output_shape"],
            step["multiply_adds"],
        )
        for step in steps
        if step["operator"] == "FULLY_CONNECTED"
    ]
    places = [(0, 0, 0), (0, 0, 1)] if backend == "cpu" else [(1, 0, None), (1, 1, None)]
    assert found == [(*places[0], [2, 5], 2 * 5 * 4), (*places[1], [2, 3], 2 * 3 * 5)]


def test_trace_keeps_names_as_text_and_is_bounded(tmp_path):
    model, path = save(tmp_path / "model.tflite", convolution()), tmp_path / "trace.json"
    done = command("bench", model, "--warmup", 0, "--runs", 26000, "--trace", path)
    events = json.loads(path.read_text())["traceEvents"]
    assert f"holds only the first {len(events) - 1} events" in done.stderr
    assert events[-1]["args"]["output"] == '"y"\x1b[2J' and events[-2]["name"] == "run"


def test_trace_on_a_full_disk(model):
    assert "No space left" in refusal("bench", model, *QUICK, "--trace", "/dev/full")


def test_progress_shows_only_on_a_terminal(model):
    assert "timing" in on_terminal("bench", model, "--warmup", 0, "--runs", 3)
    assert not command("bench", model, *QUICK).stderr
