"""The figures, JSON and graphs of `twite info`."""

import json
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from support import metadata
from support.builder import Model, options
from support.command import command, document, echo, refusal, save

STRIDES = {"strideW": 2, "strideH": 2}


def convolution():
    """A folded constant, a convolution and an activation that fuses with it."""
    model = Model()
    source = model.input("float32", [1, 8, 8, 3], name="in", signature=[-1, 8, 8, 3])
    weights = model.constant("float32", np.ones((16, 3, 3, 3)))
    bias = model.op("NEG", [model.constant("float32", np.ones(16))], model.tensor("float32", [16]))
    settings = options("Conv2DOptions", **STRIDES)
    sums = model.op("CONV_2D", [source, weights, bias], model.tensor("float32"), settings)
    model.op("TANH", [sums], model.tensor("float32", name="out"))
    return model


@pytest.mark.parametrize(
    ("name", "shapes", "settings", "expected"),
    [
        (
            "DEPTHWISE_CONV_2D",
            [[1, 8, 8, 3], [1, 3, 5, 6], [6]],
            options("DepthwiseConv2DOptions", depthMultiplier=2, **STRIDES),
            4 * 4 * 6 * 3 * 5,
        ),
        ("FULLY_CONNECTED", [[2, 7], [5, 7], [5]], options("FullyConnectedOptions"), 2 * 7 * 5),
        (
            "BATCH_MATMUL",
            [[1, 7, 2], [3, 7, 5]],
            options("BatchMatMulOptions", adjX=True),
            3 * 2 * 7 * 5,
        ),
        (
            "TRANSPOSE_CONV",
            [(1, 8, 8, 5), [5, 3, 3, 2], [1, 4, 4, 2]],
            options("TransposeConvOptions", **STRIDES),
            4 * 4 * 2 * 3 * 3 * 5,
        ),
        (
            "UNIDIRECTIONAL_SEQUENCE_RNN",
            [[2, 6, 3], [4, 3], [4, 4], [4], "state"],
            options("SequenceRNNOptions"),
            2 * 6 * 4 * (3 + 4),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_multiply_adds(tmp_path, name, shapes, settings, expected):
    model = Model()

    def operand(shape):
        if shape == "state":
            return model.tensor("float32", [2, 4], variable=True)
        is_value = isinstance(shape, tuple)
        return model.constant("int32", shape) if is_value else model.input("float32", shape)

    model.op(name, list(map(operand, shapes)), model.tensor("float32"), settings)
    assert f"multiply-adds: {expected} (" in command("info", save(tmp_path / "m", model)).stdout


def test_needs_follow_the_shape_and_not_the_backend(tmp_path):
    path = save(tmp_path / "m", convolution())
    small, large, plain = (
        document("info", path, *flags)["subgraphs"][0]
        for flags in ([], ["--shape=1000,8,8,3"], ["--backends=ref"])
    )
    assert small["multiply_adds"] == plain["multiply_adds"] == 4 * 4 * 16 * 27
    assert large["multiply_adds"] == 1000 * small["multiply_adds"]
    assert large["outputs"][0]["planned_shape"] == [1000, 4, 4, 16]
    assert small["memory"]["packed_weights"] >= 4 * 16 * 27 > plain["memory"]["packed_weights"]
    tensors = 4 * 1000 * (8 * 8 * 3 + 4 * 4 * 16)
    assert tensors < large["memory"]["total"] < 2 * tensors
    assert "budget" in refusal("info", path, "--shape=1000,8,8,3", f"--memory-budget={tensors}")
    assert "CONV_2D" in refusal("info", path, "--shape=8,3")


def test_nodes(tmp_path):
    path = save(tmp_path / "m", convolution())
    text = command("info", path, "--nodes").stdout
    assert re.search(r"1  CONV_2D +float32 \[1,4,4,16\] +6912  cpu, kernel \w+", text)
    assert re.search(r"2  TANH .* cpu, fused into 1\n", text)
    found = document("info", path)["subgraphs"][0]
    assert [(node["index"], node["fused_into"]) for node in found["nodes"]] == [(1, None), (2, 1)]
    assert [(each["name"], each["backend"], each["count"]) for each in found["operators"]] == [
        ("CONV_2D", "cpu", 1),
        ("NEG", "optimised away", 1),
        ("TANH", "cpu", 1),
    ]


def test_models_that_cannot_be_planned_or_run(tmp_path):
    model = Model()
    model.op("ADD", [model.input("float32", [n]) for n in (2, 3)], model.tensor("float32"))
    assert "as planning fails: " in command("info", save(tmp_path / "m", model)).stdout
    model = Model()
    model.op("Odd", [model.input("float32", [2])], model.tensor("float32"), custom=b"")
    found = document("info", save(tmp_path / "m", model))
    (main,) = found["subgraphs"]
    assert not found["can_run"] and main["memory"] is None and main["nodes"][0]["obstacle"]


def test_metadata(tmp_path):
    about = {0: "Ears", 4: b"caf\xff"}
    ports = [metadata.sound(8000, 2) | {0: "clip", 1: "Some sound"}]
    model = metadata.with_metadata(echo("float32", [4]), ports, files={"a.txt": ""}, about=about)
    path = save(tmp_path / "m", model)
    text = command("info", path).stdout
    for line in "name: Ears", "packed file 'a.txt'", "8000 Hz, channels 2", "'clip': Some sound":
        assert line + "\n" in text
    found = document("info", path)
    assert found["metadata"]["author"] == r"caf\xff"
    assert found["metadata"]["entries"][0]["name"] == "TFLITE_METADATA"
    assert found["subgraphs"][0]["inputs"][0]["metadata"]["sample_rate"] == 8000


def graphviz(source, format):
    done = subprocess.run(["dot", f"-T{format}"], input=source, capture_output=True, text=True)
    assert done.returncode == 0 and not done.stderr
    return done.stdout


def edges(source):
    graph = json.loads(graphviz(source, "json0"))
    labels = [" ".join(re.findall(r"[A-Z]\w+|\w+put", each["label"])) for each in graph["objects"]]
    return {(labels[edge["tail"]], labels[edge["head"]]) for edge in graph["edges"]}


def test_graph_before_and_after(tmp_path):
    path = save(tmp_path / "m", convolution())
    assert "subgraph 0: " in command("info", path, "--dot", tmp_path / "g.dot").stdout
    assert edges((tmp_path / "g.dot").read_text()) == {
        ("input", "CONV_2D"),
        ("NEG", "CONV_2D"),
        ("CONV_2D", "TANH"),
        ("TANH", "output"),
    }
    after = command("info", path, "--dot=-", "--optimised").stdout
    assert edges(after) == {("input", "CONV_2D TANH"), ("CONV_2D TANH", "output")}


def test_names_stay_text_in_a_graph(tmp_path):
    name = r'"]; x -> y [label="\N <b>&lt; café' + "\\"
    model = Model()
    source = model.input("float32", [1], name=name.encode() + b"\xff\n")
    model.op(name, [source], model.tensor("float32"), custom=b"")
    for flags in [], ["--optimised"]:
        graph = command("info", save(tmp_path / "m", model), "--dot", "-", *flags).stdout
        texts = [each.strip() for each in ElementTree.fromstring(graphviz(graph, "svg")).itertext()]
        assert name + r"\xff\x0a" in texts and any(text.endswith(name) for text in texts)
