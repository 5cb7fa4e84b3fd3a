"""Usage, `info`, and the answers of real models."""

import os
import re
import subprocess

import numpy as np
import pytest

from support.builder import Model, Quant, Subgraph
from support.command import COMMAND, command, echo, needs_shared, ranking, refusal, save
from support.engines import ISAS, SHARED


def test_version_names_the_instruction_set():
    assert re.fullmatch(r"twite \d+\.\d+\.\d+ \(\w+\)\n", command("--version").stdout)
    for cap, level in ("", ISAS[-1]), *zip(ISAS, ISAS):
        assert f"({level})" in command("--version", env={**os.environ, "TWITE_ISA": cap}).stdout


@pytest.mark.parametrize("name", [[], ["info"], ["run"]])
def test_help_has_an_example(name):
    assert "Example:\n  twite " + "".join(name) in command(*name, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "choose a command from info, run"),
        ("walk", "unknown command 'walk'"),
        ("info", "info needs a model"),
        ("info m n", "unexpected argument 'n'"),
        ("info m --labels x", "unknown option '--labels'"),
        ("info m -xh", "unknown option '-x'"),
        ("info m --backends npu", "unknown backend 'npu'"),
        ("info absent", "absent: cannot open"),
        ("run absent", "absent: cannot open"),
        ("run m -i", "-i needs a value"),
        ("run m --threads 0", "from 1 to"),
        ("run m --threads 2x", "got '2x'"),
        ("run m --std 0", "other than 0"),
        ("run m --mean 1,2", "one for each channel"),
        ("run m --mean 1,2,3,4,5", "one for each channel"),
        ("run m --threshold high", "--threshold takes a number; got 'high'"),
        ("run m --deadline -1", "a number of at least 0"),
        ("run m --memory-budget 2X", "such as 65536, 64K"),
        ("run m --memory-budget 1K", "budget"),
        ("run m --input-format pdf", "one of auto|text|raw"),
        ("run m --json=1", "--json takes no value"),
        ("run m --isa z80", "z80"),
        ("run m --signature s", "no signature 's'; it has none"),
        ("run m --shape 1,-2", "--shape takes up to 8 extents"),
        ("run m --shape 1 --shape 2", "one too many"),
        ("run m --shape y=1", "no input named 'y'"),
        ("info m --optimised", "goes with --dot"),
        ("info m --dot no/folder", "no/folder: cannot write"),
        ("run m -i absent", "absent: cannot read"),
        ("run m -i m", "cannot read this format"),
        ("run m --threads 257", "from 1 to 256"),
        ("run m -i m", "neither a .npy file nor"),
    ],
)
def test_bad_usage(tmp_path, arguments, message):
    save(tmp_path / "m", echo("float32", [2]))
    assert message in refusal(*arguments.split(), cwd=tmp_path)


def test_manual_has_every_command_and_option():
    page = COMMAND.with_name("twite.1")
    subprocess.run(["mandoc", "-Tlint", page], check=True)
    text = page.read_text().replace("\\-", "-")
    names = re.findall(r"^  (\w+)  +[A-Z]", command("--help").stdout, re.MULTILINE)
    assert {"info", "run"} <= set(names)
    for name in names:
        assert f".SS twite {name}\n" in text
        forms = re.findall(r"^  (?:-\w,|   ) (--\S+)", command(name, "--help").stdout, re.MULTILINE)
        assert "--json" in forms and all(form in text for form in forms)


def test_full_standard_output_is_an_error():
    with open("/dev/full", "w") as full:
        assert "No space left" in refusal("--help", stdout=full)


def test_info_describes_every_subgraph(tmp_path):
    model = Model()
    quant = Quant(0.5, -3)
    pixels = model.input("qint8", [1, 4], quant, name="pixels", signature=[-1, 4])
    model.op("LOG_SOFTMAX", [pixels], model.tensor("qint8", [1, 4], Quant(1 / 16, 127)))
    other = Subgraph(model)
    passed = other.input("qint8", [2, 3], Quant([1, 2, 3], 0, 1), name="passed")
    other.output(passed)
    model.signature("second", other, {"x": passed}, {"y": passed})
    text = command("info", save(tmp_path / "m", model), "--backends", "ref").stdout
    assert "subgraphs 2, signatures 1" in text
    assert "signature 'second': subgraph 1\n  input 'x' is 'passed'\n  output 'y' is" in text
    assert "input 0 'pixels': int8 [?,4] stored as [1,4], scale 0.5, zero point -3" in text
    assert "int8 [2,3], 3 scales along dimension 1" in text
    assert re.search(r" 1  LOG_SOFTMAX +ref\n", text)
    assert "cannot run" not in text


