"""The `cpu` backend's recurrent layers, at the sizes that the generated operator tests miss."""

import numpy as np
import pytest

from operators import test_recurrent as layers
from support.builder import Model, options
from support.cases import Check, verify
from support.engines import kernels, on_twite

# Batches, steps and whether time comes first. Long sequences are multiplied in several parts.
SEQUENCES = [(1, 70, False), (3, 25, False), (3, 25, True), (40, 2, False)]


def verify_on_kernels(m, check=None):
    verify(m, check)
    interpreter = on_twite(m.build())
    interpreter.allocate_tensors()
    assert kernels(interpreter) == ["recurrent"]


def float_lstm(m, layer, variant, inputs, units, outputs=0):
    cell = layers.lstm_cell(m, variant, inputs, units, outputs, coupled=False)
    states = [layers.state(m, layer.batches, count) for count in (outputs or units, units)]
    return [layer.input(inputs), *cell, *states]


def integer_lstm(m, layer, units):
    operands, output = layers.integer_lstm_operands(m, layer, units, 0, 4, False, False, False)
    layer.add(operands, layers.TANH, output, layers.wide_intermediates(m, output.quant))


@pytest.mark.parametrize(("batches", "steps", "time_major"), SEQUENCES)
def test_a_long_bidirectional_sequence(batches, steps, time_major):
    m = Model(1)
    layer = layers.Layer(
        m, layers.BOTH_WAYS_LSTM, batches, steps, timeMajor=time_major, mergeOutputs=False
    )
    operands = layers.both_ways_lstm_operands(m, layer, "float32", 9, 9, True, [(21, 0)] * 2)
    layer.add(operands, layers.TANH)
    verify_on_kernels(m, layers.float_check("float32"))


@pytest.mark.parametrize(("batches", "steps", "time_major"), SEQUENCES)
def test_a_long_integer_sequence(batches, steps, time_major):
    m = Model(2)
    integer_lstm(m, layers.Layer(m, layers.SEQUENCE_LSTM, batches, steps, timeMajor=time_major), 21)
    verify_on_kernels(m)


@pytest.mark.parametrize("variant", ["float32", "float32-int8", "qint8"])
def test_a_layer_that_threads_share(variant):
    m = Model(3)
    layer = layers.Layer(m, layers.SEQUENCE_LSTM, 5, 3, projClip=0)
    if variant == "qint8":
        integer_lstm(m, layer, 301)
        verify_on_kernels(m)
    else:
        layer.add(float_lstm(m, layer, variant, 131, 301, 270), layers.TANH)
        verify_on_kernels(m, layers.float_check(variant))


def test_weights_that_change_from_run_to_run():
    m = Model(4)
    layer = layers.Layer(m, layers.SEQUENCE_LSTM)
    operands = float_lstm(m, layer, "float32", 5, 18)
    operands[3] = m.input("float32", [18, 5])
    layer.add(operands, layers.TANH)
    verify_on_kernels(m, Check(tolerance=1e-4))


def test_stacks_that_start_with_the_same_weights_stay_apart():
    m = Model(5)
    layer = layers.Layer(m, layers.SEQUENCE_LSTM)
    operands = float_lstm(m, layer, "float32", 18, 18)
    operands[5] = operands[1]
    layer.add(operands, layers.TANH)
    verify_on_kernels(m, layers.float_check("float32"))


@pytest.mark.parametrize("k", [1, 7, 100])
@pytest.mark.parametrize("kind", ["distinct", "ties", "rising", "periodic"])
def test_a_few_of_many_are_ranked(kind, k):
    """TOPK_V2 sorts only what passes a bar that it estimates."""
    m, count = Model(6), 1001
    x = m.input("int64", [count])
    for values in m.feeds[x.index]:
        values[:] = {
            "distinct": m.rng.integers(-(2**63), 2**63 - 1, count),
            "ties": m.rng.integers(0, 3, count),
            "rising": np.arange(count),
            "periodic": np.arange(count) % (2 * k),
        }[kind]
    m.op("TOPK_V2", [x, m.constant("int32", k)], [m.tensor("int64"), m.tensor("int32")])
    verify(m)


def test_fusion_does_not_read_state_before_its_update():
    m = Model()
    state = m.tensor("float32", [1, 8], variable=True)
    gate = m.op("LOGISTIC", [state], m.tensor("float32", [1, 8]))
    weights = [m.constant("float32", m.values("float32", s)) for s in ([8, 4], [8, 8], [8])]
    inputs = [m.input("float32", [1, 4]), *weights, state]
    y = m.op("RNN", inputs, m.tensor("float32"), options("RNNOptions", fusedActivationFunction=4))
    m.output(m.op("MUL", [state, gate], m.tensor("float32"), options("MulOptions")), y)
    verify(m)
