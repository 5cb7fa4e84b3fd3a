"""The demo model and the C example."""

import gzip
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.command import COMMAND, command, ranking
from support.engines import ROOT, on_litert, on_twite

EXAMPLES = ROOT / "examples"
MODEL = EXAMPLES / "fashion_mnist_int8.tflite"
DATA = Path("/usr/share/datasets/fashion-mnist")


def scores(interpreter, pictures):
    """From 0 to 255, for each picture of 784 gray bytes."""
    batch = (pictures.astype(np.int16) - 128).astype(np.int8).reshape(-1, 1, 28, 28, 1)
    interpreter.allocate_tensors()
    (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    rows = []
    for picture in batch:
        interpreter.set_tensor(source["index"], picture)
        interpreter.invoke()
        rows.append(interpreter.get_tensor(result["index"])[0])
    return np.array(rows, np.int16) + 128


def test_demo():
    done = command("run", MODEL, "-i", EXAMPLES / "t_shirt.png")
    assert ranking(done.stdout)[0][1:] == (0, "T-shirt/top") and not done.stderr


def test_c_example():
    assert len((EXAMPLES / "classify.c").read_text().splitlines()) <= 15
    program = COMMAND.parent / "examples/classify"
    picture = np.array(Image.open(EXAMPLES / "t_shirt.png").resize((28, 28)))
    printed = subprocess.check_output([program, MODEL], input=picture.tobytes())
    found = [int(line.split()[1]) for line in printed.splitlines()]
    np.testing.assert_allclose(found, scores(on_litert(MODEL.read_bytes()), picture)[0], atol=16)
    failed = subprocess.run([program, EXAMPLES / "classify.c"], capture_output=True, text=True)
    assert failed.returncode == 1 and "not a TensorFlow Lite model" in failed.stderr


@pytest.mark.skipif(not DATA.is_dir(), reason="needs Debian's dataset-fashion-mnist")
def test_accuracy_on_the_test_set():
    def read(name, offset):
        return np.frombuffer(gzip.decompress((DATA / name).read_bytes()), np.uint8, offset=offset)

    pictures, truth = read("t10k-images-idx3-ubyte.gz", 16), read("t10k-labels-idx1-ubyte.gz", 8)
    expected, found = (
        np.mean(scores(engine, pictures).argmax(1) == truth)
        for engine in (on_litert(MODEL.read_bytes()), on_twite(MODEL.read_bytes()))
    )
    assert f"{expected:.2%}" in (EXAMPLES / "README.md").read_text()
    assert found == pytest.approx(expected, abs=0.002)
