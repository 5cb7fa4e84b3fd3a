"""The delegate's options, threads and lifetime."""

import ctypes
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.builder import Model
from support.cases import assert_close
from support.delegate import PLUGIN, load, on_delegate, partitions, sandwich
from support.engines import on_litert, on_twite, results
from support.layers import Network

ARM_NN_SWITCHES = """allow-expanded-dims debug-data disable-tflite-runtime-fallback
    enable-external-profiling enable-fast-math enable-internal-profiling
    file-only-external-profiling gpu-enable-profiling gpu-kernel-profiling-enabled
    infer-output-shape memory-import reduce-fp32-to-fp16 save-cached-network
    timeline-profiling""".split()  # noqa: SIM905
ARM_NN_VALUES = {
    "backends": "CpuAcc",
    "cached-network-filepath": "",
    "counter-capture-period": 150,
    "dynamic-backends-path": "",
    "gpu-mlgo-tuning-file": "",
    "gpu-tuning-file": "",
    "gpu-tuning-level": 0,
    "incoming-capture-file": "",
    "internal-profiling-detail": 1,
    "logging-severity": "warning",
    "number-of-threads": 0,
    "outgoing-capture-file": "",
    "profiling-file-format": "binary",
    "serialize-to-dot": "",
}


def lines_of_twite(capfd):
    return [line for line in capfd.readouterr().err.splitlines() if line.startswith("twite: ")]


def threads():
    return set(os.listdir("/proc/self/task"))


def one_layer():
    n = Network("float32")
    n.conv(n.start(1, 8, 8, 32), 16, 3)
    return n


def test_only_the_entry_points_are_exported():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", PLUGIN], text=True)
    names = [line.split()[-1] for line in listing.splitlines()]
    assert names == ["tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"]


def test_every_key_of_arm_nn_is_taken_in_silence(capfd):
    settings = dict.fromkeys(ARM_NN_SWITCHES, False) | ARM_NN_VALUES
    assert len(settings) == 28
    n = sandwich()
    got = results(on_delegate(n.build(), load(**settings)), n.feeds)
    assert_close(got, results(on_litert(n.build()), n.feeds), 1e-4)
    assert lines_of_twite(capfd) == []


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"threads": 2}, "unknown option 'threads'; those with an effect are backends, number-of"),
        ({"backends": "EthosNAcc"}, "option backends: 'EthosNAcc' names none of cpu, ref"),
        ({"backends": ""}, "option backends: '' names none of"),
        ({"number-of-threads": "two"}, "'two' is not a number from 0 to 256"),
        ({"number-of-threads": -1}, "'-1' is not a number"),
        ({"number-of-threads": 257}, "'257' is not a number"),
        ({"enable-fast-math": "yes"}, "option enable-fast-math: 'yes' is not one of true, false"),
        ({"logging-severity": "loud"}, "'loud' is not one of trace"),
        ({"isa": "mmx"}, "option isa: .*mmx"),
    ],
)
def test_bad_options_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        load(**settings)


def test_options_that_ask_for_output_get_a_warning(capfd):
    settings = {"enable-internal-profiling": "TRUE", "gpu-enable-profiling": "false"}
    settings |= {"serialize-to-dot": "graph.dot", "backends": "EthosNAcc,CpuAcc"}
    load(**settings)
    assert lines_of_twite(capfd) == [
        "twite: option enable-internal-profiling has no effect",
        "twite: option serialize-to-dot has no effect",
        "twite: there is no backend 'EthosNAcc'",
    ]
    load(**settings, logging_severity="error")
    assert lines_of_twite(capfd) == []


@pytest.mark.parametrize(
    "settings, same_as",
    [
        ({}, {"backends": "cpu"}),
        ({"backends": "CpuRef"}, {"backends": "ref"}),
        ({"backends": "CpuAcc, CpuRef,CpuAcc"}, {"backends": "cpu"}),
        ({"backends": "ref,cpu"}, {"backends": "ref"}),
        ({"isa": "c"}, {"isa": "c"}),
    ],
)
def test_options_reach_the_engine(settings, same_as):
    n = one_layer()
    cpu, ref = (results(on_twite(n.build(), each), n.feeds) for each in ("cpu", "ref"))
    assert not np.array_equal(cpu, ref)
    wanted = results(on_twite(n.build(), **same_as), n.feeds)
    assert_close(results(on_delegate(n.build(), load(**settings)), n.feeds), wanted, tolerance=0)


def test_fallback_can_be_forbidden():
    strict = load(disable_tflite_runtime_fallback=1)
    assert partitions(on_delegate(one_layer().build(), strict)) == [[0]]
    with pytest.raises((ValueError, RuntimeError), match=r"node 2 \(ADD\) would stay with LiteRT"):
        on_delegate(sandwich().build(), strict)


def test_a_name_cannot_steer_the_terminal(capfd):
    m = Model()
    m.op("\x1b[2J%s\n", [m.input("float32", [1])], m.tensor("float32"), custom=b"")
    on_delegate(m.build(), load(logging_severity="info"))
    assert lines_of_twite(capfd)[1].startswith("twite: leaves node 0 (?[2J%s?): this custom")


@pytest.mark.parametrize("hosts, ours, workers", [(1, 0, 0), (3, 0, 2), (3, 1, 0), (1, 4, 3)])
def test_partitions_share_their_workers(hosts, ours, workers):
    n = sandwich()
    before = threads()
    interpreter = on_delegate(n.build(), load(number_of_threads=ours), num_threads=hosts)
    results(interpreter, n.feeds)
    assert len(partitions(interpreter)) == 2
    assert len(threads() - before) == workers


def test_a_new_thread_count_takes_effect():
    n = sandwich()
    interpreter = on_delegate(n.build())
    wanted = results(interpreter, n.feeds)
    before = threads()
    interpreter._interpreter.SetNumThreads(3)
    assert_close(results(interpreter, n.feeds), wanted)
    assert len(threads() - before) == 2


def test_one_delegate_serves_interpreters_on_several_threads():
    n, delegate = sandwich(), load()
    content = n.build()
    wanted = results(on_litert(content), n.feeds)

    def work(_):
        interpreter = on_delegate(content, delegate, num_threads=2)
        for _ in range(5):
            assert_close(results(interpreter, n.feeds), wanted, 1e-4)

    with ThreadPoolExecutor(3) as executor:
        list(executor.map(work, range(6)))


def test_partitions_outlive_the_delegate():
    n, delegate = sandwich(), load()
    interpreter = on_delegate(n.build(), delegate, num_threads=2)
    delegate.__del__()
    assert_close(results(interpreter, n.feeds), results(on_litert(n.build()), n.feeds), 1e-4)


def test_the_entry_points_accept_null():
    plugin = ctypes.CDLL(PLUGIN)
    create = plugin.tflite_plugin_create_delegate
    create.restype = ctypes.c_void_p
    assert create(None, None, ctypes.c_size_t(1), None) is None
    delegate = create(None, None, ctypes.c_size_t(0), None)
    assert delegate
    plugin.tflite_plugin_destroy_delegate(ctypes.c_void_p(delegate))
    plugin.tflite_plugin_destroy_delegate(None)
