"""LSTM, RNN and SVDF. Where LiteRT's kernels are at fault, NumPy gives the expected values."""

import itertools

import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.cases import Check, assert_close, assert_refused, generates, verify
from support.engines import on_litert, on_twite, results

NONE, RELU, RELU_N1_TO_1, RELU6, TANH, SIGN_BIT = range(6)
FLOAT_VARIANTS = ["float32", "float32-int8", "float32-uint8"]
LSTM, SEQUENCE_LSTM, BOTH_WAYS_LSTM = (
    prefix + "LSTM" for prefix in ("", "UNIDIRECTIONAL_SEQUENCE_", "BIDIRECTIONAL_SEQUENCE_")
)
RNN, SEQUENCE_RNN, BOTH_WAYS_RNN = (
    prefix + "RNN" for prefix in ("", "UNIDIRECTIONAL_SEQUENCE_", "BIDIRECTIONAL_SEQUENCE_")
)
OPTIONS = {
    LSTM: "LSTMOptions",
    SEQUENCE_LSTM: "UnidirectionalSequenceLSTMOptions",
    BOTH_WAYS_LSTM: "BidirectionalSequenceLSTMOptions",
    RNN: "RNNOptions",
    SEQUENCE_RNN: "SequenceRNNOptions",
    BOTH_WAYS_RNN: "BidirectionalSequenceRNNOptions",
}


def maybe(m):
    return m.choice(True, False)


def width(m, lowest=1):
    return m.integer(lowest, m.choice(8, 8, 20, 70))


def weights(m, variant, *shape):
    """Small enough for the recurrence to damp errors. uint8 tensors hold signed weights."""
    reach = 1 / np.sqrt(max(shape[-1], 4))
    if variant == "float32":
        return m.constant("float32", m.rng.uniform(-reach, reach, shape))
    type = variant.split("-")[-1]
    codes = m.rng.integers(-127, 128, shape, np.int8).view(type)
    return m.constant(type, codes, Quant(reach * m.rng.uniform(0.7, 1.3) / 127))


def floats(m, count):
    return m.constant("float32", m.rng.normal(0, 0.7, count))


def state(m, *shape, type="float32", quant=None):
    return m.tensor(type, shape, quant, variable=True)


def values_of(m, tensor):
    """The real values of a float or hybrid constant."""
    data = m.file.buffers[tensor.record.buffer].data
    real = data.view(np.int8) * tensor.quant.scale if tensor.quant else data.view(np.float32)
    return real.reshape(tensor.shape)


class Layer:
    """The input shape and the options of one LSTM or RNN operator, at random unless given."""

    def __init__(self, m, op, batches=None, steps=None, **fields):
        self.m, self.op, self.fields = m, op, fields
        self.batches = m.integer(1, 3) if batches is None else batches
        self.leading = [self.batches]
        self.both_ways = op in (BOTH_WAYS_LSTM, BOTH_WAYS_RNN)
        fields.setdefault("asymmetricQuantizeInputs", maybe(m))
        if op not in (LSTM, RNN):
            self.time_major = fields.setdefault("timeMajor", maybe(m))
            steps = m.integer(1, 4) if steps is None else steps
            self.leading.insert(0 if self.time_major else 1, steps)
        if self.both_ways:
            fields.setdefault("mergeOutputs", maybe(m))
        if op.endswith("LSTM"):
            fields.setdefault("cellClip", m.choice(0, 0.4, 10))
            fields.setdefault("projClip", m.choice(0, 0.3))

    def input(self, width, type="float32", quant=None):
        return self.m.input(type, [*self.leading, width], quant)

    def add(self, inputs, activation, output=None, intermediates=()):
        count = 2 if self.both_ways and not self.fields["mergeOutputs"] else 1
        outputs = [output] if output else [self.m.tensor("float32") for _ in range(count)]
        table = options(OPTIONS[self.op], fusedActivationFunction=activation, **self.fields)
        self.m.op(self.op, inputs, outputs, table, intermediates=intermediates)


