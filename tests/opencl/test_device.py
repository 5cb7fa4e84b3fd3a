"""Finding a device, and what happens when it is missing, fails or is full."""

import ctypes
import gc
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import twite
from support.cases import assert_close
from support.engines import kernels, on_twite, results
from support.graphs import run
from support.layers import Network
from support.opencl import (
    DEVICE_TYPE,
    FLOATS,
    FOLDER,
    INFINITIES,
    LANGUAGE,
    LARGEST_BUFFER,
    MEMORY_SIZE,
    NAME,
    TO_NEAREST,
    TO_ZERO,
    UNIFIED_MEMORY,
    answer,
    like_cpu,
    on_device,
)

OUT_OF_DEVICE_MEMORY, OUT_OF_RESOURCES = -4, -5


def layers(channels=8):
    n = Network("float32")
    x = n.input("float32", [1, 6, 6, channels], signature=[1, -1, -1, channels])
    n.binary("ADD", x, n.conv(x, channels, 3))
    return n


ABSENCES = {
    "loader": "no OpenCL loader .*libOpenCL-absent.so",
    "function": "libm.so.6 has no clGetPlatformIDs",
    "platform": "no OpenCL 1.2 (device|GPU) was found",
    "match": "TWITE_OPENCL_DEVICE=Imaginary; device 0 is ",
    "language": r"\(unusable\)",
    "rounding": r"\(unusable\)",
    "infinities": r"\(unusable\)",
    "context": "cannot open",
}


@pytest.fixture(params=ABSENCES)
def absence(request, relay, monkeypatch):
    """Takes the device away, and gives the words that must explain it."""
    if request.param == "loader":
        monkeypatch.setenv("TWITE_OPENCL_LIBRARY", "libOpenCL-absent.so")
    elif request.param == "function":
        monkeypatch.setenv("TWITE_OPENCL_LIBRARY", "libm.so.6")
    elif request.param == "platform":
        relay.overrides["clGetPlatformIDs"] = lambda *_: -1001
        monkeypatch.delenv("TWITE_OPENCL_DEVICE")
    elif request.param == "match":
        monkeypatch.setenv("TWITE_OPENCL_DEVICE", "Imaginary")
    elif request.param == "language":
        relay.facts[LANGUAGE] = b"OpenCL C 1.1"
    elif request.param == "rounding":
        relay.facts[FLOATS] = INFINITIES | TO_ZERO
    elif request.param == "infinities":
        relay.facts[FLOATS] = TO_NEAREST
    else:
        relay.fault = lambda name: -2 * (name == "clCreateContext")
    return ABSENCES[request.param]


def test_without_a_device(absence):
    n = layers()
    for backends, successor in [("opencl,cpu", "cpu"), ("opencl", "ref")]:
        with pytest.warns(RuntimeWarning, match=f"{absence}.*falling back to {successor}$"):
            interpreter = like_cpu(n, backends=backends)
        assert ("reference" in kernels(interpreter)) == (successor == "ref")
    with pytest.warns(RuntimeWarning, match=absence):
        like_cpu(n, backends="opencl,cpu", fallback=False)
    with pytest.raises(RuntimeError, match=f"backend opencl cannot be used: .*{absence}"):
        on_device(n.build(), fallback=False).allocate_tensors()


def test_the_default_list_leaves_opencl_alone(relay):
    n = layers()
    results(on_twite(n.build(), None), n.feeds)
    assert not relay.calls


