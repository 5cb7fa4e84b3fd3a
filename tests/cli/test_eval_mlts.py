"""twite eval, on the model lists of MLTS."""

import numpy as np
import pytest
from PIL import Image

from support.builder import Model, Quant, options
from support.command import command, echo, refusal, save
from support.sequences import frames, goldens, mlts_assets, mlts_list, recurrent, report


def speech(folder, **extra):
    sequences = [(x, *goldens(recurrent(), x)) for x in (frames(6, 1), frames(2, 2))]
    return mlts_assets(folder, recurrent(), sequences, **extra)


def judged(folder, evaluator, given, expected, status=0):
    """The report on a model whose output is `given`."""
    arrays = [np.float32(values)[:, None] for values in (given, expected)]
    entry = mlts_assets(folder, echo("float32", [1, 1]), [arrays], evaluator=evaluator)
    return report("eval", mlts_list(folder, entry), status=status)["models"][0]


def test_list_of_sequences(tmp_path):
    quantized = mlts_assets(
        tmp_path,
        echo("uint8", [1, 1], Quant(0.5, 128)),
        [(np.uint8([[[65, 66]]]), np.uint8([[[65, 70]]]))],
        name="bytes",
        testName="Bytes",
        minSdkVersion=28,
    )
    path = mlts_list(tmp_path, speech(tmp_path), quantized)
    first, second = report("eval", path, "--max-error", 1e-5, status=1)["models"]
    assert (first["steps"], first["passed"], first["baseline_ms"]) == (8, True, 30)
    assert second["outputs"][0]["stored"] == {"mse": 8, "max_error": 4} and not second["passed"]
    assert [m["name"] for m in report("eval", path, "--name", "Bytes")["models"]] == ["bytes"]
    assert "it has speech, bytes" in refusal("eval", path, "--name", "other")
    assert "2 models: 0 failed" in command("eval", path.name, cwd=path.parent).stdout

    moved = save(tmp_path / "bytes/list.json", b"\xef\xbb\xbf" + path.read_bytes())
    assert report("eval", moved, "--assets", tmp_path)["passed"]


def test_a_faulty_model_does_not_stop_the_others(tmp_path):
    good = speech(tmp_path)
    path = mlts_list(tmp_path, {**good, "name": "gone", "modelFile": "nowhere"}, good)
    found = report("eval", path, status=2)
    assert [m["evaluated"] for m in found["models"]] == [False, True] and not found["passed"]


def test_a_file_for_each_input(tmp_path):
    m = Model()
    m.op("SUB", [m.input("int32", [1]), m.input("int32", [1])], m.tensor("int32"))
    x = np.int32([[3], [4]])
    entry = mlts_assets(tmp_path, m, [(x, x)])
    done = command("eval", mlts_list(tmp_path, entry), "--max-error", 0)
    assert "the others hold zeros" in done.stderr
    entry["inputOutputs"] = [{"inputs": ["speech/0.0", "speech/0.0"], "output": "speech/0.1"}]
    (found,) = report("eval", mlts_list(tmp_path, entry))["models"]
    assert found["outputs"][0]["max_error"] == 4


@pytest.mark.parametrize(("missed", "rate", "status"), [(1, 5, 0), (2, 10, 1)])
def test_phone_error_rate(tmp_path, missed, rate, status):
    """Phones that come late cost an insertion and a deletion, not one error each."""
    phones = np.eye(50)
    given, expected = phones[missed : 40 + missed], phones[:40]
    found = judged(tmp_path, {"className": "PhoneErrorRate"}, given, expected, status)
    assert found["max_phone_error_rate"] == rate


@pytest.mark.parametrize(("noise", "status"), [(0.001, 0), (0.1, 1)])
def test_mel_cepstrum_and_pitch(tmp_path, noise, status):
    rng = np.random.default_rng(0)
    expected = rng.normal(size=(5, 196)).astype(np.float32)
    given = (expected + rng.normal(0, noise, expected.shape)).astype(np.float32)
    scaling = rng.uniform(0.5, 2, (196, 2)).astype(np.float32)
    scaling.tofile(tmp_path / "scaling")
    evaluator = {"className": "MelCepLogF0", "outputMeanStdDev": "scaling"}
    found = judged(tmp_path, evaluator, given, expected, status)
    a, b = (
        (np.float64(v) * scaling[:, 1] + scaling[:, 0]).reshape(20, 49) for v in (given, expected)
    )
    voiced = (a[:, 48] > 0) & (b[:, 48] > 0)
    assert 0 < voiced.sum() < 20
    assert found["max_mel_cep_distortion"] == pytest.approx(np.mean((a - b)[:, 1:40] ** 2) ** 0.5)
    assert found["max_log_f0_error"] == pytest.approx(np.mean((a - b)[voiced, 47] ** 2) ** 0.5)