def float_check(variant):
    """A last-bit difference in a hybrid state can move its quantized copy by a whole step."""
    return Check(tolerance=2e-5 if variant == "float32" else 1e-2)


def gates(make, coupled=False):
    return [None if coupled else make(), make(), make(), make()]


def lstm_cell(m, variant, inputs, units, outputs, coupled, diagonal=False):
    """Inputs 1 to 17. Without `outputs` there is no projection."""

    def recurrent():
        if diagonal:
            return weights(m, "float32", units)
        return weights(m, variant, units, outputs or units)

    peepholes = gates(lambda: weights(m, variant, units), coupled)[:3] if maybe(m) else [None] * 3
    return [
        *gates(lambda: weights(m, variant, units, inputs), coupled),
        *gates(recurrent, coupled),
        *peepholes,
        *gates(lambda: floats(m, units), coupled),
        weights(m, variant, outputs, units) if outputs else None,
        floats(m, outputs) if outputs and maybe(m) else None,
    ]


def lstm_operands(m, layer, variant, diagonal=False):
    """For one direction."""
    inputs, units, coupled = width(m), width(m, 4), maybe(m)
    # LiteRT's buffers are too small for a projection that widens.
    outputs = m.choice(0, units if diagonal else m.integer(1, units))
    cell = lstm_cell(m, variant, inputs, units, outputs, coupled, diagonal)
    states = [state(m, layer.batches, outputs or units), state(m, layer.batches, units)]
    norms = m.choice([], [None] * 4, gates(lambda: floats(m, units), coupled))
    return [layer.input(inputs), *cell, *states, *norms]


@generates(LSTM, SEQUENCE_LSTM, variants=FLOAT_VARIANTS)
def test_lstm(m, op, variant):
    layer = Layer(m, op)
    layer.add(lstm_operands(m, layer, variant), m.choice(TANH, TANH, RELU, RELU_N1_TO_1, RELU6))
    return float_check(variant)


@generates(SEQUENCE_LSTM, variants=FLOAT_VARIANTS[:2])
def test_lstm_with_diagonal_recurrent_weights(m, op, variant):
    layer = Layer(m, op, diagonalRecurrentTensors=True)
    layer.add(lstm_operands(m, layer, variant, diagonal=True), TANH)
    return float_check(variant)


def both_ways_lstm_operands(m, layer, variant, inputs, auxiliary, weighted, sizes):
    """`sizes` has the units and the projection's width for each direction."""
    cells, states, extra = [], [], []
    for units, outputs in sizes:
        coupled = maybe(m)
        cells += lstm_cell(m, variant, inputs, units, outputs, coupled)
        states += [state(m, layer.batches, outputs or units), state(m, layer.batches, units)]
        extra += gates(lambda n=units: weights(m, variant, n, auxiliary), coupled)
    second = layer.input(auxiliary) if auxiliary else None
    return [layer.input(inputs), *cells, *states, second, *(extra if weighted else [None] * 8)]


@generates(BOTH_WAYS_LSTM, variants=FLOAT_VARIANTS)
def test_bidirectional_lstm(m, op, variant):
    layer = Layer(m, op)
    if layer.batches > 1 and not layer.time_major:
        layer.fields["mergeOutputs"] = False  # LiteRT would write past the state
    inputs, units, mode = width(m), width(m), m.choice("plain", "auxiliary", "stacked")
    sizes = [(units, m.choice(0, m.integer(1, units)))] * 2
    auxiliary = 0 if mode == "plain" else inputs
    layer.add(
        both_ways_lstm_operands(m, layer, variant, inputs, auxiliary, mode == "auxiliary", sizes),
        m.choice(TANH, RELU6),
    )
    return float_check(variant)


