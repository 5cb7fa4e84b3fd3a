"""The models in ../shared: agreement with LiteRT, and the answers that their publishers give."""

import wave

import numpy as np
import pytest
from PIL import Image

import twite
from support.command import needs_shared
from support.engines import SHARED, on_litert
from support.graphs import run

pytestmark = needs_shared
PHOTOS = ["cats_and_dogs.jpg", "parrot.jpg"]
# Of the RMS of an output, for a model in floats and for one with any quantized tensor.
FLOAT_SHARE, QUANTIZED_SHARE = 2e-4, 0.03
BEYOND_LITERT = {
    "einsum_int16x8",  # it ignores the scales of a product's columns, and gives zeros
    "person_detect_int8",  # it refuses a bias whose quantized axis does not exist
}
BROKEN = {"blockwise_quantized"}  # reads a tensor that nothing writes
MODELS = sorted(path for path in SHARED.glob("models/**/*.tflite") if path.stem not in BROKEN)


def photo(name, shape):
    picture = Image.open(SHARED / "inputs" / name).convert("RGB")
    return np.broadcast_to(picture.resize(tuple(shape[2:0:-1]), Image.BILINEAR), shape)


def sample(detail, number):
    """A photo or noisy waves, since white noise leaves many models with nothing to say."""
    shape, dtype = tuple(detail["shape"]), np.dtype(detail["dtype"])
    rng = np.random.default_rng([number, detail["index"]])
    if dtype.kind in "SO":
        return np.full(shape, [b"A fine film", b"What a waste"][number])
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind in "iu" and dtype.itemsize > 2:
        return rng.integers(1, 3, shape, dtype)
    if len(shape) == 4 and shape[3] == 3:
        unit = photo(PHOTOS[number], shape) / 255
    else:
        phase = sum(rng.uniform(0.02, 0.3) * axis for axis in np.indices(shape, sparse=True))
        unit = 0.3 + 0.3 * np.sin(phase) + 0.4 * rng.random(shape)
    if dtype.kind in "iu":
        unit = np.iinfo(dtype).min + unit * (2 ** (8 * dtype.itemsize) - 1)
    return np.asarray(unit, dtype)


def answers(interpreter):
    """For each output, its values less the zero point over consecutive runs, which carry state."""
    interpreter.allocate_tensors()
    runs, outputs = [], interpreter.get_output_details()
    for number in range(len(PHOTOS)):
        for detail in interpreter.get_input_details():
            interpreter.set_tensor(detail["index"], sample(detail, number))
        interpreter.invoke()
        runs.append([interpreter.get_tensor(detail["index"]) for detail in outputs])
    joined = [np.stack(values) for values in zip(*runs)]
    return [
        values if values.dtype.kind in "SO" else values - np.float64(detail["quantization"][1])
        for values, detail in zip(joined, outputs)
    ]


def rms(values):
    return np.sqrt(np.mean(np.abs(values) ** 2)) if values.size else 0


def disagreement(got, peers, share, has_steps):
    """LiteRT's kernel sets differ, and twite may be twice that far from the nearest."""
    if got.dtype.kind in "SO":
        return None if np.array_equal(got, peers[0]) else "other strings"
    assert got.shape == peers[0].shape
    size = rms(peers[0])
    spread = max(rms(a - b) for a in peers for b in peers)
    allowed = max(2 * spread, share * size, min(1, size / 3) if has_steps else 1e-7)
    error = min(rms(got - peer) for peer in peers)
    return None if error <= allowed else f"off by {error:.3g}, beyond {allowed:.3g}"


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_agrees_with_litert(path):
    content = path.read_bytes()
    ours = twite.Interpreter(path, num_threads=2)
    got = answers(ours)
    if path.stem in BEYOND_LITERT:
        assert all(np.isfinite(values).all() and values.std() > 0 for values in got)
        return
    scales = [detail["quantization_parameters"]["scales"] for detail in ours.get_tensor_details()]
    share = QUANTIZED_SHARE if any(map(len, scales)) else FLOAT_SHARE
    has_steps = [detail["dtype"] in (np.int8, np.uint8) for detail in ours.get_output_details()]
    peers = []
    # The slower kernels run only where they are needed. XNNPACK fails on one model's shapes.
    for kernels in ["xnnpack"] * (path.stem != "dynamic_shapes") + ["plain", "ref"]:
        peers.append(answers(on_litert(content, kernels)))
        assert len(got) == len(peers[-1])
        faults = [
            disagreement(values, wanted, share, steps)
            for values, steps, *wanted in zip(got, has_steps, *peers)
        ]
        if not any(faults):
            return
    pytest.fail(f"outputs: {faults}")


def labels(name):
    return (SHARED / "inputs" / name).read_text().splitlines()


def real_outputs(model, backends, make_input):
    interpreter = twite.Interpreter(SHARED / f"models/{model}.tflite", backends=backends)
    outputs = run(interpreter, make_input(interpreter.get_input_details()[0]["shape"]))
    quantizations = [detail["quantization"] for detail in interpreter.get_output_details()]
    return [
        (np.float32(y) - zero) * (scale or 1) for y, (scale, zero) in zip(outputs, quantizations)
    ]


@pytest.mark.parametrize("backends", ["ref", "cpu"])
class TestKnownAnswers:
    @pytest.mark.parametrize(
        ("model", "picture", "index", "lowest", "highest"),
        [
            ("mobilenet_v2_224_inat_bird_uint8", "parrot.jpg", 923, 0.68, 0.80),
            ("mobilenet_v1_025_224_uint8", "burger.jpg", 934, 0.93, 0.99),
        ],
    )
    def test_classifiers(self, backends, model, picture, index, lowest, highest):
        (scores,) = real_outputs(model, backends, lambda shape: photo(picture, shape))
        assert scores.argmax() == index
        assert lowest <= scores.max() <= highest

    def test_three_cats_and_a_dog(self, backends):
        _, classes, scores, _ = real_outputs(
            "ssd_mobilenet_v1_coco_uint8", backends, lambda shape: photo("cats_and_dogs.jpg", shape)
        )
        names = labels("coco_labels.txt")
        assert sorted(names[int(c)] for c in classes[0, :4]) == ["cat", "cat", "cat", "dog"]
        assert scores[0, 3] >= 0.45 and scores[0, 0] <= 0.7

    def test_speech(self, backends):
        def samples(shape):
            with wave.open(str(SHARED / "inputs/speech.wav")) as file:
                assert (file.getframerate(), file.getnchannels()) == (16000, 1)
                return np.frombuffer(file.readframes(shape[-1]), np.int16).reshape(shape) / 32768

        (scores,) = real_outputs("yamnet_rfft_int8", backends, samples)
        assert scores.argmax() == 0