@pytest.mark.parametrize(
    ("count", "wanted", "chosen"),
    [(4, "", "Discrete"), (2, "", "Integrated"), (4, "0", "Processor"), (4, "rated", "Integrated")],
)
def test_choice_of_device(relay, monkeypatch, count, wanted, chosen):
    devices = [(b"Processor", 2, 1), (b"Integrated", 4, 1), (b"Discrete", 4, 0), (b"Second", 4, 0)]

    def list_devices(platform, kind, room, ids, found, *_):
        (ctypes.c_ssize_t * count).from_address(ids)[:] = range(count)
        ctypes.c_uint32.from_address(found).value = count
        return 0

    def describe(device, key, *rest):
        facts = dict(zip([NAME, DEVICE_TYPE, UNIFIED_MEMORY], devices[device]))
        facts |= {LANGUAGE: b"OpenCL C 2.0", FLOATS: INFINITIES | TO_NEAREST}
        return answer(facts.get(key & 0xFFFF, 1), *rest[:3])

    relay.overrides |= {"clGetDeviceIDs": list_devices, "clGetDeviceInfo": describe}
    relay.fault = lambda name: -2 * (name == "clCreateContext")
    monkeypatch.setenv("TWITE_OPENCL_DEVICE", wanted)
    with pytest.raises(RuntimeError, match=f"cannot open {chosen} "):
        on_device(layers().build(), fallback=False).allocate_tensors()


def test_a_driver_for_cpus_is_taken_only_on_request(relay, monkeypatch):
    relay.facts[DEVICE_TYPE] = 2
    monkeypatch.delenv("TWITE_OPENCL_DEVICE")
    assert "opencl.gemm" in kernels(like_cpu(layers(), backends="opencl"))
    with pytest.warns(RuntimeWarning, match="no OpenCL 1.2 GPU.*TWITE_OPENCL_DEVICE=0 takes it"):
        assert "reference" in kernels(like_cpu(layers(), backends="opencl,ref"))
    monkeypatch.setenv("TWITE_OPENCL_DEVICE", "0")
    assert "opencl.gemm" in kernels(like_cpu(layers(), backends="opencl,ref"))


@pytest.mark.parametrize("too_large", ["activations", "packed weights"])
def test_a_node_that_needs_too_large_a_buffer_goes_to_the_next_backend(relay, too_large):
    """One column of weights is padded to four."""
    n = Network("float32")
    if too_large == "activations":
        y = n.pool("MAX_POOL_2D", n.start(1, 32, 32, 4), 2, 2)
    else:
        y = n.fully_connected(n.start(1, 1024), 1)
    n.unary("TANH", y)
    relay.facts[LARGEST_BUFFER] = 10_000
    ran = kernels(like_cpu(n, backends="opencl,ref"))
    assert ran == ["reference", "opencl.upload", "opencl.map", "opencl.download"]
    assert max(a[2] for name, a in relay.calls if name == "clCreateBuffer") <= 10_000


@pytest.mark.parametrize("state", [1, 2, 3], ids=["running", "submitted", "queued"])
def test_a_command_that_has_not_finished_is_an_error(relay, state):
    interpreter = like_cpu(layers())
    relay.overrides["clGetEventInfo"] = lambda *a: answer(state, *a[2:5])
    with pytest.raises(RuntimeError, match="returned before it had finished"):
        interpreter.invoke()


def assert_nothing_is_left(relay):
    gc.collect()
    assert not any(relay.live.values())


@pytest.mark.parametrize(
    ("status", "kind"), [(OUT_OF_DEVICE_MEMORY, MemoryError), (OUT_OF_RESOURCES, RuntimeError)]
)
def test_each_call_may_fail(relay, status, kind):
    """The error is an ordinary one, the next attempt works, and no object leaks."""
    n = layers()
    content, wanted = n.build(), results(on_twite(n.build()), n.feeds)
    like_cpu(n)
    relay.calls.clear()
    like_cpu(n)
    names = [name for name, _ in relay.calls]
    failed = set()
    for position in range(names.index("clCreateContext") + 1, len(names)):
        relay.calls.clear()
        relay.fault = lambda _, at=position: status * (len(relay.calls) == at + 1)
        interpreter = on_device(content)
        try:
            got = results(interpreter, n.feeds)
        except kind as error:
            assert "OpenCL cannot" in str(error) and f"status {status}" in str(error)
            failed.add(names[position])
            got = results(interpreter, n.feeds)
        assert_close(got, wanted, 1e-4)
        del interpreter
    harmless = {"clCreateProgramWithBinary", "clBuildProgram"}  # of a file, which is then rebuilt
    later = names[names.index("clCreateContext") + 1 :]
    assert failed == {name for name in later if "Release" not in name} - harmless
    assert_nothing_is_left(relay)