def test_info_and_run_explain_a_declined_operator(tmp_path):
    model = Model()
    counts, axis = model.input("int8", [2, 3]), model.constant("int32", [1])
    model.op("REDUCE_PROD", [counts, axis], model.tensor("int8"))
    path = save(tmp_path / "m", model)
    assert re.search(r"REDUCE_PROD +ref \(cpu declines: .+\)", command("info", path).stdout)
    assert "fallback is off" in command("info", path, "--no-fallback").stdout
    assert "fallback is off" in refusal("run", path, "--no-fallback")


def test_info_lists_every_obstacle(tmp_path):
    model = Model()
    tensor = model.input("float32", [2])
    for i in range(200):  # more than one error message holds
        tensor = model.op(f"FlexThing{i}", [tensor, None], model.tensor("int32"), custom=b"")
    path = save(tmp_path / "m", model)
    text = command("info", path).stdout
    assert "subgraph 0, operator 0, FlexThing0 (float32, none) -> (int32): " in text
    assert "subgraph 0, operator 199, FlexThing199 (int32, none) -> (int32): " in text
    assert "cannot run:\n  subgraph 0, operator 0 (FlexThing0)" in refusal("run", path)


def test_info_describes_a_broken_graph(tmp_path):
    model = Model()
    overwritten = model.input("float32", [2], name="y")
    model.op("ABS", [overwritten], overwritten)
    text = command("info", save(tmp_path / "m", model)).stdout
    assert "output 0 'y'" in text and "cannot run:\n  subgraph 0, operator 0 (ABS)" in text


def test_text_from_files_is_harmless(tmp_path):
    name = "\x1b[2J\r\n\x07\u009b\u202e %n café".encode() + b"\xff"
    shown = r"\x1b[2J\x0d\x0a\x07\xc2\x9b\xe2\x80\xae %n café\xff"
    model = save(tmp_path / "m", echo("string", [1], name=name))
    assert shown in command("info", model).stdout
    assert shown in refusal("run", model)
    strings = save(tmp_path / "x.npy", np.array([name]))
    assert command("run", model, "-i", strings).stdout.count(shown) == 2
    assert r"'--\x1b[2J'" in refusal("run", "--\x1b[2J")


@needs_shared
@pytest.mark.parametrize(
    ("model", "picture", "index", "label", "least"),
    [
        ("mobilenet_v2_224_inat_bird_uint8", "parrot.jpg", 923, "Ara macao (Scarlet Macaw)", 0.68),
        ("mobilenet_v1_025_224_uint8", "burger.jpg", 934, "cheeseburger", 0.9),
        ("mobilenet_v1_025_224_f32", "burger.jpg", 934, "cheeseburger", 0.7),
    ],
)
def test_known_answers(model, picture, index, label, least):
    done = command("run", SHARED / f"models/{model}.tflite", "-i", SHARED / "inputs" / picture)
    top = ranking(done.stdout)
    assert len(top) == 5 and top[0][1:] == (index, label) and least < top[0][0] <= 1
    assert not done.stderr


@needs_shared
def test_known_detections_and_sound():
    def run(model, file):
        done = command("run", SHARED / f"models/{model}.tflite", "-i", SHARED / "inputs" / file)
        assert not done.stderr
        return done.stdout

    boxes = run("ssd_mobilenet_v1_coco_uint8", "cats_and_dogs.jpg").split("bottom\n")[1]
    assert [line.split()[-1] for line in boxes.splitlines()] == ["cat", "cat", "cat", "dog"]
    assert ranking(run("yamnet_rfft_int8", "speech.wav").split("timeline")[0])[0][1:] == (
        0,
        "Speech",
    )


@needs_shared
def test_info_opens_every_real_model():
    for path in SHARED.glob("models/**/*.tflite"):
        assert "damaged" not in command("info", path).stdout
