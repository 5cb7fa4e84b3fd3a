"""Which nodes the delegate takes, and how its partitions work beside LiteRT's own nodes."""

import numpy as np
import pytest

from support import random_networks as blocks
from support.builder import Model, Quant, Subgraph, options
from support.cases import assert_close
from support.delegate import (
    FUSED_TANH,
    ON_OLD_LITERT,
    foreign,
    left_to_litert,
    load,
    on_delegate,
    partitions,
    sandwich,
)
from support.engines import on_litert, on_twite, results
from support.graphs import apply, call_once, composite, function, like, reshape, variable
from support.layers import Network
from support.products import VALID
from support.random_networks import RandomNetwork

beside_litert = pytest.mark.parametrize("kernels", ["plain", "xnnpack"])


def run(interpreter, *arrays):
    inputs = [detail["index"] for detail in interpreter.get_input_details()]
    for index, array in zip(inputs, arrays):
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    for index, array in zip(inputs, arrays):
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    return [interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()]


def checked(model, kernels="plain", **extra):
    """An interpreter with the delegate, which has agreed with one without."""
    content = model.build()
    interpreter = on_delegate(content, kernels=kernels, **extra)
    assert_close(results(interpreter, model.feeds), results(on_litert(content), model.feeds), 1e-4)
    return interpreter


def halves(n, shape):
    stored = n.constant("float16", n.rng.normal(0, 0.2, shape))
    return n.op("DEQUANTIZE", [stored], n.tensor("float32", shape))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_refused_node_splits_the_graph(threads):
    interpreter = checked(sandwich(), num_threads=threads)
    assert partitions(interpreter) == [[0, 1], [3]]
    assert left_to_litert(interpreter) == ["ADD"]


@beside_litert
def test_partitions_follow_resizes(kernels):
    n = Network("float32")
    x = n.conv(n.start(1, 9, 9, 4), 8, 3)
    n.binary("MUL", x, n.conv(foreign(n, n.unary("ABS", x)), 8, 3))
    ours, theirs = on_delegate(n.build(), kernels=kernels), on_litert(n.build())
    for shape in [(1, 9, 9, 4), (2, 30, 17, 4), (1, 1, 1, 4), (2, 30, 17, 4), (2, 30, 17, 4)]:
        image = n.values("float32", shape)
        assert_close(run(ours, image), run(theirs, image), 1e-4)
    assert left_to_litert(ours) == ["ADD"]


def test_shapes_are_known_after_allocation():
    n = Network("float32")
    x = n.conv(n.start(1, 8, 8, 4), 8, 3, 2)
    size = apply(n, "SHAPE", x, type="int32", option=options("ShapeOptions", outType=2))
    n.output(apply(n, "RESHAPE", n.unary("NEG", x), size), size)
    interpreter = on_delegate(n.build())
    interpreter.resize_tensor_input(0, [3, 20, 10, 4])
    interpreter.allocate_tensors()
    assert [list(d["shape"]) for d in interpreter.get_output_details()] == [[3, 10, 5, 8], [4]]
    assert list(run(interpreter, np.ones((3, 20, 10, 4), np.float32))[1]) == [3, 10, 5, 8]


def test_placeholder_shapes_are_no_reason_to_refuse():
    n = Network("float32")
    x = n.conv(n.conv(n.start(1, 20, 20, 3), 4, 5, padding=VALID), 2, 5, padding=VALID)
    other = n.input("float32", [1, 1], signature=[1, -1])
    n.output(x, n.matmul(other, n.constant("float32", np.ones((7, 2)))))
    n.record.tensors[0].shape, n.record.tensors[0].shapeSignature = [1, 1, 1, 3], [1, -1, -1, 3]
    interpreter = on_delegate(n.build())
    assert partitions(interpreter) == [[0, 1, 2]]
    with pytest.raises(RuntimeError, match=r"twite: .*operator 0 \(CONV_2D\): its filter spans 5"):
        interpreter.allocate_tensors()
    arrays = n.values("float32", (1, 12, 15, 3)), n.values("float32", (1, 7))
    assert_close(run(interpreter, *arrays), run(on_litert(n.build()), *arrays), 1e-4)


