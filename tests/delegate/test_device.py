"""The delegate on the opencl backend."""

import numpy as np

from support.cases import assert_close
from support.delegate import load, on_delegate, sandwich
from support.engines import on_litert, on_twite, results
from support.layers import Network
from support.opencl import choose_the_test_device


def test_the_gpu_options_reach_the_backend(tmp_path):
    choose_the_test_device()
    n = Network("float32")
    n.conv(n.start(1, 24, 24, 32), 32, 3)
    delegate = load(backends="GpuAcc", cached_network_filepath=tmp_path / "network.bin")
    got = results(on_delegate(n.build(), delegate), n.feeds)
    assert_close(got, results(on_litert(n.build()), n.feeds), 1e-4)
    assert not np.array_equal(got, results(on_twite(n.build(), "cpu"), n.feeds))
    assert list(tmp_path.iterdir())


def test_a_missing_gpu_is_mentioned_once(monkeypatch, capfd):
    monkeypatch.setenv("TWITE_OPENCL_LIBRARY", "libmissing.so")
    n = sandwich()
    got = results(on_delegate(n.build(), load(backends="GpuAcc")), n.feeds)
    assert_close(got, results(on_litert(n.build()), n.feeds), 1e-4)
    (line,) = (text for text in capfd.readouterr().err.splitlines() if text.startswith("twite: "))
    assert "backend opencl cannot be used" in line and line.endswith("falling back to cpu")
