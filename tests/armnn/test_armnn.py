"""Arm NN's C++ interface. One program is built against twite and against Debian's Arm NN."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pytest

from support.builder import Model, Quant, Subgraph, options
from support.engines import ROOT, SHARED, on_litert
from support.graphs import apply, run

CLIENT = os.environ.get("TWITE_ARMNN_CLIENT", ROOT / "build/tests/armnn/armnn_client")
EXAMPLE = (ROOT / "examples/fashion_mnist_int8.tflite").read_bytes()


class Outcome(NamedTuple):
    lines: list[str]  # all but the results
    results: list[bytes]
    messages: str


def start(program, path, scenario, backends="CpuRef", words="", feeds=(), **variables):
    done = subprocess.run(
        [program, scenario, path, backends, *words.split()],
        input=b"".join(np.asarray(array).tobytes() for array in feeds),
        capture_output=True,
        env=os.environ | variables,
    )
    assert done.returncode == 0, done.stderr.decode()
    lines = done.stdout.decode(errors="replace").splitlines()
    return Outcome(
        [line for line in lines if not line.startswith("result ")],
        [bytes.fromhex(line[7:]) for line in lines if line.startswith("result ")],
        done.stderr.decode(),
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def ours(path):
    def ours(content, *arguments, **named):
        path.write_bytes(content)
        return start(CLIENT, path, *arguments, **named)

    return ours


def sum_and_product(type="float32", quant=None, names=("a", "b")):
    m = Model()
    a, b = (m.input(type, [2, 3], quant, name=name) for name in names)
    for name, table in (("ADD", "AddOptions"), ("MUL", "MulOptions")):
        m.output(m.op(name, [a, b], m.tensor(type, [2, 3], quant, name=name), options(table)))
    return m.build()


def feeds_for(content, count):
    random, details = np.random.default_rng(0), on_litert(content).get_input_details()
    return [
        [random.integers(0, 100, each["shape"]).astype(each["dtype"]) for each in details]
        for _ in range(count)
    ]


def litert_results(content, runs):
    """Each inference is that of a new interpreter."""
    results = []
    for arrays in runs:
        interpreter = on_litert(content)
        interpreter.allocate_tensors()
        results += run(interpreter, *arrays)
    return results


def assert_close(results, expected, steps=0):
    assert len(results) == len(expected)
    for raw, wanted in zip(results, expected):
        got = np.frombuffer(raw, wanted.dtype).astype(float)
        limit = 1e-4 if wanted.dtype.kind == "f" else steps
        np.testing.assert_allclose(got, wanted.ravel(), atol=limit, rtol=1e-4)


def real_model(name):
    if not (path := SHARED / "models" / f"{name}.tflite").exists():
        pytest.skip("there are no real models")
    return path.read_bytes()


# ---- Against Arm NN ----


@pytest.fixture(scope="module")
def arm_nn(tmp_path_factory):
    backend = next(Path("/usr/lib").glob("*/armnn*/Arm_CpuRef_backend.so"), None)
    if not backend:
        pytest.skip("`make armnn-oracle` installs Arm NN")
    program = tmp_path_factory.mktemp("armnn") / "client"
    source = Path(__file__).with_name("client.cpp")
    subprocess.run(["c++", source, "-o", program, "-larmnn", "-larmnnTfLiteParser"], check=True)
    return lambda *a, **k: start(program, *a, **k, ARMNN_BACKENDS=str(backend.parent))


def test_matches_arm_nn(arm_nn, ours, path):
    """It is one test so that the program is compiled once, however tests are shared out."""
    for scenario in ("values", "misuse"):
        assert ours(negated(), scenario).lines == arm_nn(path, scenario).lines

    models = [sum_and_product(), sum_and_product("quint8", Quant([0.25], [7]))]
    models.append(sum_and_product("qint8", Quant([0.25], [-7])))
    for name in ("mobilenet_v1_025_224_uint8", "mlperf_tiny_resnet8_f32"):
        if (SHARED / "models").exists():
            models.append(real_model(name))
    for content in models:
        runs = feeds_for(content, 2)
        arguments = {"words": "binary reports", "feeds": sum(runs, [])}
        types = [each.dtype for each in litert_results(content, runs)]
        got, profile = ours(content, "run", **arguments), event_keys(path)
        wanted = arm_nn(path, "run", **arguments)
        assert got.lines == wanted.lines and got.lines[-1] == "end: fine"
        assert profile == event_keys(path)
        assert_close(got.results, list(map(np.frombuffer, wanted.results, types)), steps=3)


def negated(name="x"):
    m = Model()
    m.output(m.op("NEG", [m.input("float32", [1, 2], name=name)], m.tensor("float32", [1, 2])))
    return m.build()


def event_keys(path):
    """The way from the profile's root to the times of whole inferences."""
    root = json.loads(path.with_suffix(".json").read_text())["ArmNN"]
    (event,) = (value for key, value in root.items() if key.startswith("inference_measurements_#"))
    key, times = next(item for item in event.items() if item[0].startswith("Wall clock time_#"))
    return event["type"], times["type"], times["unit"], len(times["raw"])


