"""Runs models on the OpenCL device, and stands between twite and the driver."""

import ctypes
import functools
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from .cases import assert_close
from .engines import kernels, on_twite, results

# PoCL would compile each program twice: for the file, and for the size of its work-groups.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
FOLDER = tempfile.TemporaryDirectory(prefix="twite-opencl-")  # for programs, and the relay
DEVICE_TYPE, LARGEST_GROUP, MEMORY_SIZE, NAME, DRIVER = 0x1000, 0x1005, 0x101F, 0x102B, 0x102D
EXTENSIONS, UNIFIED_MEMORY, LANGUAGE = 0x1030, 0x1035, 0x103D
LARGEST_BUFFER, FLOATS, HALVES = 0x1010, 0x101B, 0x1033
INFINITIES, TO_NEAREST, TO_ZERO = 2, 4, 8


def choose_the_test_device():
    """That is PoCL, unless the environment names another. It is no GPU, so it must be named."""
    if "TWITE_OPENCL_DEVICE" not in os.environ:
        os.environ |= {"OCL_ICD_VENDORS": "pocl.icd", "TWITE_OPENCL_DEVICE": "0"}


def on_device(content, backends="opencl", **extra):
    """Loading a program from a file is many times faster than asking PoCL's own cache."""
    return on_twite(content, backends, **{"cache_directory": FOLDER.name, **extra})


def device_kernels(interpreter):
    """The kernels of a plan that must be all on the device, without its transfers."""
    names = kernels(interpreter)
    assert all(name.startswith("opencl.") for name in names), names
    return [name.removeprefix("opencl.") for name in names if not name.endswith("load")]


def partition_count(interpreter):
    """For a planned interpreter."""
    flags = "".join("d" if name.startswith("opencl.") else " " for name in kernels(interpreter))
    return len(flags.split())


def like_cpu(model, tolerance=1e-4, **extra):
    """Holds the device to `cpu`, whose integers it must match exactly. Returns the interpreter."""
    content = model.build()
    interpreter = on_device(content, **extra)
    got, wanted = (results(each, model.feeds) for each in (interpreter, on_twite(content)))
    assert_close(got, wanted, tolerance)
    return interpreter


class Relay:
    """A loader that passes every call on to the system's, unless it is told otherwise."""

    def __init__(self):
        source, self.path = Path(__file__).with_name("opencl_relay.c"), f"{FOLDER.name}/relay.so"
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", self.path], check=True)
        self.real = ctypes.CDLL("libOpenCL.so.1")
        word = ctypes.c_ssize_t
        self.handler = ctypes.CFUNCTYPE(word, ctypes.c_char_p, ctypes.POINTER(word))(self.handle)
        slot = ctypes.c_void_p.in_dll(ctypes.CDLL(self.path), "handler")
        slot.value = ctypes.cast(self.handler, ctypes.c_void_p).value
        self.reset()

    def reset(self):
        self.calls = []  # (name, arguments)
        self.live = Counter()  # by address, the objects that were made and not released
        # These are answers for clGetDeviceInfo, as bytes or a number.
        self.facts = {HALVES: INFINITIES | TO_NEAREST}
        self.overrides = {}  # by name, functions that take the arguments and give the result
        self.fault = lambda name: 0  # a status to fail with

    def count(self, name):
        return sum(called == name for called, _ in self.calls)

    def forward(self, name, arguments):
        function = self.real[name]
        function.restype = ctypes.c_ssize_t
        return function(*map(ctypes.c_ssize_t, arguments))

    def handle(self, name, words):
        name, arguments = name.decode(), words[:9]
        self.calls.append((name, arguments))
        if name.startswith("clRelease"):
            self.live[arguments[0]] -= 1
        elif status := self.fault(name):
            return self.fail(name, arguments, status)
        if name in self.overrides:
            return self.overrides[name](*arguments)
        if name == "clGetDeviceInfo" and (key := arguments[1] & 0xFFFF) in self.facts:
            return answer(self.facts[key], *arguments[2:5])
        result = self.forward(name, arguments)
        if name.startswith("clCreate") and result:
            self.live[result] += 1
        if name.startswith("clEnqueue") and arguments[8]:
            self.live[ctypes.c_ssize_t.from_address(arguments[8]).value] += 1
        return result

    def fail(self, name, arguments, status):
        if name in ("clFinish", "clWaitForEvents"):  # what was queued still ends
            self.forward(name, arguments)
        if not name.startswith("clCreate"):
            return status
        place = {"Context": 5, "CommandQueue": 3, "Kernel": 2, "ProgramWithBinary": 6}
        ctypes.c_int32.from_address(arguments[place.get(name[8:], 4)]).value = status
        return 0


def answer(fact, room, value, needed):
    """As a clGet...Info function does."""
    content = fact + b"\0" if isinstance(fact, bytes) else fact.to_bytes(8, "little", signed=True)
    if value:
        ctypes.memmove(value, content, min(len(content), room))
    if needed:
        ctypes.c_size_t.from_address(needed).value = len(content)
    return 0


the_relay = functools.cache(Relay)