def color_dataset(folder, quant=None):
    """A model that scores an image's three colors, and images whose centre has another color than
    their much wider sides."""
    m, type = Model(), "uint8" if quant else "float32"
    x = m.input(type, [1, 2, 2, 3], quant)
    operands = [x, m.constant("int32", [1, 2])]
    m.op("REDUCE_MAX", operands, m.tensor(type, [], quant), options("ReducerOptions"))
    save(folder / "colors.tflite", m)
    (folder / "images").mkdir()
    for name, color in (("b-2", (200, 0, 50)), ("a-10", (0, 200, 50)), ("c-9", (50, 0, 200))):
        picture = Image.new("RGB", (160, 32), (0, 255, 0))
        picture.paste(color, (64, 0, 96, 32))
        picture.save(folder / f"images/{name}.JPEG", quality=100, subsampling=0)
    save(folder / "labels.txt", b"red\ngreen\nblue\n")
    save(folder / "truth.txt", b"red\nblue\nblue\n")
    files = {"inputPath": "images/", "groundTruth": "truth.txt", "labels": "labels.txt"}
    return {
        "name": "colors",
        "baselineSec": 0.1,
        "inputSize": [1, 2, 2, 3],
        "dataSize": 1 if quant else 4,
        "dataset": {**files, "preprocessor": "Inception"},
    }


@pytest.mark.parametrize(("expected", "status"), [(0.71, 0), (0.72, 1)])
def test_top_k(tmp_path, expected, status):
    evaluator = {"className": "TopK", "expectedTop1": expected}
    path = mlts_list(tmp_path, {**color_dataset(tmp_path), "evaluator": evaluator})
    (found,) = report("eval", path, status=status)["models"]
    assert (found["top_1_percent"], found["top_2_percent"]) == pytest.approx((200 / 3, 100))


@pytest.mark.parametrize("quant", [None, Quant(0.5, 7)])
def test_inception_scales_and_quantizes_as_the_list_says(tmp_path, quant):
    entry = {**color_dataset(tmp_path, quant), "inputScale": 1 / 64, "inputZeroPoint": 100}
    command("dump", mlts_list(tmp_path, entry), "-o", tmp_path / "out")
    (file,) = (tmp_path / "out").glob("sequence_000_*_tensor_000_*")
    real = np.array([200, 0, 50]) / 127.5 - 1
    expected, slack = (real * 64 + 100, 1.5) if quant else (real, 0.02)
    np.testing.assert_allclose(np.load(file).reshape(4, 3), [expected] * 4, atol=slack)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": 3}, 'has no "name"'),
        ({"modelFile": []}, '"modelFile" must be the name of a file'),
        ({"dataSize": 1}, '"dataSize" is 1, but'),
        ({"baselineSec": "fast"}, '"baselineSec" must be a number'),
        ({"inputSize": [1, -3]}, '"inputSize" must list'),
        ({"inputSize": [1, 5]}, "in 4 whole steps, takes 80"),
        ({"inputOutputs": []}, "at least one sequence"),
        ({"inputOutputs": [7]}, '"input" must be the name of a file'),
        ({"inputOutputs": [{"input": "a", "output": "b"}]}, "1 outputs, but the model has 2"),
        ({"dataset": {}}, "either"),
        ({"evaluator": {"className": "Bleu"}}, "must be TopK, MelCepLogF0 or PhoneErrorRate"),
        ({"evaluator": "TopK"}, 'TopK needs "dataset"'),
        ({"evaluator": "MelCepLogF0"}, "at least 196"),
    ],
)
def test_faulty_entries(tmp_path, change, message):
    assert message in refusal("eval", mlts_list(tmp_path, {**speech(tmp_path), **change}))


def test_faulty_lists(tmp_path):
    assert "line 2, column" in refusal("eval", save(tmp_path / "a.json", b'{"models":\n[}'))
    assert '"models"' in refusal("eval", save(tmp_path / "a.json", b"[]"))
    path = mlts_list(tmp_path, speech(tmp_path))
    assert "need labelled images" in refusal("eval", path, "--min-top1", 1)
