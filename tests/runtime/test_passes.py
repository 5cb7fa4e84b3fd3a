"""Each rewrite leaves fewer steps than `ref` has, and the same results."""

import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.cases import Check, assert_refused, verify
from support.engines import node_names, on_litert, on_twite, results
from support.graphs import apply, composite, function, like, reshape, run, step_names


def test_constants_are_folded():
    m = Model()
    folded = reshape(m, apply(m, "NEG", m.constant("float32", [1, 2, 3, 4])), [2, 2])
    apply(m, "SUB", m.input("float32", [2, 2]), folded)
    assert node_names(m) == ["SUB"]
    assert node_names(m, "ref") == ["NEG", "RESHAPE", "SUB"]
    verify(m)


def test_folded_output_is_readable():
    m = Model()
    apply(m, "NEG", m.constant("float32", [1, 2]))
    assert node_names(m) == []
    verify(m)


def test_failure_to_fold_names_the_operator():
    m = Model()
    reshape(m, m.constant("float32", [1, 2]), [3])
    assert_refused(m, r"operator 0 \(RESHAPE\).* cannot be reshaped")


def test_random_numbers_are_neither_folded_nor_pruned():
    m = Model()
    shape, option = m.constant("int32", [4]), options("RandomOptions", seed=1)
    for _ in range(2):
        apply(m, "RANDOM_UNIFORM", shape, type="float32", option=option)
    assert node_names(m) == ["RANDOM_UNIFORM"] * 2
    verify(m)


def test_dead_nodes_are_pruned_unless_kept():
    m = Model()
    x = m.input("float32", [3])
    dead = apply(m, "ABS", apply(m, "SQUARE", x))
    apply(m, "NEG", x)
    assert node_names(m) == ["NEG"]
    verify(m)
    interpreter = on_twite(m.build(), experimental_preserve_all_tensors=True)
    run(interpreter, [1, -2, 3])
    assert interpreter.get_tensor(dead.index).tolist() == [1, 4, 9]


def test_composites_are_inlined_and_then_folded():
    m = Model()
    x, weights = m.input("float32", [3]), m.constant("float32", [1, 2, 3])
    inner = function(m, [x, x], lambda g, a, b: [apply(g, "SUB", a, apply(g, "SQUARE", b))])
    outer = function(m, [x, x], lambda g, a, b: [composite(g, inner, [a, b], like(g, a))])
    composite(m, outer, [composite(m, outer, [x, weights], like(m, x)), x], like(m, x))
    assert node_names(m) == ["SUB", "SQUARE", "SUB"]
    assert step_names(on_twite(m.build(), "ref")) == ["STABLEHLO_COMPOSITE"] * 2
    assert len(on_twite(m.build()).get_tensor_details()) == len(m.record.tensors)
    verify(m)


def test_composite_that_quantizes_differently_stays_a_call():
    m = Model()
    x = m.input("qint8", [3], Quant(1.0))
    other = m.tensor("qint8", [3], Quant(0.5))
    callee = function(m, [other], lambda g, x: [apply(g, "DEQUANTIZE", x, type="float32")])
    composite(m, callee, [x], m.tensor("float32"))
    assert node_names(m) == ["STABLEHLO_COMPOSITE"]
    verify(m, Check(expected=lambda x: [x.astype(np.float32) / 2]))


def test_random_bits_keep_the_shape_that_their_decomposition_stores():
    m = Model()
    state = m.input("uint64", [2], values=[1, 2])

    def draw(g, state):
        option = options("StablehloRngBitGeneratorOptions", algorithm=1)
        outputs = [like(g, state), g.tensor("uint32", [5])]
        return g.op("STABLEHLO_RNG_BIT_GENERATOR", [state], outputs, option)

    composite(m, function(m, [state], draw), [state], [like(m, state), m.tensor("uint32")])
    direct = Model()
    draw(direct, direct.input("uint64", [2], values=[1, 2]))
    wanted = results(on_litert(direct.build()), direct.feeds)[:2]
    verify(m, Check(expected=lambda _: wanted))


def test_inlining_stops_before_it_explodes():
    m = Model()
    x = m.input("float32", [1])
    callee = function(m, [x], lambda g, x: [apply(g, "NEG", x)])
    for _ in range(20):

        def twice(g, x, callee=callee):
            return [composite(g, callee, [composite(g, callee, [x], like(g, x))], like(g, x))]

        callee = function(m, [x], twice)
    composite(m, callee, [x], like(m, x))
    assert "STABLEHLO_COMPOSITE" in node_names(m)


@pytest.mark.parametrize("op", ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"])
@pytest.mark.parametrize("sparse", [False, True])
def test_float16_filter_is_read_directly(op, sparse):
    m = Model()
    shape = {"CONV_2D": [4, 2, 2, 3], "DEPTHWISE_CONV_2D": [1, 2, 2, 3], "FULLY_CONNECTED": [4, 3]}[
        op
    ]
    half = m.constant("float16", m.values("float16", shape))
    if sparse:
        levels = [options("DimensionMetadata", denseSize=size) for size in shape]
        order = list(range(len(shape)))
        half.record.sparsity = options(
            "SparsityParameters", traversalOrder=order, dimMetadata=levels
        )
        half = apply(m, "DENSIFY", half)
    widened = apply(m, "DEQUANTIZE", half, type="float32")
    bias = m.constant("float32", np.ones(3 if op == "DEPTHWISE_CONV_2D" else 4))
    option = {
        "CONV_2D": options("Conv2DOptions", strideW=1, strideH=1),
        "DEPTHWISE_CONV_2D": options(
            "DepthwiseConv2DOptions", strideW=1, strideH=1, depthMultiplier=1
        ),
        "FULLY_CONNECTED": options("FullyConnectedOptions"),
    }[op]
    apply(m, op, m.input("float32", [1, 4, 4, 3]), widened, bias, option=option)
    verify(m)
    # Had it been folded rather than pruned, it would have its true shape.
    interpreter = on_twite(m.build())
    interpreter.allocate_tensors()
    assert interpreter.get_tensor_details()[widened.index]["shape"].size == 0
