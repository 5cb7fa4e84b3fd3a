"""Windows under Wine, WebAssembly under Node, and musl, held to LiteRT and the native bytes.

`make test-ports` builds the programs and runs this file, which the plain tests leave out.
"""

import os
import shlex

import pytest

from support.engines import ISAS, ROOT
from support.replay import (
    Machine,
    check,
    check_kernels,
    layer_cases,
    network_cases,
    operator_cases,
    table_cases,
    whole_model_cases,
)

NODE = shlex.join(["node", "--no-warnings", str(ROOT / "tests/ports/wasi.mjs")])
ON_WINDOWS = "avx2" if "avx2" in ISAS else "c"
MACHINES = {
    "windows": Machine(
        ON_WINDOWS, os.environ.get("TWITE_WINDOWS_BUILD", "build/windows"), "wine", "{}.exe", "avx2"
    ),
    "wasm": Machine("simd128", "build/wasm", NODE, "{}.wasm"),
    "musl": Machine("c", "build/musl"),
}
if "TWITE_MUSL_BUILD" in os.environ:  # which has every instruction set
    MACHINES["musl"] = Machine(ISAS[-1], os.environ["TWITE_MUSL_BUILD"])
pytestmark = pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)


def test_kernels(machine):
    check_kernels(machine)


def test_operators(machine, tmp_path):
    assert len(check(machine, operator_cases(), tmp_path)) > 15


def test_tables(machine, tmp_path):
    assert all(case.is_all_integer for case in table_cases())
    assert check(machine, table_cases(), tmp_path)


def test_random_networks(machine, tmp_path):
    assert len(check(machine, network_cases(), tmp_path)) > 8


def test_whole_models(machine, tmp_path):
    cases = whole_model_cases()
    assert any(case.is_all_integer for case in cases)
    assert check(machine, cases, tmp_path)


@pytest.mark.parametrize("variant", ["float32", "qint8", "quint8", "qint16-int8"])
def test_layers(machine, variant, tmp_path):
    assert check(machine, layer_cases(variant), tmp_path)
