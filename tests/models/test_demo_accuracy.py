"""twite eval on the demo model's whole test set, which is too slow to repeat under sanitizers."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.engines import ROOT, on_litert
from support.sequences import report

DEMO = ROOT / "examples/fashion_mnist_int8.tflite"
DATA = Path("/usr/share/datasets/fashion-mnist")


@pytest.mark.skipif(not DATA.is_dir(), reason="needs Debian's dataset-fashion-mnist")
def test_demo_model_on_its_whole_test_set(tmp_path):
    def read(name, offset):
        return np.frombuffer(gzip.decompress((DATA / name).read_bytes()), np.uint8, offset=offset)

    pictures = read("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    truth = read("t10k-labels-idx1-ubyte.gz", 8)
    names = ["T-shirt_top", "Trouser", "Pullover", "Dress", "Coat"]
    names += ["Sandal", "Shirt", "Sneaker", "Bag", "Ankle_boot"]
    for name in names:
        (tmp_path / name).mkdir()
    interpreter = on_litert(DEMO.read_bytes())
    interpreter.allocate_tensors()
    (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    correct = 0
    for number, (picture, label) in enumerate(zip(pictures, truth, strict=True)):
        Image.fromarray(picture).save(tmp_path / names[label] / f"{number}.png", compress_level=1)
        interpreter.set_tensor(source["index"], (picture ^ 128).view(np.int8)[None, ..., None])
        interpreter.invoke()
        correct += interpreter.get_tensor(result["index"]).argmax() == label
    found = report("eval", DEMO, "--images", tmp_path)
    assert found["sequences"] == 10000
    assert found["top_1_percent"] == pytest.approx(correct / 100, abs=0.2)