# ---- Against LiteRT ----


@pytest.mark.parametrize("backends", ["CpuRef", "CpuAcc", "Npu,CpuAcc,CpuRef"])
def test_results(ours, backends):
    runs = feeds_for(EXAMPLE, 3)
    outcome = ours(EXAMPLE, "run", backends, "truncate", sum(runs, []))
    assert_close(outcome.results, litert_results(EXAMPLE, runs), 0 if backends == "CpuRef" else 8)
    assert ("no backend 'Npu'" in outcome.messages) == ("Npu" in backends)


@pytest.mark.parametrize("name", ["ssd_mobilenet_v1_coco_uint8", "mnist_lstm_f32"])
def test_detections_have_shapes_and_an_lstm_starts_afresh(ours, name):
    content = real_model(name)
    runs = feeds_for(content, 2 if "lstm" in name else 1)
    assert_close(ours(content, "run", feeds=sum(runs, [])).results, litert_results(content, runs))


def test_outputs_have_inferred_shapes_and_bindings_choose_the_subgraph(ours):
    m = Model()
    m.output(apply(m, "NEG", m.input("float32", [3])))
    other = Subgraph(m)
    x, y = other.input("int32", [2], name="x"), other.input("int32", [], name="y")
    other.output(other.op("SUB", [x, y], other.tensor("int32", name="z"), options("SubOptions")))
    outcome = ours(m.build(), "run", "CpuAcc", "second", [np.int32([5, 7, 1])])
    assert outcome.lines[1:4] == [
        "input x 1 Signed32[2] 2 8",
        "input y 257 Signed32[1] 1 4",
        "output z 513 Signed32[2] 2 8",
    ]
    assert outcome.results == [np.int32([4, 6]).tobytes()]


def test_newer_interfaces(ours):
    outcome = ours(negated(), "newer", "CpuAcc", feeds=[np.float32([1, 2, 3, 4])])
    refused = [
        "threads",
        "text for threads",
        "bfloat16",
        "import",
        "type",
        "null",
        "network",
        "overflow",
    ]
    lines = [f"{each}: InvalidArgumentException" for each in refused]
    loads = ["Status::Failure", "Status::Success 1"]
    assert outcome.lines[3:] == [*lines[:3], *loads, *lines[3:], "end: fine"]
    assert outcome.results == [np.float32([-1, -2]).tobytes(), np.float32([-3, -4]).tobytes()]


# ---- Failures ----


def test_misuse_is_explained(ours):
    outcome = ours(negated(), "misuse")
    assert outcome.lines[-1] == "end: fine"
    assert "There is no input 'absent'; choose from 'x'" in outcome.messages
    assert "The tensor for 'x' is Float32[1], but must be Float32[1,2]" in outcome.messages


@pytest.mark.parametrize(
    "words, failure", [("", "ParseException"), ("stand-in", "InvalidArgumentException")]
)
def test_an_unknown_operator(ours, words, failure):
    m = Model()
    m.output(m.op("Mine\x1b[2J", [m.input("float32", [1])], m.tensor("float32", [1]), custom=b""))
    outcome = ours(m.build(), "run", words=words)
    assert outcome.lines[-1] == f"end: {failure}"
    assert "Mine" in outcome.messages and "\x1b" not in outcome.messages


