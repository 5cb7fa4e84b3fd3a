"""A loaded model keeps its answer when its file is overwritten, truncated or replaced.

Each scenario runs in a forked child, so that a SIGBUS fails one test and not the whole run.
"""

import ctypes
import multiprocessing
import os
import pickle
import subprocess
import threading
import time
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import twite
from support.builder import Model, options
from support.command import COMMAND
from support.engines import ROOT
from support.graphs import apply, run

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

SMALL, LARGE = 16, 768  # The smaller file is copied, and the larger one mapped.


@cache
def constants(width, seed):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((width, width), "f"), rng.standard_normal(width, "f")


@cache
def content(width, seed):
    """The weights are packed, again for a new batch size, and the factors are read at every run."""
    weights, factors = constants(width, seed)
    m = Model()
    operands = m.input("float32", (1, width), name="features"), m.constant("float32", weights)
    product = apply(m, "FULLY_CONNECTED", *operands, option=options("FullyConnectedOptions"))
    m.output(apply(m, "MUL", product, m.constant("float32", factors)))
    return m.build()


def assert_is_first_model(got, width=LARGE):
    weights, factor = constants(width, 0)
    np.testing.assert_allclose(got, np.broadcast_to(weights.sum(1) * factor, got.shape), atol=1e-3)


def check(interpreter, batch=1, width=LARGE):
    assert_is_first_model(run(interpreter, np.ones((batch, width)))[0], width)


def overwrite(path, width=LARGE):
    """This keeps the size and the modification time, as `cp -p` can."""
    before = path.stat()
    path.write_bytes(content(width, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def truncate(path, width=LARGE):
    os.truncate(path, 0)


def rename_over(path, width=LARGE):
    path.with_suffix(".new").write_bytes(content(width, 1))
    path.with_suffix(".new").replace(path)


def start(scenario):
    child = multiprocessing.get_context("fork").Process(target=scenario)
    child.start()
    return child


def finish(child):
    child.join(30)  # A writer that nobody makes way for would wait 45 seconds.
    child.kill()
    assert child.exitcode == 0


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model.tflite").write_bytes(content(LARGE, 0))
    return tmp_path / "model.tflite"


@pytest.mark.parametrize("change", [overwrite, truncate, rename_over])
@pytest.mark.parametrize("width", [SMALL, LARGE])
@pytest.mark.parametrize("has_run", [False, True])
@pytest.mark.parametrize("has_writer", [False, True], ids=["leased", "not leased"])
def test_the_answer_stays(path, change, width, has_run, has_writer):
    path.write_bytes(content(width, 0))

    def scenario():
        with path.open("ab" if has_writer else "rb"):
            interpreter = twite.Interpreter(str(path))
        if has_run:
            check(interpreter, 1, width)
        change(path, width)
        check(interpreter, 1, width)
        check(interpreter, 40, width)
        assert interpreter.get_input_details()[0]["name"] == "features"
        np.testing.assert_array_equal(interpreter.get_tensor(1), constants(width, 0)[0])

    finish(start(scenario))


@pytest.mark.parametrize("backends", ["cpu", "ref"])
def test_truncation_in_the_middle_of_runs(path, backends):
    def scenario():
        for delay in 0, 0.001, 0.004, 0.01:
            path.write_bytes(content(LARGE, 0))
            interpreter = twite.Interpreter(str(path), num_threads=2, backends=backends)
            writer = threading.Timer(delay, truncate, [path])
            writer.start()
            while writer.is_alive():
                check(interpreter, 8)
                check(interpreter, 1)
            check(interpreter)

    finish(start(scenario))


def test_a_pickle_holds_the_loaded_model(path):
    def scenario():
        model = twite.load(path)
        overwrite(path)
        assert_is_first_model(pickle.loads(pickle.dumps(model))(np.ones((1, LARGE), "f")))

    finish(start(scenario))


def test_without_a_folder_for_the_snapshot(path):
    def scenario():
        os.environ["TMPDIR"] = str(path.with_name("missing"))
        interpreter = twite.Interpreter(str(path))
        truncate(path)
        check(interpreter)

    finish(start(scenario))


def test_the_child_of_a_fork_protects_itself_from_its_first_use_on(path):
    def scenario():
        interpreter = twite.Interpreter(str(path))

        def in_child():
            check(interpreter)
            truncate(path)
            check(interpreter, 40)

        finish(start(in_child))
        check(interpreter, 40)

    finish(start(scenario))


@pytest.mark.parametrize("change", [overwrite, truncate])
def test_the_child_of_a_fork_reports_a_change_before_its_first_use(path, change):
    def scenario():
        interpreter = twite.Interpreter(str(path))
        check(interpreter)

        def in_child():
            time.sleep(0.02)  # File times may advance only with the scheduler's tick.
            change(path)
            for use in interpreter.invoke, lambda: interpreter.get_tensor(1):
                with pytest.raises((OSError, ValueError, RuntimeError), match="was overwritten"):
                    use()
            assert interpreter.get_input_details()[0]["name"] == "features"

        finish(start(in_child))
        check(interpreter, 40)

    finish(start(scenario))


def test_releasing_a_model_leaves_no_thread_or_descriptor(path):
    def scenario():
        def holdings():
            return [len(os.listdir(f"/proc/self/{name}")) for name in ("task", "fd")]

        before = holdings()
        for _ in range(20):
            check(twite.Interpreter(str(path)))
        time.sleep(0.05)  # A thread that was joined stays listed for a moment.
        assert holdings() == before
        os.close(os.open(path, os.O_WRONLY | os.O_NONBLOCK))

    finish(start(scenario))


@pytest.mark.parametrize("change", [overwrite, truncate])
def test_the_drop_in_library(path, change):
    library = ctypes.CDLL(str(ROOT / "build/libtensorflowlite_c.so"))

    def call(name, *arguments):
        function = getattr(library, f"TfLite{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    def scenario():
        interpreter = call("InterpreterCreate", call("ModelCreateFromFile", bytes(path)), None)
        change(path)
        values, size = np.ones(LARGE, "f"), ctypes.c_size_t(4 * LARGE)
        assert library.TfLiteInterpreterAllocateTensors(interpreter) == 0
        tensor = call("InterpreterGetInputTensor", interpreter, 0)
        assert library.TfLiteTensorCopyFromBuffer(tensor, values.ctypes, size) == 0
        assert library.TfLiteInterpreterInvoke(interpreter) == 0
        tensor = call("InterpreterGetOutputTensor", interpreter, 0)
        assert library.TfLiteTensorCopyToBuffer(tensor, values.ctypes, size) == 0
        assert_is_first_model(values)

    finish(start(scenario))


def test_the_command(path):
    def processor_ticks():
        return int(Path(f"/proc/{process.pid}/stat").read_text().split()[13])

    arguments = [COMMAND, "bench", path, "--backends", "ref", "--time", "0.5"]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and processor_ticks() < 25:  # By then it is running.
            time.sleep(0.01)
        truncate(path)
    assert process.returncode == 0
