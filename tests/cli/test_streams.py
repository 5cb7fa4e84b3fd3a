"""Pipes, folders, and outputs that are fed back."""

import io
import json
import subprocess
import wave

import numpy as np
import pytest
from PIL import Image

from support.builder import Model, Quant
from support.command import COMMAND, command, document, echo, refusal, save
from support.graphs import apply

FRAMES = np.random.default_rng(0).integers(0, 256, (3, 4, 6, 3), np.uint8)


def piped(model, data, *flags, status=0):
    done = command("run", model, "-i", "-", *flags, input=data, encoding=None, status=status)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr.decode()


def values_of(lines):
    return np.array([line["outputs"][0]["values"] for line in lines])


def encoded(frame, format):
    stream = io.BytesIO()
    Image.fromarray(frame).save(stream, format)
    return stream.getvalue()


@pytest.mark.parametrize("format", ["raw", "PPM", "PNG", "JPEG"])
def test_each_frame_is_answered_before_the_next_comes(tmp_path, format):
    model = save(tmp_path / "m", echo("uint8", [1, 4, 6, 3]))
    line = [COMMAND, "run", model, "-i", "-", *["--frame-size=6x4"] * (format == "raw")]
    with subprocess.Popen(
        ["timeout", "60", *line], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        for step, frame in enumerate(FRAMES):
            data = frame.tobytes() if format == "raw" else encoded(frame, format)
            child.stdin.write(data)
            child.stdin.flush()
            answer = json.loads(child.stdout.readline())
            expected = frame if format == "raw" else np.array(Image.open(io.BytesIO(data)))
            assert answer["step"] == step
            np.testing.assert_allclose(
                values_of([answer])[0], expected.ravel(), 0, 2 * (format == "JPEG")
            )
    assert child.returncode == 0


def test_frames_are_resized_and_their_size_is_not_guessed(tmp_path):
    expected = [np.array(Image.fromarray(f).resize((3, 2), Image.BILINEAR)) for f in FRAMES]
    model = save(tmp_path / "m", echo("uint8", [1, 2, 3, 3]))
    lines, _ = piped(model, FRAMES.tobytes(), "--frame-size=6x4")
    np.testing.assert_allclose(values_of(lines), np.reshape(expected, (3, -1)), 0, 1)
    assert "--frame-size 3x2" in piped(model, FRAMES.tobytes(), status=2)[1]
    lines, message = piped(model, FRAMES.tobytes()[:-1], "--frame-size=6x4", status=2)
    assert len(lines) == 2 and "ends after 71 of the 72 bytes" in message
    assert "no frame" in piped(model, b"", status=2)[1]


def wave_of(samples, rate):
    stream = io.BytesIO()
    with wave.open(stream, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(np.int16(samples).tobytes())
    return stream.getvalue()


@pytest.mark.parametrize("rate", [8, 22])
def test_a_piped_sound_gives_the_windows_of_the_file(tmp_path, rate):
    model, data = save(tmp_path / "m", echo("int16", [16])), wave_of(np.arange(5 * rate) * 99, rate)
    lines, _ = piped(model, data, "--sample-rate=8")
    assert [(line["start"], line["end"]) for line in lines] == [(0, 2), (2, 4), (4, 5)]
    command("run", model, "-i", save(tmp_path / "x.wav", data), "--sample-rate=8", "-o", tmp_path)
    np.testing.assert_array_equal(values_of(lines), np.load(tmp_path / "0_t0.windows.npy"))


def test_records_of_bytes_and_of_text(tmp_path):
    model = save(tmp_path / "m", echo("int16", [2]))
    for data, format in (np.int16([1, 2, 3, 4]).tobytes(), "raw"), (b"1 2\r\n3,4\n", "text"):
        assert values_of(piped(model, data, "--input-format", format)[0]).tolist() == [
            [1, 2],
            [3, 4],
        ]
    assert (
        "line 2 of standard input" in piped(model, b"1 2\n3\n", "--input-format=text", status=2)[1]
    )
    assert "--input-format raw" in piped(model, b"1 2\n", status=2)[1]


def test_a_folder_gives_a_line_for_each_file(tmp_path):
    save(tmp_path / "m", echo("float32", [1, 2]))
    save(tmp_path / "l", b"no\nyes")
    (tmp_path / "in/more").mkdir(parents=True)
    assert "has no files" in refusal("run", "m", "-i", "in", cwd=tmp_path)
    for name, text in {"10": b"1 0", "9": b"0 1", "more/1": b"2 3", ".hidden": b"x"}.items():
        save(tmp_path / "in" / name, text)
    done = command("run", "m", "-i", "in", "--labels=l", "--top=1", cwd=tmp_path)
    assert done.stdout == "in/9: yes 1.0000\nin/10: no 1.0000\nin/more/1: yes 3.0000\n"
    assert document("dump", "m", "-i", "in", "-o", "d", cwd=tmp_path)["sequences"] == 3


def summing():
    model = Model()
    x, state = model.input("float32", [2], name="x"), model.input("float32", [2], name="state")
    apply(model, "ADD", x, state)
    return model


def test_outputs_are_fed_back(tmp_path):
    def sums(*arguments):
        runs = document("run", "m", "--feed-back=0=state", "-i", *arguments, cwd=tmp_path)["runs"]
        return [run["outputs"][0]["values"] for run in runs]

    save(tmp_path / "m", summing())
    save(tmp_path / "a", b"1 2")
    save(tmp_path / "s.wav", wave_of([2**13] * 6, 2))
    assert sums("a", "a", "a") == [[1, 2], [2, 4], [3, 6]]
    assert sums("s.wav", "s.wav", "--sample-rate=2") == [[0.75, 0.75]] * 2
    assert sums("s.wav", "s.wav", "--sample-rate=2", "--keep-state")[1] == [1.5, 1.5]
    assert sums("a", "a", "state=a") == [[2, 4], [3, 6]]
    assert "OUTPUT=INPUT" in refusal("run", "m", "--feed-back=0", cwd=tmp_path)


def test_fed_back_state_starts_at_a_real_zero_and_is_requantized(tmp_path):
    model = Model()
    x, state = model.input("qint8", [1], Quant(1, 0)), model.input("qint8", [1], Quant(0.5, -20))
    total = model.tensor("qint8", [1], Quant(0.25, 7))
    model.op("ADD", [x, state], total)
    model.output(total, state)
    lines, _ = piped(
        save(tmp_path / "m", model), b"3\n4\n5\n", "--input-format=text", "--feed-back=0=1"
    )
    assert [line["outputs"][1]["values"] for line in lines] == [[0], [3], [7]]
