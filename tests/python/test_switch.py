"""Programs that import LiteRT, which is installed here too, run on twite without an edit."""

import os
import subprocess
import sys

import pytest

from support.engines import ROOT

PROGRAM = """
import multiprocessing, sys
from importlib.metadata import version
import tflite_runtime.interpreter as tflite
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate
import neighbour

def engine():
    return Interpreter.__module__

if __name__ == "__main__":
    print(tflite.Interpreter.__module__, version("ai-edge-litert"), sys.argv[1:])
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(engine))
    sys.exit(3)
"""
EXPECTED = "twite.interpreter 2.4.1+twite ['-m', 'a b']\ntwite.interpreter\n"


@pytest.fixture
def python(tmp_path):
    paths = {
        "PYTHONPATH": str(ROOT / "python"),
        "TWITE_LIBRARY": os.path.abspath(os.environ["TWITE_LIBRARY"]),
    }
    return lambda *arguments, **variables: subprocess.run(
        [sys.executable, *arguments],
        cwd=tmp_path,
        env=os.environ | paths | variables,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    "command, folder, first_line",
    [
        ("-m twite.switch folder/program.py", "folder", ""),
        ("-m twite.switch -m program", ".", ""),
        ("folder/program.py", "folder", "import twite.switch"),
    ],
)
def test_a_program_and_its_workers_switch(python, tmp_path, command, folder, first_line):
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / "program.py").write_text(first_line + PROGRAM)
    (tmp_path / folder / "neighbour.py").touch()
    done = python(*command.split(), "-m", "a b")
    assert (done.stdout, done.stderr, done.returncode) == (EXPECTED, "", 3)


def test_the_command_switches_subprocesses(python, tmp_path):
    child = "from ai_edge_litert.interpreter import Interpreter as I; print(I.__module__)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    (tmp_path / "parent.py").write_text(parent)
    assert python("-m", "twite.switch", "parent.py").stdout == "twite.interpreter\n"


def test_the_compiled_model_has_literts_modules(python):
    names = {
        "compiled_model": "CompiledModel",
        "cpu_kernel_mode": "CpuKernelMode",
        "cpu_options": "CpuOptions",
        "environment": "Environment",
        "gpu_options": "GpuOptions",
        "hardware_accelerator": "HardwareAccelerator",
        "options": "Options",
        "tensor_buffer": "TensorBuffer",
    }
    code = "".join(
        f"from ai_edge_litert.{module} import {name}; print({name}.__module__.split('.')[0])\n"
        for module, name in names.items()
    )
    assert python("-c", code).stdout.split() == ["ai_edge_litert"] * len(names)
    assert python("-c", "import twite.switch\n" + code).stdout.split() == ["twite"] * len(names)


@pytest.mark.parametrize("module", ["interpreter", "compiled_model"])
def test_a_switch_that_comes_too_late_is_an_error(python, module):
    done = python("-c", f"import ai_edge_litert.{module}, twite.switch")
    assert "ImportError: ai_edge_litert is in use already" in done.stderr


@pytest.mark.parametrize(
    "arguments, message",
    [([], "SCRIPT"), (["-m"], "SCRIPT"), (["-x"], "SCRIPT"), (["absent"], "no file 'absent'")],
)
def test_bad_arguments(python, arguments, message):
    done = python("-m", "twite.switch", *arguments)
    assert done.returncode and message in done.stderr and "Traceback" not in done.stderr


def test_the_stand_in_wheels_meet_requirements(python, tmp_path):
    assert python(ROOT / "scripts/stand_in_wheels.py", "wheels").returncode == 0
    pip = ["-m", "pip", "install", "--no-index", "--find-links", "wheels", "--target", "site"]
    done = python(*pip, "tflite-runtime>=2.8,<3", "ai-edge-litert==2.4.1")
    assert done.returncode == 0, done.stderr
    code = "import tflite_runtime.interpreter as a, ai_edge_litert.interpreter as b, twite\n"
    code += "print(a.Interpreter is b.Interpreter is twite.Interpreter, b.__file__)"
    done = python("-c", code, PYTHONPATH=f"{tmp_path / 'site'}:{ROOT / 'python'}")
    assert done.stdout.startswith(f"True {tmp_path / 'site'}")
