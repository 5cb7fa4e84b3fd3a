"""Cross-compiled and emulated builds, held to LiteRT and to the bytes of the native one.

`make test-cross` builds the programs and runs this file, which the plain tests leave out.
"""

import pytest

from support.cases import assert_close
from support.replay import (
    Machine,
    check,
    check_kernels,
    layer_cases,
    network_cases,
    operator_cases,
    replay,
    table_cases,
    whole_model_cases,
)

AARCH64 = "qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu"
ARMV7 = "qemu-arm -L /usr/arm-linux-gnueabihf -cpu"
MACHINES = {
    "cortex-a53": Machine("neon", "build/aarch64", f"{AARCH64} cortex-a53"),
    "cortex-a76": Machine("dotprod", "build/aarch64", f"{AARCH64} cortex-a76"),
    "max": Machine("i8mm", "build/aarch64", f"{AARCH64} max"),
    "armv7": Machine("neon", "build/armv7", f"{ARMV7} cortex-a7"),
    "nehalem": Machine("sse4.1", "build", "qemu-x86_64 -cpu Nehalem"),
    "x86-64": Machine("c", "build", "qemu-x86_64 -cpu qemu64"),
    "simde-avxvnni": Machine("avxvnni", "build", program="simde_{}", cap="avxvnni"),
    "simde-avx512": Machine("avx512vbmi", "build", program="simde_{}", cap="avx512vbmi"),
}
on_all_machines = pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)


@on_all_machines
def test_kernels(machine):
    check_kernels(machine)


def test_armv7_without_neon_gets_the_portable_kernels(tmp_path):
    machine = Machine("c", "build/armv7", f"{ARMV7} cortex-a9,neon=off")
    assert check(machine, layer_cases("qint8"), tmp_path)


@pytest.mark.parametrize(
    "cpu, level",
    [
        ("Dhyana", "avx2"),
        ("Haswell,vendor=CentaurHauls", "avx2"),
        ("Nehalem,vendor=CentaurHauls", "sse4.1"),
        ("Haswell,-fma", "sse4.1"),
        ("Haswell,-xsave", "sse4.1"),
    ],
)
def test_features_decide_the_level_whatever_the_vendor(cpu, level, tmp_path):
    machine = Machine(level, "build", f"qemu-x86_64 -cpu {cpu}")
    assert check(machine, layer_cases("qint8")[:1], tmp_path)


@on_all_machines
def test_operators(machine, tmp_path):
    assert len(check(machine, operator_cases() + table_cases(), tmp_path)) > 15


@on_all_machines
def test_random_networks(machine, tmp_path):
    assert len(check(machine, network_cases(), tmp_path)) > 8


@on_all_machines
def test_whole_models(machine, tmp_path):
    assert check(machine, whole_model_cases(), tmp_path)


@on_all_machines
@pytest.mark.parametrize("variant", ["float32", "qint8", "quint8", "qint16-int8"])
def test_layers(machine, variant, tmp_path):
    kernels = check(machine, layer_cases(variant), tmp_path)
    has_quads = machine.level not in ("c", "sse4.1") and machine.build != "build/armv7"
    assert ("dense i8x4" in kernels) == (has_quads and variant in ("qint8", "quint8"))


@on_all_machines
def test_half_precision(machine, tmp_path):
    cases = layer_cases("float32")
    outputs, kernels = replay(machine, cases, tmp_path, allow_fp16=True)
    has_half_precision = machine.level in ("dotprod", "i8mm")
    for case, got, ran in zip(cases, outputs, kernels):
        is_rounded = has_half_precision or any("scaled" in name or "bands" in name for name in ran)
        assert_close(got, case.wanted, 5e-3 if is_rounded else case.tolerance)
    names = {name for line in kernels for name in line if "f16" in name}
    assert names == ({"dense f16", "depthwise f16"} if has_half_precision else set())