def test_a_command_that_fails_after_it_was_queued(relay):
    interpreter = like_cpu(layers())
    relay.overrides["clGetEventInfo"] = lambda *a: answer(OUT_OF_RESOURCES, *a[2:5])
    with pytest.raises(RuntimeError, match="CONV_2D.*out of resources"):
        interpreter.invoke()


def test_a_failed_compilation_shows_the_log(relay):
    relay.overrides["clBuildProgram"] = lambda *_: -11
    relay.overrides["clGetProgramBuildInfo"] = lambda *a: answer(b"no registers left", *a[3:6])
    with pytest.raises(RuntimeError, match="(?s)cannot compile.*opencl.gemm.*no registers left"):
        on_device(layers().build(), cache_directory=None).allocate_tensors()
    assert_nothing_is_left(relay)


@pytest.mark.parametrize("limit", ["device", "budget"])
def test_memory_runs_out_and_comes_back(relay, limit):
    """The host's tensors are 2 MiB at the large size, and the device's as much again."""
    n, large = layers(16), np.ones([1, 128, 128, 16])
    if limit == "device":
        relay.facts[MEMORY_SIZE] = 1 << 20
    interpreter = on_device(n.build(), memory_budget=3 << 20 if limit == "budget" else None)
    small = n.values("float32", [1, 64, 64, 16])
    for _ in range(8):  # would add up to more than either limit
        with pytest.raises(MemoryError, match=limit):
            run(interpreter, large)
        assert_close(run(interpreter, small), run(on_twite(n.build()), small), 1e-4)


def test_weights_are_uploaded_once_for_all_runners_and_shapes(relay):
    n = layers(64)
    model = twite.load(n.build(), backends="opencl", cache_directory=FOLDER.name)
    images = [n.values("float32", [1, size, size + 1, 64]) for size in range(2, 26)]
    with ThreadPoolExecutor(4) as pool:
        got = list(pool.map(model, images))
    host = twite.load(n.build())
    assert_close(got, [host(image) for image in images], 1e-4)
    assert len(model._runners) > 1
    constants = [a[2] for name, a in relay.calls if name == "clCreateBuffer" and a[3]]
    assert sum(size >= 9 * 64 * 64 * 4 for size in constants) == 1
    assert relay.count("clBuildProgram") == 1


def test_cancelling_takes_effect_when_the_partition_ends(relay):
    n = layers()
    interpreter = like_cpu(n)

    def cancel_and_finish(*arguments):
        interpreter._runner.cancel()
        return relay.forward("clFinish", arguments)

    relay.overrides["clFinish"] = cancel_and_finish
    with pytest.raises(twite.CancelledError):
        interpreter.invoke()
    relay.overrides.clear()
    assert_close(results(interpreter, n.feeds), results(on_twite(n.build()), n.feeds), 1e-4)


def test_the_profile_has_the_devices_times(relay):
    """The driver is made to say that command i took i + 1 microseconds."""
    events = []

    def time_of(event, moment, *rest):
        events.extend({event} - set(events))
        i = events.index(event)
        return answer(10**6 * i + (moment & 0xFFFF == 0x1283) * 1000 * (i + 1), *rest[:3])

    relay.overrides["clGetEventProfilingInfo"] = time_of
    interpreter = like_cpu(layers())
    interpreter._runner.profile(True)
    interpreter.invoke()
    assert [(s.kernel, s.multiply_adds, s.nanoseconds) for s in interpreter._runner.steps()] == [
        ("opencl.upload", 0, 1000),
        ("opencl.gemm", 6 * 6 * 8 * 9 * 8, 2000),
        ("opencl.download", 0, 3000),
    ]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_an_error_and_does_not_hang():
    interpreter = like_cpu(layers())
    if (child := os.fork()) == 0:
        try:
            interpreter.invoke()
        except RuntimeError as error:
            os._exit(0 if "fork" in str(error) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
