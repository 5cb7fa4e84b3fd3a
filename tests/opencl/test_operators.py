"""The generated one-operator models, on the device."""

import numpy as np
import pytest

from cpu.test_special_floats import SPECIALS, sprinkled
from support.builder import Model, Subgraph
from support.cases import (
    DEFAULT_SEEDS,
    SEEDS,
    Check,
    assert_close,
    expected_results,
    generated_model,
    generators,
)
from support.engines import kernels, on_twite, results
from support.opencl import device_kernels, on_device

PRODUCTS = """CONV_2D DEPTHWISE_CONV_2D CONV_3D TRANSPOSE_CONV CONV_3D_TRANSPOSE FULLY_CONNECTED
    Convolution2DTransposeBias"""
IN_ANY_TYPE = f"""{PRODUCTS} ADD SUB MUL PRELU QUANTIZE DEQUANTIZE RELU RELU6 RELU_N1_TO_1
    RELU_0_TO_1 LEAKY_RELU HARD_SWISH LOGISTIC TANH GELU ELU ABS SQRT RSQRT EXP LOG AVERAGE_POOL_2D
    MAX_POOL_2D AveragePool3D MaxPool3D MEAN SUM REDUCE_MAX REDUCE_MIN RESIZE_BILINEAR
    RESIZE_NEAREST_NEIGHBOR RESHAPE SQUEEZE EXPAND_DIMS TRANSPOSE PAD PADV2 STABLEHLO_PAD DILATE
    MIRROR_PAD CONCATENATION PACK UNPACK SPLIT SPLIT_V SLICE STRIDED_SLICE SPACE_TO_DEPTH
    DEPTH_TO_SPACE SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND TILE BROADCAST_TO MATRIX_DIAG"""
IN_FLOATS = """DIV SQUARED_DIFFERENCE MAXIMUM MINIMUM POW NEG SQUARE SIN COS FLOOR CEIL ROUND
    BATCH_MATMUL L2_POOL_2D SOFTMAX"""


def is_for_the_device(generator, op, variant):
    if generator.__name__ == "test_fully_connected_against_numpy":
        return variant == "float32-float16"  # the others have a 64-bit bias
    first, *rest = str(variant).split("-")
    if op in IN_FLOATS.split():
        return variant == "float32"
    lacking = {"qint16", "qint4", "quint4", "shuffled", "blocks", "tiles"}.intersection(rest)
    return op in IN_ANY_TYPE.split() and first in ("float32", "qint8", "quint8") and not lacking


CASES = [
    pytest.param(generator, op, variant, id=f"{generator.__name__}-{op}-{variant}")
    for op, pairs in generators().items()
    for generator, variant in pairs
    if is_for_the_device(generator, op, variant)
]


def test_every_listed_operator_has_cases():
    assert {case.values[1] for case in CASES} == {*IN_ANY_TYPE.split(), *IN_FLOATS.split()}


def as_input(m, type, values, quant):
    return m.input(type, values.shape, quant, values=values)


def is_left_to_the_host(model, op):
    """For an empty tensor, or a conversion with a scale for each channel."""
    tensors = model.record.tensors
    scales = max(len(t.quantization.scale) if t.quantization else 0 for t in tensors)
    return any(0 in t.shape for t in tensors) or ("QUANTIZE" in op and scales > 1)


@pytest.mark.parametrize(("generator", "op", "variant"), CASES)
def test_generated(generator, op, variant, monkeypatch):
    if op in PRODUCTS.split():  # the device takes only constant weights
        monkeypatch.setattr(Model, "parameter", Subgraph.constant)
    if op == "DEQUANTIZE":  # and a constant would be folded
        monkeypatch.setattr(Model, "parameter", as_input)
    runs_on_device = 0
    for seed in range(SEEDS):
        model, check = generated_model(generator, op, variant, seed)
        check, content = check or Check(), model.build()
        wanted = expected_results(model, content, check)
        interpreter, host = on_device(content), on_twite(content)
        got = results(interpreter, model.feeds)
        tolerance = check.tolerance if check.cpu_tolerance is None else check.cpu_tolerance
        assert_close(got, wanted, tolerance, max(check.cpu_steps, check.ref_steps))

        on_host = results(host, model.feeds)
        if is_left_to_the_host(model, op):
            continue
        device_kernels(interpreter)
        runs_on_device += bool(kernels(interpreter))
        if np.issubdtype(got[0].dtype, np.integer) and "reference" not in kernels(host):
            assert_close(got, on_host)
    assert runs_on_device or SEEDS < DEFAULT_SEEDS


@pytest.mark.parametrize(
    ("generator", "op", "variant"),
    [
        case
        for case in CASES
        if case.values[2] == "float32" and case.values[1] not in PRODUCTS.split()
    ],
)
def test_nan_and_infinity_act_as_on_ref(generator, op, variant):
    for seed in range(SEEDS):
        model, check = generated_model(generator, op, variant, seed)
        check, content = check or Check(), model.build()
        feeds = sprinkled(model, SPECIALS["nan"] + SPECIALS["infinity"])
        got, wanted = results(on_device(content), feeds), results(on_twite(content, "ref"), feeds)
        assert_close(got, wanted, max(check.cpu_tolerance or 0, check.tolerance))
