"""The backend from a C program."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.cases import assert_close
from support.engines import ROOT, on_litert, results
from support.layers import Network


@pytest.fixture
def client(tmp_path):
    """Runs a convolution on some backends, checks any result, and gives standard error."""
    build, program, model = ROOT / "build", tmp_path / "client", tmp_path / "layer.tflite"
    flags = ["-I", ROOT / "include", "-L", build, f"-Wl,-rpath,{build}", "-ltwite"]
    subprocess.run(["cc", Path(__file__).with_name("client.c"), *flags, "-o", program], check=True)
    n = Network("float32")
    x = n.start(1, 40, 40, 32)
    n.conv(x, 32, 3)
    model.write_bytes(n.build())
    image, wanted = n.feeds[x.index][0], results(on_litert(n.build()), n.feeds)[0]

    def launch(backends, fails=False):
        words = [program, model, backends, tmp_path]
        done = subprocess.run(words, input=image.tobytes(), capture_output=True)
        assert done.returncode == fails, done.stderr
        if not fails:
            assert_close([np.frombuffer(done.stdout, np.float32)], [wanted.ravel()], 1e-4)
        return done.stderr.decode()

    return launch


def test_with_a_device(client, tmp_path):
    assert client("opencl,cpu") == ""
    assert len(list(tmp_path.glob("twite.opencl.gemm.*.bin"))) == 1


def test_without_a_device(client, monkeypatch):
    monkeypatch.setenv("TWITE_OPENCL_LIBRARY", "libOpenCL-absent.so")
    notice = client("opencl,cpu")
    assert notice.startswith("notice: ") and notice.endswith("falling back to cpu\n")
    assert client("opencl", fails=True).startswith("device: backend opencl cannot be used")