def test_a_node_that_fails_only_on_its_shapes_is_left():
    """twite takes per-channel scales only along the output channels, which it checks late."""
    m = Model()
    x = m.input("qint8", [1, 3, 3, 4])
    w = m.constant("int8", m.values("int8", (4, 1, 1, 4)), Quant([0.01] * 4, 0, axis=3))
    bias = m.constant("int32", [0] * 4, Quant([0.01 * x.quant.scale] * 4))
    option = options("Conv2DOptions", strideW=1, strideH=1)
    apply(m, "RELU", m.op("CONV_2D", [x, w, bias], m.tensor("qint8", [1, 3, 3, 4]), option))
    loaded = on_twite(m.build())
    with pytest.raises((ValueError, RuntimeError), match="CONV_2D"):
        loaded.allocate_tensors()
    assert left_to_litert(on_delegate(m.build())) == ["CONV_2D"]


def test_a_rank_beyond_the_limit_is_left():
    m = Model()
    shape = [1] * 8 + [6]
    operands = [m.input("float32", [6]), m.constant("int32", shape)]
    x = m.op("RESHAPE", operands, m.tensor("float32", shape))
    apply(m, "NEG", reshape(m, x, [2, 3]))
    assert left_to_litert(checked(m)) == ["RESHAPE", "RESHAPE"]


def test_a_placeholder_beside_an_old_reshape_is_left():
    m = Model()
    option = options("ReshapeOptions", newShape=[3, 2])
    x = apply(m, "RESHAPE", m.input("float32", [6]), m.tensor("int32"), option=option)
    apply(m, "NEG", x)
    assert left_to_litert(checked(m)) == ["RESHAPE"]


def test_a_corrected_type_reaches_later_partitions():
    n = Network("float32")
    x = n.start(2, 5)
    wrongly_float = apply(n, "GREATER", x, n.operand(x, [5]), type="float32")
    apply(n, "SELECT", wrongly_float, foreign(n, n.unary("ABS", x)), x)
    assert partitions(checked(n)) == [[0, 1], [3]]


@beside_litert
def test_later_partitions_keep_their_weights_constant(kernels):
    """Its bits are those of constant weights, since `ref` would sum in double precision."""

    def second_half(n, x):
        n.rng = np.random.default_rng(1)
        return n.conv(x, 16, 3, w=halves(n, [16, 3, 3, 16]))

    n, alone = Network("float32"), Network("float32")
    x = n.start(1, 6, 6, 16)
    second_half(n, foreign(n, n.unary("ABS", x)))
    second_half(alone, alone.start(1, 6, 6, 16))
    image = n.values("float32", x.shape)
    interpreter = checked(n, kernels)
    wanted = run(on_twite(alone.build()), 2 * abs(image))
    assert not np.array_equal(wanted, run(on_twite(alone.build(), "ref"), 2 * abs(image)))
    assert_close(run(interpreter, image), wanted, tolerance=0)
    assert left_to_litert(interpreter) == ["ADD"]


def test_constants_stay_with_their_readers_and_reach_outputs():
    n = Network("float32")
    shared, shown = halves(n, [5]), halves(n, [5])
    x = foreign(n, n.binary("MUL", n.start(2, 5), shared), shared)
    n.output(n.binary("MUL", x, shown), shown)
    assert left_to_litert(checked(n)) == ["DEQUANTIZE", "ADD"]


@beside_litert
def test_shapes_that_depend_on_data(kernels):
    n = Network("float32")
    x = n.start(8)
    mask = apply(n, "GREATER", x, n.constant("float32", 0), type="bool")
    chosen = apply(n, "GATHER_ND", x, apply(n, "WHERE", mask, type="int64"))
    n.output(n.unary("NEG", foreign(n, chosen)), chosen)
    interpreter = on_delegate(n.build(), kernels=kernels)
    for count in [0, 3, 8, 8, 0, 0, 1, 5, 0]:
        values = np.float32(np.arange(count, count - 8, -1))
        assert_close(run(interpreter, values), [-2 * values[:count], values[:count]])
    assert partitions(interpreter)[:2] == [[0, 1, 2], [4]]


def test_a_bad_value_is_an_error_that_passes():
    m = Model()
    table = m.constant("float32", [5, 6, 7])
    apply(m, "GATHER", table, apply(m, "NEG", m.input("int32", [2])))
    interpreter = on_delegate(m.build())
    with pytest.raises(RuntimeError, match=r"twite: .*operator 1 \(GATHER\)"):
        run(interpreter, np.int32([0, -3]))
    assert list(run(interpreter, np.int32([-2, 0]))[0]) == [7, 5]