def rnn_operands(m, layer, variant, inputs, auxiliary=0, weighted=False):
    operands, extra = [layer.input(inputs)], []
    for _ in range(1 + layer.both_ways):
        units = width(m)
        operands += [weights(m, variant, units, inputs), weights(m, variant, units, units)]
        operands += [floats(m, units), state(m, layer.batches, units)]
        extra.append(weights(m, variant, units, auxiliary) if weighted else None)
    if layer.both_ways:
        operands += [layer.input(auxiliary) if auxiliary else None, *extra]
    return operands


@generates(RNN, SEQUENCE_RNN, BOTH_WAYS_RNN, variants=FLOAT_VARIANTS)
def test_rnn(m, op, variant):
    inputs, mode, fields = width(m), m.choice("plain", "auxiliary", "stacked"), {}
    if op == BOTH_WAYS_RNN:
        # LiteRT stacks only when time-major, and then repeats a hybrid sequence once per step.
        fields["timeMajor"] = mode == "stacked" or maybe(m)
        if fields["timeMajor"] and variant != "float32":
            fields["steps"] = 1
            if maybe(m):
                fields["mergeOutputs"] = False
            else:
                fields["asymmetricQuantizeInputs"] = True  # or merging crashes LiteRT
    layer = Layer(m, op, **fields)
    auxiliary = 0 if mode == "plain" else inputs
    operands = rnn_operands(m, layer, variant, inputs, auxiliary, mode == "auxiliary")
    layer.add(operands, m.integer(NONE, SIGN_BIT if variant == "float32" else TANH))
    return float_check(variant)


def integer_vector(m, type, count, reach, scale):
    return m.constant(type, m.rng.integers(-reach, reach, count), Quant(scale))


def integer_lstm_operands(m, layer, units, outputs, state_bits, coupled, peepholes, normalised):
    """Also gives the output tensor."""
    inputs, result = width(m), m.quant("qint8", 2)
    gain = m.choice(2**-14, 1e-4, 7e-4)
    peephole = gates(lambda: integer_vector(m, "int16", units, 32767, 2e-5), coupled)
    norms = gates(lambda: integer_vector(m, "int16", units, int(1.5 / gain), gain), coupled)
    bias_reach = int(1000 / gain) if normalised else 5000
    operands = [
        layer.input(inputs, "int8", m.quant("qint8", m.choice(4, 60))),
        *gates(lambda: weights(m, "int8", units, inputs), coupled),
        *gates(lambda: weights(m, "int8", units, outputs or units), coupled),
        *(peephole[:3] if peepholes else [None] * 3),
        *gates(lambda: integer_vector(m, "int32", units, bias_reach, 1), coupled),
        weights(m, "int8", outputs, units) if outputs else None,
        integer_vector(m, "int32", outputs, 5000, 1) if outputs else None,
        state(m, layer.batches, outputs or units, type="int8", quant=result),
        state(m, layer.batches, units, type="int16", quant=Quant(2.0 ** (state_bits - 15))),
        *(norms if normalised else [None] * 4),
    ]
    return operands, m.tensor("int8", quant=result)


def wide_intermediates(m, hidden):
    sums = [m.tensor("int16", [0], Quant(m.rng.uniform(1e-4, 1e-2))) for _ in range(4)]
    return [*sums, m.tensor("int8", [0], hidden)]


@generates(LSTM, SEQUENCE_LSTM, variants=["qint8"])
def test_integer_lstm(m, op, _):
    layer, units, peepholes = Layer(m, op), width(m), maybe(m)
    # LiteRT takes the count of peephole weights from the projection.
    outputs = m.choice(0, units if peepholes else m.integer(1, units))
    operands, output = integer_lstm_operands(
        m, layer, units, outputs, m.integer(0, 6), maybe(m), peepholes, maybe(m)
    )
    hidden = m.quant("qint8", 2) if outputs else output.quant
    layer.add(operands, TANH, output, wide_intermediates(m, hidden))
    m.output(output, operands[19])


