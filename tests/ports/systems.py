"""Windows under Wine, and WebAssembly under Node, held to LiteRT and to the native build's bytes.

`make test-ports` builds the programs and runs this file, which the plain tests leave out.
"""

import os
import shlex

import pytest

from support.cases import assert_close
from support.engines import ISAS, ROOT
from support.replay import (
    Machine,
    check,
    check_kernels,
    layer_cases,
    network_cases,
    operator_cases,
    replay,
    whole_model_cases,
)

NODE = shlex.join(["node", "--no-warnings", str(ROOT / "tests/ports/wasi.mjs")])
ON_WINDOWS = "avx2" if "avx2" in ISAS else "c"
MACHINES = {
    "windows": Machine(
        ON_WINDOWS, os.environ.get("TWITE_WINDOWS_BUILD", "build/windows"), "wine", "{}.exe", "avx2"
    ),
    "wasm": Machine("simd128", "build/wasm", NODE, "{}.wasm"),
}
pytestmark = pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)


def test_kernels(machine):
    check_kernels(machine)


def test_operators(machine, tmp_path):
    """A 16-bit GELU is a table of the C library's results, and Windows' differ in the last bit."""
    cases = operator_cases()
    if machine.emulator == "wine":
        tabulated = [case for case in cases if case.name.startswith("GELU qint16")]
        cases = [case for case in cases if not case.name.startswith("GELU qint16")]
        for case, got in zip(tabulated, replay(machine, tabulated, tmp_path)[0]):
            assert_close(got, case.wanted, steps=1)
    assert len(check(machine, cases, tmp_path)) > 15


def test_random_networks(machine, tmp_path):
    assert len(check(machine, network_cases(), tmp_path)) > 8


def test_whole_models(machine, tmp_path):
    cases = whole_model_cases()
    assert any(case.is_all_integer for case in cases)
    assert check(machine, cases, tmp_path)


@pytest.mark.parametrize("variant", ["float32", "qint8", "quint8", "qint16-int8"])
def test_layers(machine, variant, tmp_path):
    assert check(machine, layer_cases(variant), tmp_path)
