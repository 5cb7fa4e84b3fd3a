"""The installed wheel, in a Python for Windows, beside LiteRT's own wheel for Windows.

`make test-windows-python` builds and installs it, and runs this file under Wine.
"""

import multiprocessing
import pickle
import runpy
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert

import twite
from python.test_threads import FOR_EVER, countdown
from support.cases import assert_close
from support.delegate import on_delegate, partitions, sandwich
from support.engines import ROOT, on_litert, results

DEMO = ROOT / "examples/fashion_mnist_int8.tflite"
PICTURES = np.random.default_rng(0).integers(-128, 128, (8, 1, 28, 28, 1), np.int8)


def scores(interpreter, picture):
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], picture)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def assert_as_litert(got):
    reference = on_litert(DEMO.read_bytes())
    assert_close(list(got), [scores(reference, picture) for picture in PICTURES])


def test_the_wheel_holds_the_dlls_and_runs_the_demo():
    assert sys.platform == "win32"
    folder = Path(twite.__file__).parent
    others = {path.name for path in folder.glob("*.*") if path.suffix not in (".py", ".typed")}
    assert others == {"twite.dll", "twite_delegate.dll"}
    runpy.run_path(ROOT / "scripts/check_install.py")


@pytest.mark.parametrize("folder", ["mod\u00e8les \u6a21\u578b \U0001f426", "long/" * 60])
def test_any_path_is_opened(folder, tmp_path):
    path = Path(f"\\\\?\\{tmp_path / folder}", "\u043c\u043e\u0434\u0435\u043b\u044c.tflite")
    path.parent.mkdir(parents=True)
    shutil.copy(DEMO, path)
    for spelling in path, str(path).removeprefix("\\\\?\\"):
        interpreter = twite.Interpreter(model_path=spelling, backends="ref")
        assert_as_litert(scores(interpreter, picture) for picture in PICTURES)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match="\u6a21\u578b.tflite: "):
        twite.Interpreter(model_path=tmp_path / "\u6a21\u578b.tflite")


def test_a_file_is_free_again_once_its_model_is_gone(tmp_path):
    path = Path(shutil.copy(DEMO, tmp_path))
    model = twite.load(path)
    model(PICTURES[0])
    del model
    path.write_bytes(b"another model")
    path.unlink()


def test_workers_give_litert_s_results():
    n = sandwich()
    n.record.operators[2].builtinOptions.fusedActivationFunction = 0
    got = results(twite.Interpreter(model_content=n.build(), num_threads=3), n.feeds)
    assert_close(got, results(on_litert(n.build()), n.feeds), 1e-4)


def test_threads_share_a_model():
    model = twite.load(DEMO, backends="ref")
    with ThreadPoolExecutor(4) as pool:
        assert_as_litert(pool.map(model, PICTURES))


def test_a_pickle_reaches_a_spawned_process():
    model = twite.load(DEMO, backends="ref")
    assert_as_litert(map(pickle.loads(pickle.dumps(model)), PICTURES))
    with multiprocessing.Pool(1) as pool:
        assert_as_litert(pool.map(model, PICTURES))


def test_a_deadline_and_ctrl_c_stop_a_run():
    with pytest.raises(twite.DeadlineError):
        twite.load(countdown(), deadline=0.01)([FOR_EVER])
    model = twite.load(countdown(), deadline=60)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        model([FOR_EVER])
    assert model([5]) == 0


def test_litert_runs_the_delegate():
    n = sandwich()
    plugin = litert.load_delegate(twite.delegate_path(), {"number-of-threads": "2"})
    interpreter = on_delegate(n.build(), plugin)
    assert_close(
        results(interpreter, n.feeds), results(on_litert(n.build(), "plain"), n.feeds), 1e-4
    )
    assert partitions(interpreter) == [[0, 1], [3]]


def test_the_delegate_s_warnings_are_printed():
    program = "import twite; twite.load_delegate(twite.delegate_path(), {'serialize-to-dot': 'x'})"
    done = subprocess.run([sys.executable, "-I", "-c", program], capture_output=True, text=True)
    assert done.stderr == "twite: option serialize-to-dot has no effect\n"