def narrow_lstm(m, recurrent_output_gate):
    layer, units = Layer(m, LSTM), width(m, 2)
    outputs = m.integer(1, units)
    operands, output = integer_lstm_operands(m, layer, units, outputs, 0, True, False, True)
    if not recurrent_output_gate:
        operands[8] = m.constant("int8", np.zeros([units, outputs]), Quant(0.01))
    spans = [m.choice(0.2, 0.5), 6, 2] * 4
    layer.add(operands, TANH, output, [m.tensor("qint8", [0], m.quant("qint8", s)) for s in spans])
    m.output(output, operands[19])


@generates(LSTM, variants=["qint8-narrow"])
def test_lstm_with_8_bit_intermediates(m, op, _):
    narrow_lstm(m, recurrent_output_gate=False)  # LiteRT loses that term


@generates(LSTM, variants=["float32-basic", "quint8-basic"])
def test_basic_lstm(m, op, variant):
    batches, inputs, units = m.integer(1, 3), width(m), width(m)
    shape = [4 * units, inputs + units]
    if variant == "float32-basic":
        outer = inner = {"type": "float32"}
        matrix, bias = weights(m, "float32", *shape), floats(m, 4 * units)
    else:
        outer = {"type": "uint8", "quant": Quant(1 / 128, 128)}
        inner = {"type": "int16", "quant": Quant(2**-11)}
        # With a smaller scale, LiteRT's rounding depends on the processor.
        quant, reach = m.quant("quint8", 8), m.choice(10, 255)
        codes = np.clip(quant.zero_point + m.rng.integers(-reach, reach, shape), 0, 255)
        matrix = m.constant("uint8", codes, quant)
        bias = integer_vector(m, "int32", 4 * units, 9000, quant.scale / 128)
    x = m.input(shape=[batches, inputs], **outer)
    operands = [
        x,
        state(m, batches, units, **outer),
        matrix,
        bias,
        state(m, batches, units, **inner),
    ]
    table = options("LSTMOptions", fusedActivationFunction=TANH, kernelType=1)
    m.op(op, operands, [m.tensor(**kind) for kind in (outer, inner, outer, inner)], table)


def svdf(m, variant, **fields):
    """Returns the operator's inputs."""
    batches, inputs, units = m.integer(1, 3), width(m), width(m)
    rank, memory = m.integer(1, 3), m.choice(1, 2, m.integer(3, 20))
    filters = rank * units
    if variant == "qint8":
        x, output = m.input("qint8", [batches, inputs]), m.tensor("qint8")
        time = integer_vector(m, "int16", (filters, memory), 1000, 1e-3)
        bias, activation = integer_vector(m, "int32", units, 10**6, 1e-6), RELU
        memories = state(m, batches, filters * memory, type="int16", quant=m.quant("qint16", 12))
    else:
        x, output = m.input("float32", [batches, inputs]), m.tensor("float32")
        time, bias = weights(m, variant, filters, memory), floats(m, units)
        memories, activation = state(m, batches, filters * memory), m.integer(NONE, TANH)
    features = weights(m, variant.removeprefix("q"), filters, inputs)
    operands = [x, features, time, m.choice(bias, None), memories]
    fields = {"rank": rank, "asymmetricQuantizeInputs": maybe(m), **fields}
    m.op(
        "SVDF",
        operands,
        output,
        options("SVDFOptions", fusedActivationFunction=activation, **fields),
    )
    m.output(output, memories)
    return operands


@generates("SVDF", variants=[*FLOAT_VARIANTS, "qint8"])
def test_svdf(m, op, variant):
    svdf(m, variant)


