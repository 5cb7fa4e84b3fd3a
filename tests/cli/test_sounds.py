"""What `twite run` makes of a sound."""

import wave

import numpy as np
import pytest

from support.builder import Model, Quant
from support.command import command, document, echo, output_of, refusal, save
from support.metadata import sound, with_metadata

PCM = np.random.default_rng(0).integers(-(2**15), 2**15, (10, 2), np.int16)
STEREO = PCM / 2**15
MONO = STEREO.mean(axis=1)
RATE = "--sample-rate=16000"


def save_wave(path, samples, rate=16000, width=2):
    """`samples` are int16, by frame and channel."""
    wide = (samples.astype("<i4") << 16).view(np.uint8).reshape(-1, 4)
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.shape[1], width, rate, 0, "NONE", ""))
        file.writeframes(wide[:, 4 - width :].tobytes())
    return path


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (echo("float32", [10]), MONO),
        (echo("float32", [1, 12, 1]), np.append(MONO, [0, 0])[None, :, None]),
        (echo("float32", [1, 10, 2]), STEREO[None]),
        (echo("float32", [1, 2, 10]), STEREO.T[None]),
        (echo("float32", [1, 1], signature=[-1, -1]), MONO[None]),
        (with_metadata(echo("float32", [1, 20]), [sound(16000, 2)]), STEREO.reshape(1, 20)),
        (echo("int16", [10, 2]), PCM),
        (echo("qint8", [10], Quant(1 / 100, 5)), np.round(MONO * 100) + 5),
    ],
    ids=lambda value: "",
)
def test_layouts_and_types(tmp_path, model, expected):
    found = output_of(tmp_path, model, save_wave(tmp_path / "x", PCM, width=3), RATE)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, 0, 1e-7)


@pytest.mark.parametrize(("rate", "channels"), [(44100, 2), (4000, 1), (48000, 6)])
def test_any_rate_gives_the_same_tone(tmp_path, rate, channels):
    def tone(rate, pitch=440):
        return np.sin(2 * np.pi * pitch * np.arange(rate // 10) / rate) / 3

    too_high = tone(rate, 7000) if rate > 14000 else 0  # which must not fold back as 1 kHz
    samples = np.int16((tone(rate) + too_high) * 2**15)[:, None].repeat(channels, axis=1)
    file = save_wave(tmp_path / "x.wav", samples, rate)
    stated = with_metadata(echo("float32", [800]), [sound(8000)])
    for model, flags in (stated, []), (echo("float32", [800]), ["--sample-rate=8000"]):
        found = output_of(tmp_path, model, file, *flags)
        np.testing.assert_allclose(found[100:-100], tone(8000)[100:-100], 0, 1e-3)


def test_windows_are_averaged_and_kept(tmp_path):
    model = Model()
    model.output(model.input("float32", [1, 4], name="x"), model.constant("int32", [7], name="n"))
    file = save_wave(tmp_path / "x.wav", PCM)
    done = command("run", save(tmp_path / "m", model), "-i", file, "-o", tmp_path, RATE)
    assert "[1,4], mean of 3 windows" in done.stdout and "[1], last of 3 windows" in done.stdout
    windows = np.append(MONO, [0, 0]).reshape(3, 1, 4)
    np.testing.assert_array_equal(np.load(tmp_path / "0_x.windows.npy"), windows)
    mean = np.average(windows, axis=0, weights=[1, 1, 0.5])
    np.testing.assert_allclose(np.load(tmp_path / "0_x.npy"), mean, 1e-6)
    assert np.load(tmp_path / "1_n.windows.npy").tolist() == [[7]] * 3


def test_a_rate_that_nothing_states_is_not_guessed(tmp_path):
    model, file = save(tmp_path / "m", echo("float32", [10])), save_wave(tmp_path / "x.wav", PCM)
    assert "--sample-rate 16000" in refusal("run", model, "-i", file)
    command("bench", model, "-i", file, "--runs=1", "--warmup=0")


def test_faulty_sounds(tmp_path):
    def message(model, file):
        return refusal("run", save(tmp_path / "m", model), "-i", file, RATE)

    model, file = echo("float32", [10]), tmp_path / "x.wav"
    whole = save_wave(file, PCM).read_bytes()
    found = output_of(
        tmp_path, model, save(file, whole[:-12]), RATE
    )  # as a stopped recorder leaves it
    np.testing.assert_allclose(found, np.append(MONO[:7], [0] * 3))
    assert "cannot decode the sound" in message(model, save(file, whole[:30]))
    assert "no samples" in message(model, save_wave(file, PCM[:0]))
    assert "cannot resample" in message(model, save_wave(file, PCM, rate=1))
    assert "over 48 hours" in message(
        model, save_wave(file, np.zeros((63 * 49 * 3600, 1), np.int8), 63, 1)
    )
    save_wave(file, PCM)
    features = echo("qint8", [1, 1960], Quant(0.1, -128)), echo("qint16", [1, 490], Quant(0.0075))
    for other in (
        echo("float32", [1, 49, 10, 1]),
        echo("int32", [10]),
        echo("float32", [1]),
        *features,
    ):
        assert "does not take a sound" in message(other, file)


def test_compare_and_dump_take_every_window(tmp_path):
    model, file = save(tmp_path / "m", echo("float32", [4])), save_wave(tmp_path / "x.wav", PCM)
    assert document("compare", model, "-i", file, RATE)["runs"] == 3
    assert document("dump", model, "-i", file, RATE, "-o", tmp_path / "d")["steps"] == 3


def test_a_short_event_in_a_long_sound_is_on_the_timeline(tmp_path):
    """Each window of three samples is the scores of the three classes."""
    windows = np.tile([0.75, 0, 0], (60, 1))
    windows[20:22] = [0.75, 0, 0.5]
    windows[40] = [0, 0.125, 0]
    file = save_wave(tmp_path / "x.wav", np.int16(windows * 2**15).reshape(-1, 1), rate=3)
    model = save(tmp_path / "m", with_metadata(echo("float32", [1, 3]), [sound(3)]))
    line = "run", model, "-i", file, "--labels", save(tmp_path / "l", b"rain\ndog\nmeow")
    found = [
        (e["start"], e["end"], e["label"], e["score"])
        for e in document(*line)["runs"][0]["timeline"]
    ]
    assert found == [
        (0, 40, "rain", 0.75),
        (20, 22, "meow", 0.5),
        (40, 41, "dog", 0.125),
        (41, 60, "rain", 0.75),
    ]
    assert "20.00    22.00   0.5000     2  meow" in command(*line).stdout
    assert "meow 20.0-22.0 s" in command(*line, file).stdout.splitlines()[1]
