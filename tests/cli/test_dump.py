"""twite dump."""

import json
import os
import resource
import signal
import subprocess

import numpy as np
import pytest

from support.builder import Model, Quant, encode
from support.command import COMMAND, command, echo, needs_shared, refusal, save
from support.engines import SHARED
from support.sequences import (
    doubling_loop,
    frames,
    goldens,
    mlts_assets,
    mlts_list,
    recurrent,
    report,
    tensors_by_litert,
)

SEQUENCES = [frames(3, 1), frames(2, 2)]
RESULTS = [5, 6, 7]  # the tensors that the operators of `recurrent` make, in their order


def dumped(folder, model, *flags):
    """The index's entries, each with its array."""
    command("dump", save(folder / "model.tflite", model), "-o", folder / "out", *flags)
    entries = json.loads((folder / "out/index.json").read_text())["tensors"]
    assert contents(folder / "out").keys() == {"index.json", *(e["file"] for e in entries)}
    return [{**entry, "array": np.load(folder / "out" / entry["file"])} for entry in entries]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def input_flags(folder):
    return [word for s, x in enumerate(SEQUENCES) for word in ("-i", save(folder / f"{s}.npy", x))]


@pytest.mark.parametrize("backend", ["cpu", "ref"])
def test_every_tensor_of_every_step(tmp_path, backend):
    entries = dumped(tmp_path, recurrent(), *input_flags(tmp_path), "--backends", backend)
    expected = [tensors_by_litert(recurrent().build(), x) for x in SEQUENCES]
    roles = ["input", "output", "result", "output", "state"]
    assert [(e["sequence"], e["step"], e["role"]) for e in entries] == [
        (s, step, role) for s, x in enumerate(SEQUENCES) for step in range(len(x)) for role in roles
    ]
    for entry in entries:
        values = expected[entry["sequence"]][entry["step"]][entry["index"]]
        np.testing.assert_allclose(entry["array"], values, atol=1e-5, strict=True)
    assert (entries[2]["node"], entries[2]["operator"]) == (1, "ADD")
    assert entries[2]["file"] == "sequence_000_step_000_tensor_006_doubled.npy"


@pytest.mark.parametrize("format", ["mlts", "mlts10"])
def test_names_of_mlts(tmp_path, format):
    sequences = [(x, *goldens(recurrent(), x)) for x in SEQUENCES]
    path = mlts_list(tmp_path, mlts_assets(tmp_path, recurrent(), sequences))
    index = report("dump", path, "-o", tmp_path / "out", "--format", format)
    expected = {}
    for s, x in enumerate(SEQUENCES):
        for step, tensors in enumerate(tensors_by_litert(recurrent().build(), x)):
            start = f"dump_{s:03}_seq_{step:03}"
            if format == "mlts":
                for order, t in enumerate(RESULTS):
                    expected[f"{start}_order_{order:03}_tensor_{t:03}"] = tensors[t]
            else:
                expected |= {f"{start}_tensor_{t:03}": values for t, values in tensors.items()}
    found = contents(tmp_path / "out")
    assert found.keys() == expected.keys() == {entry["file"] for entry in index["tensors"]}
    for name, values in expected.items():
        np.testing.assert_allclose(np.frombuffer(found[name], values.dtype), values.flat, atol=1e-5)


def test_every_turn_of_a_loop(tmp_path):
    flags = ("-i", save(tmp_path / "x.npy", np.float32([2])))
    entries = dumped(tmp_path, doubling_loop(4), *flags)
    turns = [(e["call"], e["array"].tolist()) for e in entries if e["name"] == "joined"]
    assert turns == [(1, [2, -2]), (3, [2, -2, -2, 2])]
    assert [e["array"].item() for e in entries if e["type"] == "bool"] == [True, True, False]
    assert {e["subgraph"] for e in dumped(tmp_path, doubling_loop(4), *flags, "--no-calls")} == {0}