def test_svdf_with_a_state_of_bytes():
    """Only LiteRT for Microcontrollers has this form, so real arithmetic is the oracle."""
    m, (batches, units, rank, memory) = Model(), (2, 5, 2, 3)
    x, y = m.input("qint8", [batches, 7]), m.tensor("qint8", quant=Quant(0.05, 3))
    features, time = (weights(m, "int8", units * rank, n) for n in (7, memory))
    memories = state(m, batches, units * rank * memory, type="int8", quant=Quant(0.04, -9))
    bias = m.rng.integers(-999, 999, units)
    operands = [x, features, time, m.constant("int32", bias), memories]
    m.op("SVDF", operands, y, options("SVDFOptions", rank=rank))
    kept = np.zeros((batches, units * rank, memory))

    def step(codes):
        latest = (codes - float(x.quant.zero_point)) * x.quant.scale @ values_of(m, features).T
        kept[:] = np.dstack([kept[..., 1:], np.rint(latest / 0.04).clip(-119, 136) * 0.04])
        sums = (kept * values_of(m, time)).reshape(batches, units, -1).sum(2)
        real = sums + bias * 0.04 * time.quant.scale
        return [np.int8((np.rint(real / 0.05) + 3).clip(-128, 127))]

    verify(m, Check(expected=step, ref_steps=1))


@pytest.mark.parametrize("asymmetric", [False, True])
@pytest.mark.parametrize("op", OPTIONS)
def test_hybrid_inputs_are_quantized_as_the_option_says(op, asymmetric):
    """The first step has no state to round, so it can be held to a tight bound."""
    m = Model(1)
    layer, variant = Layer(m, op, 1, 1, asymmetricQuantizeInputs=asymmetric), "float32-int8"
    if op.endswith("RNN"):
        operands = rnn_operands(m, layer, variant, 9)
    elif layer.both_ways:
        operands = both_ways_lstm_operands(m, layer, variant, 9, 0, False, [(6, 0)] * 2)
    else:
        cell = lstm_cell(m, variant, 9, 6, 0, False)
        operands = [layer.input(9), *cell, state(m, 1, 6), state(m, 1, 6)]
    layer.add(operands, TANH)
    got, wanted = (results(engine(m.build()), m.feeds)[:1] for engine in (on_twite, on_litert))
    assert_close(got, wanted)


def logistic(x):
    return 1 / (1 + np.exp(-x))


def numpy_cell(m, tensors, extra, activation):
    """A function from one step's input and auxiliary input to its output, for no clipping."""
    w = [tensor and values_of(m, tensor) for tensor in tensors]
    extra = [tensor and values_of(m, tensor) for tensor in extra]
    outputs = w[7 if len(w) > 3 else 1].shape[1]
    kept = {"h": np.zeros((1, outputs)), "c": 0}

    def gate(g, x, aux, weights, recurrent, bias):
        total = x @ weights.T + kept["h"] @ recurrent.T + bias
        return total if extra[g] is None else total + aux @ extra[g].T

    def rnn(x, aux):
        kept["h"] = activation(gate(0, x, aux, *w))
        return kept["h"]

    def lstm(x, aux):
        def value(g, peephole=None):
            total = gate(g, x, aux, w[g], w[4 + g], w[11 + g])
            return total if peephole is None else total + peephole * kept["c"]

        keep = logistic(value(1, w[9]))
        admit = 1 - keep if w[0] is None else logistic(value(0, w[8]))
        kept["c"] = keep * kept["c"] + admit * activation(value(2))
        h = logistic(value(3, w[10])) * activation(kept["c"])
        kept["h"] = h if w[15] is None else h @ w[15].T + (0 if w[16] is None else w[16])
        return kept["h"]

    return lstm if len(w) > 3 else rnn


