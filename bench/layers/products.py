"""Convolutions and GEMMs. The type `dynamic` has float activations and int8 weights."""

import math
from typing import Any

import numpy as np

from support.builder import Quant, options

from .catalogue import IMAGE, PIXELS, Shape, integers, layers

TYPES = "float32 dynamic qint8 quint8 qint16"
SMALL = (1, 14, 14, 64)


def activations(m: Any, type: str, shape: Shape) -> Any:
    return m.input("float32" if type == "dynamic" else type, shape)


def weights_and_bias(m: Any, type: str, x: Any, shape: Shape, axis: int) -> list[Any]:
    """`axis` is that of the output channels."""
    zeros = np.zeros(shape[axis])
    if type == "float32":
        return [m.constant(type, m.values(type, shape)), m.constant(type, zeros)]
    scale = 0.01 / math.sqrt(math.prod(shape) / shape[axis])
    if type == "quint8":
        weights = m.constant(type, m.values(type, shape), Quant(scale, 128))
        return [weights, m.constant("int32", zeros, Quant(scale * x.quant.scale))]
    values = m.rng.integers(-127, 128, shape)
    weights = m.constant("int8", values, Quant(zeros + scale, axis=axis))
    if type == "dynamic":
        return [weights, m.constant("float32", zeros)]
    sums = "int64" if type == "qint16" else "int32"
    return [weights, m.constant(sums, zeros, Quant(zeros + scale * x.quant.scale))]


def stepping(stride: int, dilation: int) -> dict[str, int]:
    strides = {"strideW": stride, "strideH": stride}
    return {**strides, "dilationWFactor": dilation, "dilationHFactor": dilation}


# Each has the filter's shape, the stride and the dilation.
@layers("CONV_2D", TYPES, (SMALL, (64, 1, 1, 64), 1, 1), (SMALL, (32, 3, 3, 64), 1, 1))
@layers("CONV_2D", TYPES, (PIXELS, (16, 3, 3, 3), 2, 1), (SMALL, (3, 3, 3, 64), 1, 1))
@layers("CONV_2D", TYPES, (SMALL, (32, 3, 3, 64), 1, 12), (SMALL, (64, 3, 3, 8), 1, 1))
@layers("CONV_2D", TYPES, ((1, 1, 199, 21), (19, 1, 5, 21), 1, 1))
@layers("DEPTHWISE_CONV_2D", TYPES, (IMAGE, (1, 3, 3, 64), 1, 1), (IMAGE, (1, 5, 5, 64), 2, 1))
@layers("DEPTHWISE_CONV_2D", TYPES, (PIXELS, (1, 3, 3, 3), 1, 1), (IMAGE, (1, 3, 3, 64), 1, 12))
@layers("DEPTHWISE_CONV_2D", TYPES, ((1, 49, 40, 1), (1, 5, 4, 8), 2, 1))
def convolution(
    m: Any, op: str, type: str, shape: Shape, filter: Shape, stride: int, dilation: int
) -> None:
    x, fields = activations(m, type, shape), stepping(stride, dilation)
    if op == "CONV_2D":
        axis, option = 0, options("Conv2DOptions", **fields)
    else:
        multiplier = filter[3] // shape[3]
        axis, option = 3, options("DepthwiseConv2DOptions", depthMultiplier=multiplier, **fields)
    m.op(op, [x, *weights_and_bias(m, type, x, filter, axis)], m.tensor(x.type), option)


@layers("TRANSPOSE_CONV", TYPES, (SMALL, (16, 2, 2, 64)), ((1, 19, 19, 21), (3, 3, 3, 21)))
def transposed(m: Any, op: str, type: str, shape: Shape, filter: Shape) -> None:
    x = activations(m, type, shape)
    weights, bias = weights_and_bias(m, type, x, filter, 0)
    size = integers(m, [1, 2 * shape[1], 2 * shape[2], filter[0]])
    option = options("TransposeConvOptions", strideW=2, strideH=2)
    m.op(op, [size, weights, x, bias], m.tensor(x.type), option)


@layers("CONV_3D CONV_3D_TRANSPOSE", "float32", ((1, 4, 9, 9, 16), (3, 3, 3, 16, 16)))
def in_three_dimensions(m: Any, op: str, type: str, shape: Shape, filter: Shape) -> None:
    x = m.input(type, shape)
    weights, bias = weights_and_bias(m, type, x, filter, 4)
    inputs = [x, weights, bias] if op == "CONV_3D" else [integers(m, shape), weights, x, bias]
    option = options("Conv3DOptions", strideD=1, dilationDFactor=1, **stepping(1, 1))
    m.op(op, inputs, m.tensor(type), option)


@layers("FULLY_CONNECTED", TYPES, ((1, 512), 256), ((64, 128), 128), ((999, 7), 3), ((5, 999), 19))
def fully_connected(m: Any, op: str, type: str, shape: Shape, outputs: int) -> None:
    x = activations(m, type, shape)
    inputs = [x, *weights_and_bias(m, type, x, (outputs, shape[1]), 0)]
    m.op(op, inputs, m.tensor(x.type), options("FullyConnectedOptions"))


@layers("BATCH_MATMUL", "float32 qint8 qint16", *(((4, 64, 64), 64, a) for a in ("-", "x", "y")))
@layers("BATCH_MATMUL", "float32 qint8 qint16", ((300, 3, 5), 7, "-"), ((8, 1, 64), 199, "y"))
@layers("BATCH_MATMUL", "float32 qint8 qint16", ((2, 99, 37), 21, "x"))
def matmul(m: Any, op: str, type: str, left: Shape, columns: int, adjoint: str) -> None:
    batches, rows, depth = left
    a = m.input(type, (batches, depth, rows) if adjoint == "x" else left)
    b = m.input(type, (batches, columns, depth) if adjoint == "y" else (batches, depth, columns))
    option = options("BatchMatMulOptions", adjX=adjoint == "x", adjY=adjoint == "y")
    m.op(op, [a, b], m.tensor(type, quant=m.quant(type, 200)), option)
