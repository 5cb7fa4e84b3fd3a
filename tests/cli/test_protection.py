"""No output replaces a file that the command reads, or a model."""

import io
import subprocess
import zipfile

import numpy as np
import pytest
from PIL import Image

from support.builder import Model
from support.command import COMMAND, command, document, echo, refusal, save
from support.graphs import apply


@pytest.fixture
def folder(tmp_path):
    model = Model()
    apply(model, "ABS", model.input("float32", [1, 2, 2, 3], name="x"))
    for name in "a.tflite", "b":
        save(tmp_path / name, model)
    for name in "p.png", "p_0_q.png", "q.png":
        Image.new("RGB", (4, 4), "orange").save(tmp_path / name)
    save(tmp_path / "x.txt", b"1 " * 12)
    save(tmp_path / "y.txt", b"2 " * 12)
    (tmp_path / "soft.png").symlink_to("p.png")
    (tmp_path / "hard.png").hardlink_to(tmp_path / "p.png")
    for tool in "ExecuteNetwork", "benchmark_model":
        (tmp_path / tool).symlink_to(COMMAND)
    (tmp_path / "twite").symlink_to(COMMAND)
    return tmp_path


def contents(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and not p.is_symlink()}


def assert_refused(folder, line):
    before = contents(folder)
    done = subprocess.run(f"./{line}", shell=True, cwd=folder, capture_output=True, text=True)
    assert done.returncode in (1, 2) and "will not replace it" in done.stdout + done.stderr
    assert before.items() <= contents(folder).items()


@pytest.mark.parametrize(
    "line",
    [
        "twite compare --html a.tflite b",
        "twite compare a.tflite -i x.txt --html x.txt",
        "twite info --dot b a.tflite",
        "twite bench a.tflite --runs=1 --trace ./a.tflite",
        "twite run b -i p.png --std=1 --draw soft.png",
        "twite run b -i soft.png --std=1 --draw hard.png",
        "twite run b -i q.png p_0_q.png --std=1 --draw p.png",
        "ExecuteNetwork -m b -c CpuAcc -d x.txt,y.txt -I 2 -w y.txt",
        "ExecuteNetwork -m b -c CpuAcc -d x.txt -w a.tflite",
        "benchmark_model --graph=b --max_secs=0.1 --warmup_min_secs=0 --output_filepath=b",
    ],
)
def test_inputs_and_models_survive(folder, line):
    assert_refused(folder, line)


@pytest.mark.parametrize("subcommand", ["run", "dump"])
def test_an_earlier_output_is_replaced_unless_it_is_read(folder, subcommand):
    for _ in range(2):
        command(subcommand, "b", "-i", "x.txt", "-o", "out", cwd=folder)
    earlier = sorted((folder / "out").glob("*.npy"))[0]
    assert_refused(folder, f"twite {subcommand} b -i {earlier} -o out/../out")


def test_an_archive_is_refused_by_its_header(tmp_path):
    """The member's checksum is wrong, which would be the error if it were unpacked first."""
    model = save(tmp_path / "m", echo("float32", [1, 8, 8, 3]))
    for shape, message in ((1 << 18,), "has shape [262144]"), ((1, 256, 512, 3), "memory budget"):
        stream = io.BytesIO()
        np.savez(stream, np.zeros(shape, np.float32))
        data = bytearray(stream.getvalue())
        data[len(data) // 2] = 1
        assert zipfile.ZipFile(io.BytesIO(data)).testzip()
        file = save(tmp_path / "x.npz", data)
        assert message in refusal("run", model, "-i", file, "--memory-budget=1M")


@pytest.mark.parametrize(
    ("name", "device"), [("ethos-u", "Ethos-U"), ("edgetpu-custom-op", "Edge TPU")]
)
def test_a_compiled_model_is_named(tmp_path, name, device):
    model = Model()
    model.op(name, [model.constant("int8", [1])], model.tensor("int8"), custom=b"")
    file = save(tmp_path / "m", model)
    for text in refusal("run", file), refusal("bench", file), command("info", file).stdout:
        assert device in text and "uncompiled model" in text


@pytest.mark.parametrize(
    "values",
    [np.float64([0.1 + 0.2, 1]), np.int64([2**62 + 1, 2**62, -(2**62) - 1])],
    ids=["f", "i"],
)
def test_json_loses_no_digit(tmp_path, values):
    model = save(tmp_path / "m", echo(values.dtype.name, values.shape))
    (found,) = document("run", model, "-i", save(tmp_path / "x.npy", values))["runs"][0]["outputs"]
    exact = values.tolist()
    assert (found["values"], found["min"], found["max"]) == (exact, min(exact), max(exact))