@generates(BOTH_WAYS_LSTM, BOTH_WAYS_RNN, variants=FLOAT_VARIANTS[:2])
def test_bidirectional_layouts_that_litert_gets_wrong(m, op, variant):
    """Any mix of layout, merging and stacking, unequal widths, and no activation."""
    layer = Layer(m, op, **({"cellClip": 0, "projClip": 0} if op == BOTH_WAYS_LSTM else {}))
    inputs, weighted = width(m), maybe(m)
    auxiliary = width(m) if weighted else inputs
    if op == BOTH_WAYS_LSTM:
        sizes = [(width(m), m.choice(0, width(m))) for _ in range(2)]
        t = both_ways_lstm_operands(m, layer, variant, inputs, auxiliary, weighted, sizes)
        parts, second = [(t[1:18], t[40:44]), (t[18:35], t[44:48])], t[39]
    else:
        t = rnn_operands(m, layer, variant, inputs, auxiliary, weighted)
        parts, second = [(t[1:4], t[10:11]), (t[5:8], t[11:12])], t[9]
    code, activation = m.choice((TANH, np.tanh), (NONE, lambda x: x))
    layer.add(t, code)
    forward, backward = (numpy_cell(m, *part, activation) for part in parts)
    time = 0 if layer.time_major else 1

    def expected(*arrays):
        fed = {index: np.moveaxis(a, time, 0) for index, a in zip(m.feeds, arrays)}
        x, aux = fed[t[0].index], fed[second.index]
        there = [forward(*step) for step in zip(x, aux)]
        back = [backward(*step) for step in zip((x if weighted else aux)[::-1], aux[::-1])]
        both = [np.stack(steps, time).astype(np.float32) for steps in (there, back[::-1])]
        return [np.concatenate(both, -1)] if layer.fields["mergeOutputs"] else both

    return Check(expected=expected, tolerance=2e-5 if variant == "float32" else 4e-2)


def test_the_narrow_output_gate_keeps_its_recurrent_term():
    def second_output(has_term):
        m = Model(3)
        narrow_lstm(m, True)
        if not has_term:
            tensor = m.record.tensors[m.record.operators[0].inputs[8]]
            m.file.buffers[tensor.buffer].data = np.zeros(np.prod(tensor.shape), np.uint8)
        return results(on_twite(m.build()), m.feeds)[2]

    assert not np.array_equal(second_output(True), second_output(False))


@pytest.mark.parametrize(("batches", "steps"), [(0, 2), (2, 0)])
@pytest.mark.parametrize("op", [SEQUENCE_LSTM, SEQUENCE_RNN])
def test_an_empty_sequence(op, batches, steps):
    m = Model()
    layer = Layer(m, op, batches, steps)
    variant = "float32-int8"
    t = (
        lstm_operands(m, layer, variant)
        if op == SEQUENCE_LSTM
        else rnn_operands(m, layer, variant, 3)
    )
    layer.add(t, TANH)
    shape = [*layer.leading, t[18 if op == SEQUENCE_LSTM else 4].shape[1]]
    verify(m, Check(expected=lambda _: [np.zeros(shape, np.float32)]))


@pytest.mark.parametrize("asymmetric", [False, True])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e-44, -3e38])
def test_an_extreme_input_to_hybrid_weights_spoils_only_its_own_batch(value, asymmetric):
    """Each batch has its own scale, so the others give what LiteRT gives without the value."""
    for seed in itertools.count():
        m = Model(seed)
        x = svdf(m, "float32-int8", asymmetricQuantizeInputs=asymmetric)[0]
        if x.shape[0] > 1:
            break
    wanted = results(on_litert(m.build()), m.feeds)
    m.feeds[x.index][0][0, :] = value
    m.feeds[x.index][1][0, 0] = value
    for backend in ("ref", "cpu"):
        got = results(on_twite(m.build(), backend), m.feeds)
        assert_close([each[1:] for each in got], [each[1:] for each in wanted], 1e-4)


def small_lstm(m, op=SEQUENCE_LSTM):
    layer = Layer(m, op, 2)
    cell = lstm_cell(m, "float32", 3, 4, 0, False)
    return layer, [layer.input(3), *cell, state(m, 2, 4), state(m, 2, 4), None, None, None, None]