def test_strings_of_changing_sizes():
    m = Model()
    apply(m, "GATHER", m.input("string", [2]), m.input("int32", [1]))
    interpreter = on_delegate(m.build())
    for words, picks in [
        ([b"a", b"bc"], [1]),
        ([b"a", b"de"], [1]),
        ([b"", b"x" * 5000, b"y"], [1, 0, 1, 2]),
        ([b"z"], [0]),
    ]:
        (got,) = run(interpreter, np.array(words, object), np.int32(picks))
        assert list(got) == [words[i] for i in picks]
    assert partitions(interpreter) == [[0]]


def recurrent(n, x):
    state = n.tensor("float32", [1, 3], variable=True)
    weights = [n.constant("float32", n.rng.normal(0, 0.5, s)) for s in [(3, 4), (3, 3), (3,)]]
    option = options("RNNOptions", fusedActivationFunction=FUSED_TANH)
    return n.op("RNN", [x, *weights, state], n.tensor("float32", [1, 3]), option), state


def test_litert_owns_the_variables():
    n = Network("float32")
    y, state = recurrent(n, n.start(1, 4))
    foreign(n, y)
    ours, theirs = checked(n), on_litert(n.build())
    assert partitions(ours) == [[0]]
    x = n.values("float32", (1, 4))
    (first,) = run(theirs, x)
    ours.reset_all_variables()
    assert_close(run(ours, x), [first])
    assert_close([ours.get_tensor(state.index)], [first / 2])
    for each in (ours, theirs):
        each.set_tensor(state.index, np.float32([[1, -2, 3]]))
    assert_close(run(ours, x), run(theirs, x))


@pytest.mark.parametrize("is_split", [False, True])
def test_readers_of_a_variable_keep_their_order(is_split):
    n = Network("float32")
    x = n.start(1, 4)
    y, state = recurrent(n, foreign(n, n.unary("ABS", x)) if is_split else x)
    n.output(y, n.unary("NEG", state))
    assert partitions(checked(n)) == ([] if is_split else [[0, 1]])


def test_resource_variables_carry_over():
    n = Network("float32")
    x = n.start(4)

    def initialise(graph):
        graph.op("ASSIGN_VARIABLE", [variable(graph), graph.constant("float32", [1, 2, 3, 4])], [])
        return []

    call_once(n, function(n, [], initialise))
    handle = variable(n)
    total = n.binary("ADD", n.op("READ_VARIABLE", [handle], like(n, x)), x)
    n.op("ASSIGN_VARIABLE", [handle, total], [])
    n.output(n.unary("NEG", total))
    left = ["CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"]
    assert left_to_litert(checked(n)) == left


@pytest.mark.parametrize("grows", [False, True])
def test_loop_bodies_are_taken(grows, capfd):
    m = Model()
    start = [m.constant("int32", [0]), m.input("float32", [3])]

    def goes_on(graph, step, _):
        return [apply(graph, "LESS", step, graph.constant("int32", [4]), type="bool")]

    def body(graph, step, x):
        axis = options("ConcatenationOptions", axis=0)
        x = apply(graph, "CONCATENATION", x, x, option=axis) if grows else x
        return [apply(graph, "ADD", step, graph.constant("int32", [1])), apply(graph, "SIN", x)]

    option = options("WhileOptions", condSubgraphIndex=function(m, start, goes_on))
    option.bodySubgraphIndex = function(m, start, body)
    m.output(m.op("WHILE", start, [like(m, each) for each in start], option)[1])
    checked(m, delegate=load(logging_severity="info"))
    lines = [line for line in capfd.readouterr().err.splitlines() if line.startswith("twite: ")]
    assert lines == [
        "twite: takes 0 of a subgraph's 1 nodes",
        "twite: leaves node 0 (WHILE): it runs another subgraph",
        "twite: takes 1 of a subgraph's 1 nodes",
        f"twite: takes {2 + grows} of a subgraph's {2 + grows} nodes",
    ]


@beside_litert
def test_a_composite_runs_its_decomposition(kernels):
    m = Model()
    x = m.op("ABS", [m.input("float32", [2, 3])], m.tensor("float32", [2, 3]))
    callee = function(m, [x], lambda graph, y: [apply(graph, "SQRT", y)])
    apply(m, "NEG", composite(m, callee, [x], like(m, x)))
    assert partitions(checked(m, kernels))[:2] == [[0], [2]]