@pytest.mark.parametrize(
    "type, shape, reason", [("string", [1], "has no type"), ("float32", [1] * 6, "5 dimensions")]
)
def test_what_the_interface_cannot_describe(ours, type, shape, reason):
    m = Model()
    m.output(m.input(type, shape))
    outcome = ours(m.build(), "run")
    assert outcome.lines == ["end: ParseException"] and reason in outcome.messages


def test_a_name_that_two_inputs_have_is_refused(ours):
    assert "Several inputs" in ours(sum_and_product(names="aa"), "run").messages


def test_shapes_that_do_not_fit_fail_to_optimize(ours):
    m = Model()
    m.output(apply(m, "ADD", m.input("float32", [2]), m.input("float32", [3])))
    assert ours(m.build(), "run").lines[-1] == "end: LayerValidationException"


def test_a_failed_run_is_logged_and_the_next_works(ours):
    m = Model()
    table = m.constant("int32", [10, 20])
    m.output(apply(m, "GATHER", table, m.input("int32", [1]), option=options("GatherOptions")))
    outcome = ours(m.build(), "run", "CpuAcc", "log", [np.int32([5, 1])])
    error, *rest = outcome.lines[4:]
    assert error.startswith("Error: ") and "GATHER" in error
    assert rest == ["Status::Failure", "Status::Success", "end: fine"]
    assert outcome.results == [np.int32([20]).tobytes()]


def test_an_output_of_another_size_is_not_written(ours):
    m = Model()
    m.output(m.op("WHERE", [m.input("bool", [3])], m.tensor("int64", [1, 1])))
    outcome = ours(m.build(), "run", feeds=[np.array([False, True, False] + [True] * 3)])
    assert outcome.results == [np.int64([1]).tobytes()]
    assert "has come out as [3,1]" in outcome.messages


def test_a_gpu_that_is_missing(ours, tmp_path):
    hidden = {"OCL_ICD_VENDORS": str(tmp_path), "feeds": [np.float32([1, 2])]}
    alone, listed = (ours(negated(), "run", each, **hidden) for each in ("GpuAcc", "GpuAcc,CpuAcc"))
    assert alone.lines[-1] == "end: InvalidArgumentException"
    assert listed.results == [np.float32([-1, -2]).tobytes()]
    assert "WARNING: backend opencl cannot be used" in listed.messages


# ---- Reports ----


def test_reports_keep_names_as_text(ours, path):
    name = 'é"];{a|<b>}\\N&amp;猫'
    ours(negated(name.encode() + b"\n\xff"), "run", "CpuAcc", "reports", [np.zeros(6, np.float32)])
    shown = name + r"\x0a\xff"
    svg = subprocess.run(
        ["dot", "-Tsvg", path.with_suffix(".dot")], capture_output=True, check=True
    )
    texts = [each.text for each in ElementTree.fromstring(svg.stdout).findall(".//{*}text")]
    assert f"LayerName : {shown}" in texts
    assert {"Input", "NEG", "Output", "BackendID : CpuAcc"} <= set(texts)
    assert texts.count("[1,2]") == 2

    profile = json.loads(path.with_suffix(".json").read_text())["ArmNN"]
    assert [layer["Name"] for layer in profile["Graph"][:2]] == [shown, "NEG:0:0"]
    step = profile["inference_measurements_#1"]["Execute_#2"]["NEG_Execute_#3"]
    assert len(step["Wall clock time_#3"]["raw"]) == 3
    rows = [row.split() for row in path.with_suffix(".txt").read_text().splitlines()[1:]]
    assert [(row[0], row[-1]) for row in rows] == [("EnqueueWorkload", "3"), ("NEG_Execute", "3")]


def test_debug_prints_every_layer(ours):
    m = Model()
    m.output(apply(m, "ABS", apply(m, "NEG", m.input("float32", [2, 2]))))
    outcome = ours(m.build(), "run", "CpuAcc", "debug", [np.float32([1, -2, 3, np.inf])])
    first, second = (json.loads(line) for line in outcome.lines if line.startswith("{"))
    assert (first["layerName"], first["shape"], first["max"]) == ("NEG:0:0", [2, 2], 2)
    assert [first["data"], second["data"]] == [[[-1, 2], [-3, "-inf"]], [[1, 2], [3, "inf"]]]