@pytest.mark.parametrize(
    ("index", "replace", "message"),
    [
        (0, lambda m: m.input("float32", [2, 3]), "must have rank 3"),
        (1, lambda m: None, "input gate needs"),
        (3, lambda m: floats(m, (4, 2)), r"must have shape \[4,3\]"),
        (6, lambda m: floats(m, 4), r"must have shape \[4,4\]"),
        (7, lambda m: weights(m, "int8", 4, 4), "must have the type of"),
        (8, lambda m: floats(m, (4, 5)), "must be square"),
        (10, lambda m: floats(m, 5), "must have 4 elements"),
        (14, lambda m: floats(m, 1), "must have 4 elements"),
        (16, lambda m: floats(m, (4, 3)), r"must have shape \[4,4\]"),
        (17, lambda m: floats(m, 4), "no projection weights"),
        (18, lambda m: floats(m, (2, 4)), "must be a variable"),
        (19, lambda m: m.input("float32", [2, 4]), "must be a variable"),
        (18, lambda m: state(m, 1, 4), "4 elements for each of 2 batches"),
        (19, lambda m: state(m, 2, 3), "4 elements for each of 2 batches"),
        (22, lambda m: floats(m, 4), "for all gates or for none"),
    ],
)
def test_a_bad_lstm_operand_is_refused(index, replace, message):
    m = Model()
    layer, operands = small_lstm(m)
    operands[index] = replace(m)
    layer.add(operands, TANH)
    assert_refused(m, message)


@pytest.mark.parametrize(
    ("fields", "activation", "message"),
    [
        ({"cellClip": -1}, TANH, "must not be negative"),
        ({"kernelType": 1}, TANH, "does not suit its operands"),
        ({}, 9, "activation 9 is unknown"),
    ],
)
def test_a_bad_lstm_option_is_refused(fields, activation, message):
    m = Model()
    layer, operands = small_lstm(m, LSTM)
    layer.fields.update(fields)
    layer.add(operands, activation)
    assert_refused(m, message)


@pytest.mark.parametrize(
    ("state_bits", "hidden", "count", "activation", "message"),
    [
        (3.5, Quant(0.01), 5, TANH, "needs a power of two"),
        (7, Quant(0.01), 5, TANH, "needs a power of two"),
        (3, None, 5, TANH, "intermediate 4 needs a scale"),
        (3, Quant(0.01), 0, TANH, "has 0 intermediate tensors"),
        (3, Quant(0.01), 5, RELU, "must be TANH"),
    ],
)
def test_a_bad_integer_lstm_is_refused(state_bits, hidden, count, activation, message):
    m = Model()
    layer = Layer(m, SEQUENCE_LSTM)
    operands, output = integer_lstm_operands(m, layer, 4, 0, state_bits, False, False, False)
    layer.add(operands, activation, output, wide_intermediates(m, hidden)[:count])
    assert_refused(m, message)


@pytest.mark.parametrize(
    ("index", "replace", "message"),
    [
        (8, lambda m: m.input("float32", [2, 4]), "must be a variable"),
        (9, lambda m: None, "no auxiliary input"),
        (9, lambda m: m.input("float32", [2, 1, 5]), r"must have shape \[2,2,5\]"),
        (11, lambda m: None, "for both directions or for neither"),
    ],
)
def test_a_bad_rnn_operand_is_refused(index, replace, message):
    m = Model()
    layer = Layer(m, BOTH_WAYS_RNN, 2, 2)
    operands = rnn_operands(m, layer, "float32", 3, 5, True)
    operands[index] = replace(m)
    layer.add(operands, TANH)
    assert_refused(m, message)


@pytest.mark.parametrize(("rank", "message"), [(0, "must be positive"), (997, "a multiple of 997")])
def test_a_bad_svdf_rank_is_refused(rank, message):
    m = Model()
    svdf(m, "float32", rank=rank)
    assert_refused(m, message)
