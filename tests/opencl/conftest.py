import gc

import pytest

from support.layers import RELU, Network
from support.opencl import choose_the_test_device, on_device, the_relay


@pytest.fixture(scope="session", autouse=True)
def driver():
    """Fails early without a device. An open context also spares PoCL a restart for each model."""
    choose_the_test_device()
    n = Network("float32")
    n.conv(n.start(1, 4, 4, 4), 4, clamp=RELU)
    interpreter = on_device(n.build(), fallback=False)
    interpreter.allocate_tensors()
    yield


@pytest.fixture
def relay(monkeypatch):
    relay = the_relay()
    gc.collect()  # earlier tests' objects
    relay.reset()
    monkeypatch.setenv("TWITE_OPENCL_LIBRARY", relay.path)
    yield relay
    relay.reset()