@beside_litert
def test_a_decomposition_serves_callers_of_other_shapes_and_weights(kernels, capfd):
    """It lists its inputs and outputs against the order of their tensors, unseen by a plugin."""
    n = Network("float32")
    x = n.start(3, 8)

    def weights(*shape):
        return n.constant("float32", n.rng.normal(0, 0.5, shape))

    def body(graph, w, y):
        graph.record.inputs.reverse()
        product = apply(graph, "FULLY_CONNECTED", y, w, option=options("FullyConnectedOptions"))
        return [apply(graph, "TANH", product), product]

    callee = function(n, [weights(8, 8), x], body)
    for w in (weights(8, 8), weights(5, 8), weights(2, 5)):
        x, product = composite(n, callee, [x, w], [like(n, x, [3, w.shape[0]]) for _ in range(2)])
    n.output(x, product)
    ours = checked(n, kernels, delegate=load(logging_severity="info"))
    assert "twite: takes 2 of a subgraph's 2 nodes" in capfd.readouterr().err
    rows = n.values("float32", (7, 8))
    assert_close(run(ours, rows), run(on_litert(n.build()), rows), 1e-4)


def test_signatures():
    m = Model()
    x = m.input("float32", [2])
    m.output(y := apply(m, "NEG", x))
    m.signature("negate", m, {"x": x}, {"y": y})
    other = Subgraph(m)
    x = other.input("float32", [2])
    other.output(y := apply(other, "SQUARE", x))
    m.signature("square", other, {"x": x}, {"y": y})
    interpreter = on_delegate(m.build(), load(disable_tflite_runtime_fallback=True))
    for key, wanted in [("square", [1, 4, 9]), ("negate", [-1, -2, -3])] * 2:
        got = interpreter.get_signature_runner(key)(x=np.float32([1, 2, 3]))
        assert list(got["y"]) == wanted


@pytest.mark.skipif(ON_OLD_LITERT, reason="it preserves no tensor inside a partition")
def test_preserved_tensors_are_written():
    n = Network("float32")
    w = halves(n, [4, 1, 1, 3])
    n.unary("NEG", inner := n.conv(n.start(1, 2, 2, 3), 4, 1, w=w))
    ours = checked(n, experimental_preserve_all_tensors=True)
    theirs = on_litert(n.build())
    (last,) = results(theirs, n.feeds)[-1:]
    assert_close([ours.get_tensor(inner.index)], [-last])
    assert np.array_equal(ours.get_tensor(w.index), ours.get_tensor(w.index - 1))


@pytest.mark.parametrize("variant", ["float32", "qint8", "quint8"])
@pytest.mark.parametrize("seed", range(4))
def test_whole_networks_give_the_bits_of_the_file(variant, seed):
    n = RandomNetwork(variant, seed)
    n.finish(n.grow(n.start(1, 12, 14, n.channels()), blocks.EVERYTHING, 6))
    interpreter = on_delegate(n.build(), num_threads=2)
    assert len(partitions(interpreter)) == 1
    wanted = results(on_twite(n.build(), threads=2), n.feeds)
    assert_close(results(interpreter, n.feeds), wanted, tolerance=0)


@pytest.mark.parametrize("seed", range(12))
def test_networks_split_at_random(seed):
    n = RandomNetwork("float32", seed)
    x = n.start(1, 10, 9, n.channels())
    for _ in range(3):
        x = foreign(n, n.grow(x, [*blocks.MOVEMENT, *blocks.PRODUCTS], 2))
    n.finish(x)
    assert left_to_litert(checked(n, num_threads=2)) == ["ADD"] * 3


def test_a_delegate_that_comes_after_litert_has_prepared_its_kernels():
    """Those have left results as constants, and others as sized while running."""
    n = Network("float32")
    x = n.conv(n.start(1, 4, 4, 3), 2, 1, w=halves(n, [2, 1, 1, 3]))
    size = apply(n, "SHAPE", x, type="int32", option=options("ShapeOptions", outType=2))
    n.output(apply(n, "RESHAPE", foreign(n, x), size), size)
    ours, theirs, delegate = on_litert(n.build(), "plain"), on_litert(n.build()), load()
    results(ours, n.feeds)
    ours._interpreter.ModifyGraphWithDelegate(delegate._get_native_delegate_pointer())
    assert left_to_litert(ours) == ["ADD"]
    for shape in [(1, 4, 4, 3), (2, 5, 3, 3)]:
        image = n.values("float32", shape)
        assert_close(run(ours, image), run(theirs, image))