def test_real_values(tmp_path):
    model = echo("int8", [2], Quant(0.5, -1))
    flags = ("-i", save(tmp_path / "x.txt", b"-1 4"))
    (stored,) = dumped(tmp_path, model, *flags)
    assert stored["array"].tolist() == [-1, 4] and stored["quantization"]["scales"] == [0.5]
    assert dumped(tmp_path, model, *flags, "--real-output")[0]["array"].tolist() == [0, 2.5]


def test_strings_and_hostile_names(tmp_path):
    words = np.array([b"", b"two words"])
    model = echo("string", [2], name="../../\x1b" + "x" * 300)
    flags = ("-i", save(tmp_path / "x.npy", words))
    assert dumped(tmp_path, model, *flags)[0]["array"].tolist() == words.tolist()
    command("dump", tmp_path / "model.tflite", *flags, "-o", tmp_path / "raw", "--format=mlts10")
    assert contents(tmp_path / "raw") == {"dump_000_seq_000_tensor_000": encode(words, "string")}


def test_generated_inputs_and_empty_tensors(tmp_path):
    m = Model()
    m.output(m.op("NEG", [m.input("float32", [9])], m.tensor("float32")))
    m.output(m.op("NEG", [m.input("float32", [0, 2])], m.tensor("float32")))
    x, _, negated, empty = (entry["array"] for entry in dumped(tmp_path, m))
    assert x.std() > 0 and np.array_equal(negated, -x) and empty.shape == (0, 2)


def test_a_dump_replaces_the_last_one_only_when_whole(tmp_path):
    flags, out = input_flags(tmp_path), tmp_path / "out"
    dumped(tmp_path, recurrent(), *flags)
    assert len(dumped(tmp_path, recurrent(), *flags, "--max-sequences", 1)) == 15
    save(out / "notes.txt", b"mine")
    before, start = contents(out), ("dump", tmp_path / "model.tflite", "-o", out)

    assert "missing.npy" in refusal(*start, *flags[2:], "-i", tmp_path / "missing.npy")
    assert contents(out) == before

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "cannot write the file" in refusal(*start, *flags, preexec_fn=fill_the_disk)
    assert contents(out) == before
    command(*start)
    assert len(contents(out)) == 7 and contents(out)["notes.txt"] == b"mine"


def test_an_interrupted_dump_leaves_nothing(tmp_path):
    """The second sequence is a pipe, so the command waits there with the first one written."""
    os.mkfifo(tmp_path / "pipe")
    model, first = save(tmp_path / "model.tflite", recurrent()), input_flags(tmp_path)[:2]
    arguments = [COMMAND, "dump", model, *first, "-i", tmp_path / "pipe", "-o", tmp_path / "out"]
    with subprocess.Popen(arguments) as process, open(tmp_path / "pipe", "wb"):
        assert len(contents(tmp_path / "out")) == 15
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert not contents(tmp_path / "out")


def test_bad_usage(tmp_path):
    model = save(tmp_path / "model.tflite", recurrent())
    assert "needs -o" in refusal("dump", model)
    assert "--format npy" in refusal(
        "dump", model, "-o", tmp_path, "--format=mlts", "--real-output"
    )
    assert "cannot create" in refusal("dump", model, "-o", model)
    path = mlts_list(tmp_path, {"name": "a"}, {"name": "b"})
    assert "choose one with --name" in refusal("dump", path, "-o", tmp_path)


@needs_shared
@pytest.mark.parametrize("name", ["mlperf_tiny_kws_int8", "mnist_lstm_f32"])
def test_real_models(tmp_path, name):
    content = (SHARED / f"models/{name}.tflite").read_bytes()
    entries = dumped(tmp_path, content, "--backends", "ref")
    (expected,) = tensors_by_litert(content, [entries[0]["array"]])
    assert len(entries) > 4
    for entry in entries:
        np.testing.assert_allclose(entry["array"], expected[entry["index"]], atol=1e-4)
