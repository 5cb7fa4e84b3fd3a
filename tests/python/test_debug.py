"""The layer-by-layer comparison with LiteRT."""

import numpy as np
import pytest

import twite.debug
from support.builder import Model
from support.command import needs_shared
from support.comparisons import CODES, WIDTH, chain, litert_tensors
from support.engines import SHARED
from support.graphs import apply, reshape
from twite._file import ModelFile
from twite.debug import compare_with_litert

X = np.linspace(-1, 1.5, WIDTH, dtype=np.float32)[None]


@pytest.mark.parametrize("quantized", [False, True])
def test_a_fault_on_one_side_is_named_and_measured(quantized, monkeypatch):
    good, bad = chain(5, quantized), chain(5, quantized, fault=2)
    x = np.int8(X * 32) if quantized else X
    assert compare_with_litert(good.build(), [x]).first_diverging is None

    run_litert, sound = twite.debug._run_litert, ModelFile.open(good.build())
    monkeypatch.setattr(twite.debug, "_run_litert", lambda _, *rest: run_litert(sound, *rest))
    found = compare_with_litert(bad.build(), [x], backends="ref")
    assert [layer.name for layer in found.layers if layer.diverges] == ["layer2"]
    assert str(found).endswith("The first layer that diverges is 2 FULLY_CONNECTED 'layer2'.")

    wanted, got = (litert_tensors(m, x)[0][m.record.outputs[0]].astype(float) for m in (good, bad))
    scale, zero_point = (CODES.scale, CODES.zero_point) if quantized else (1, 0)
    sqnr = 10 * np.log10(np.sum((wanted - zero_point) ** 2) / np.sum((wanted - got) ** 2))
    for error in (found.layers[-1].total, found.outputs[0]):
        assert error.largest == pytest.approx(scale * np.abs(wanted - got).max(), rel=1e-4)
        assert error.sqnr == pytest.approx(sqnr, rel=1e-4)


def test_strings_nans_and_weights_that_an_operator_prepares():
    m = Model()
    weights = apply(m, "DEQUANTIZE", m.constant("float16", [1, 2, 3]), type="float32")
    m.output(apply(m, "MUL", m.input("float32", [3]), weights))
    m.output(reshape(m, m.input("string", [1]), [1, 1]))
    m.output(apply(m, "NEG", m.input("int32", [0])))
    inputs = [np.float32([1, np.nan, 0]), ["word"], np.int32([])]
    found = compare_with_litert(m.build(), inputs)
    assert [(layer.operator, layer.own.largest) for layer in found.layers] == [
        ("MUL", 0),
        ("RESHAPE", 0),
        ("NEG", 0),
    ]
    with pytest.raises(ValueError, match="a list of 3 arrays"):
        compare_with_litert(m.build(), [X])


@needs_shared
def test_a_real_model_is_within_a_step_in_every_layer():
    path = SHARED / "models/mlperf_tiny_vww_int8.tflite"
    picture = np.random.default_rng(0).integers(-128, 128, (1, 96, 96, 3), np.int8)
    found = compare_with_litert(path, [picture])
    assert len(found.layers) == 31 and max(layer.own.largest_steps for layer in found.layers) <= 1
