"""Operands that no converter writes, on which the backends once went wrong or differed."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from support.builder import Model, Quant, Subgraph, options
from support.cases import Check, assert_refused, verify
from support.engines import on_twite, results
from support.graphs import apply, composite, function


def test_scales_of_a_float_filter_are_ignored():
    m = Model()
    weights = np.arange(40, dtype=np.float32).reshape(1, 2, 1, 20)
    inputs = [
        m.input("float32", [1, 2, 1, 20]),
        m.constant("float32", weights, Quant([2, 3], 0, 1)),
    ]
    option = options("DepthwiseConv2DOptions", padding=1, strideW=1, strideH=1)
    apply(m, "DEPTHWISE_CONV_2D", *inputs, option=option)
    verify(m, Check(expected=lambda x: [(x * weights).sum(1, keepdims=True)]))


@pytest.mark.parametrize("zero_point", [2**31 - 1, -(2**31)])
def test_zero_point_of_a_float_input_is_ignored(zero_point):
    m = Model()
    apply(m, "SUM", m.input("float32", [5, 40], Quant(0.5, zero_point)), m.constant("int32", [0]))
    verify(m, Check(expected=lambda x: [x.sum(0)]))


def test_denormal_scales_have_a_ratio():
    m = Model()
    x = m.input("qint8", [3, 12], Quant(1e-45, 5), values=np.full((3, 12), 2))
    apply(m, "SUM", x, m.constant("int32", [1]))
    verify(m, Check(expected=lambda x: [np.full(3, 5 - 3 * 12, np.int8)]))


@pytest.mark.parametrize("op", ["ADD", "SUB", "MUL"])
def test_an_output_scale_far_below_the_inputs(op):
    m = Model()
    values = [120, 128, 131]
    x = m.input("quint8", [3], Quant(16, 128), values=values)
    y = m.input("quint8", [3], Quant(1, 100), values=[101, 100, 101])
    m.op(op, [x, y], m.tensor("quint8", quant=Quant(1e-37, 7)))
    verify(m, Check(expected=lambda x, y: [np.uint8([0, 7, 255])]))


def test_an_infinite_slope_leaves_positive_values_alone():
    m = Model()
    x = m.input("float32", [2], values=[-1, 2])
    apply(m, "LEAKY_RELU", x, option=options("LeakyReluOptions", alpha=np.inf))
    verify(m, Check(expected=lambda x: [np.float32([-np.inf, 2])]))


@pytest.mark.parametrize("fault", ["unused", "constant"])
def test_a_body_that_the_passes_would_empty_is_refused(fault):
    m = Model()
    body = Subgraph(m)
    a, b, one = body.input("float32", []), body.input("float32", []), body.constant("float32", 1)
    total = apply(body, "ADD", *([one, one] if fault == "constant" else [a, b]))
    body.output(b if fault == "unused" else total)
    option = options("StablehloReduceWindowOptions", bodySubgraphIndex=1, windowDimensions=[2])
    x = m.input("float32", [3])
    apply(m, "STABLEHLO_REDUCE_WINDOW", x, m.input("float32", []), option=option)
    assert_refused(m, "its body, subgraph 1, must be a single")


def test_a_caller_sees_the_real_types_of_detections():
    def detect(graph):
        inputs = [graph.constant("float32", np.ones(s)) for s in ([1, 1, 4], [1, 1, 1], [1, 4])]
        settings = {"max_detections": 99, "num_classes": 1, "nms_iou_threshold": 0.5}
        outputs = [graph.tensor("uint8") for _ in range(4)]
        custom = flexbuffers.Dumps(settings)
        return graph.op("TFLite_Detection_PostProcess", inputs, outputs, custom=custom)

    m = Model()
    composite(m, function(m, [], detect), [], [m.tensor("uint8") for _ in range(4)])
    assert_refused(m, "output 0 of subgraph 1 is float32, which does not suit")


def test_a_single_byte_is_rounded_alike_in_a_table_and_alone():
    m = Model()
    x = m.input("quint8", [], Quant(0.036528, 129), values=206)
    y = m.op("PRELU", [x, x], m.tensor("quint8", quant=Quant(0.056845, 97)))
    m.op("PRELU", [y, x], m.tensor("quint8", quant=Quant(0.268, 97)))
    fused, alone = (
        results(on_twite(m.build(), experimental_preserve_all_tensors=keeps), m.feeds)
        for keeps in (False, True)
    )
    assert fused == alone
