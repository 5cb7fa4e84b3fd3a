"""Each file of src/plan/rewrite: where it applies, and where it must not."""

import numpy as np
import pytest

from support.builder import Subgraph
from support.cases import assert_close
from support.engines import ISAS, on_twite, plan_text
from support.graphs import apply, composite, like, run
from support.layers import Network
from support.traced import Traced, outline, planned


def rms_norm(m, x, gain):
    squares = m.mean(m.binary("MUL", x, x), [len(x.shape) - 1])
    return m.binary(
        "MUL", m.binary("MUL", x, m.unary("RSQRT", m.binary("ADD", squares, 1e-5))), gain
    )


def test_norms():
    m = Traced()
    y = rms_norm(m, m.given([5, 40]), m.values("float32", [40]))
    assert planned(m, m.unary("TANH", y)) == ["norm(t, c, -) -> TANH(.) in place if bound"]


def test_group_norm():
    m = Traced()
    x = m.reshape(m.given([2, 6, 5, 24]), [2, 30, 4, 6])
    centred = m.binary("SUB", x, m.mean(x, [1, 3]))
    variance = m.binary("ADD", m.mean(m.binary("MUL", centred, centred), [1, 3]), 1e-5)
    y = m.reshape(m.binary("MUL", centred, m.unary("RSQRT", variance)), [2, 6, 5, 24])
    (line,) = planned(m, m.binary("MUL", y, m.values("float32", [24])))
    assert line.startswith("norm(t, -, -) -> MUL(., c)")


@pytest.mark.parametrize("is_honest", [True, False])
def test_a_composite_is_a_norm_only_if_its_body_is(is_honest):
    m = Traced()
    x, body = m.given([5, 40]), Subgraph(m)
    inner = like(body, x)
    body.record.inputs = [inner.index]
    terms = apply(body, "SQUARE" if is_honest else "ABS", inner)
    mean = body.op("MEAN", [terms, body.constant("int32", [1])], body.tensor("float32"))
    factor = apply(body, "RESHAPE", apply(body, "RSQRT", mean), body.constant("int32", [5, 1]))
    body.output(apply(body, "MUL", inner, factor))
    y = composite(m, body.index, [x], like(m, x))
    m.record.operators[-1].builtinOptions2.name = "odml.rms_norm"
    powers = np.abs(x.value) ** (2 if is_honest else 1)
    lines = planned(m, m.noted(y, x.value / np.sqrt(powers.mean(1, keepdims=True))))
    assert [line.startswith("norm(") for line in lines] == [True] if is_honest else len(lines) > 1


def test_padding():
    m = Traced()
    x = m.pad(m.given([1, 7, 7, 4]), [[0, 0], [1, 2], [2, 0], [0, 0]])
    assert planned(m, m.conv(x, 8, 3), m.conv(x, 4, 2)) == ["convolution(t, c, c)"] * 2


def test_padding_of_channels_stays():
    m = Traced()
    x = m.pad(m.given([1, 7, 7, 4]), [[0, 0], [1, 1], [1, 1], [0, 4]])
    assert planned(m, m.conv(x, 8, 3)) == ["copy(fill) | copy(t)", "convolution(t, c, c)"]


def test_transposes():
    """The sum becomes an epilogue, and only the last of three transposes runs."""
    m = Traced()
    x = m.given([1, 6, 5, 16])
    planes = [m.transpose(each, [0, 3, 1, 2]) for each in (m.conv(x, 16), x)]
    assert planned(m, m.binary("ADD", *planes)) == ["convolution(t, c, c) -> ADD(., t)", "copy(t)"]


def test_views():
    m = Traced()
    x = m.reverse(m.slice(m.reshape(m.given([6, 40]), [6, 2, 20]), 1, 1, 2), 0)
    text = m.finish(m.unary("ABS", x)).verify()
    assert "= map(ABS(t0[6:-40,20:1]+220))" in text and len(text.splitlines()) == 1


@pytest.mark.parametrize(
    "axis, view", [(0, "[3:0,320:1]"), (1, "[4:80,3:0,80:1]"), (2, "[20:16,3:0,16:1]")]
)
def test_repeats(axis, view):
    m = Traced()
    y = m.unary("TANH", m.concatenate([m.given([4, 5, 16])] * 3, axis))
    assert planned(m, y) == ["map(TANH(t))"]
    assert f"TANH(t0{view})" in m.verify()


def test_repeats_of_equal_slices_that_escape_are_one_copy():
    m = Traced()
    x = m.given([4, 16])
    assert planned(m, m.concatenate([m.slice(x, 1, 2, 10) for _ in range(2)], 0)) == ["copy(t)"]


def test_attention_reads_a_repeated_mask_where_it_lies():
    m = Traced()
    mask = m.given([1, 8, 32])
    scores = m.matmul(m.given([2, 24, 16]), m.given([2, 32, 16]), adjoint=True)
    weights = m.softmax(m.binary("ADD", scores, m.concatenate([mask] * 3, 1)))
    y = m.matmul(weights, m.given([2, 32, 16]))
    assert planned(m, y) == ["attention(t, t, t) scores ADD(., t)"]


@pytest.mark.parametrize("last", ["value", "offset", "order"])
def test_parts_that_differ_are_no_repeats(last):
    m = Traced()
    x = m.given([16, 8])
    part = m.slice(x, 0, 0, 8)
    other = {
        "value": lambda: m.slice(m.given([16, 8]), 0, 0, 8),
        "offset": lambda: m.slice(x, 0, 8, 16),
        "order": lambda: m.transpose(part, [1, 0]),
    }[last]()
    assert planned(m, m.concatenate([part, part, other], 0)) == ["copy(t) | copy(t) | copy(t)"]


def test_elementwise():
    """A value with two readers is computed once, within the pass."""
    m = Traced()
    a, b = m.given([9, 20]), m.given([20])
    shared = m.binary("ADD", a, b)
    y = m.select(m.binary("GREATER", shared, a), m.unary("NEG", shared), b)
    assert planned(m, y) == [
        "map($0 = ADD(t, t); SELECT_V2(GREATER($0, t), NEG($0), t)) in place if bound"
    ]


def test_a_broadcast_value_is_computed_apart():
    m = Traced()
    y = m.binary("MUL", m.given([9, 20]), m.unary("TANH", m.given([20])))
    assert [line.split(" in place")[0] for line in planned(m, y)] == [
        "map(TANH(t))",
        "map(MUL(t, t))",
    ]


def test_concatenations():
    m = Traced()
    y = m.unary("TANH", m.concatenate([m.given([4, 16]), m.given([4, 40])], 1))
    assert planned(m, y) == ["map(TANH(t)) | map(TANH(t))"]


def test_epilogues():
    m = Traced()
    x = m.given([7, 24])
    gate = m.dense(x, 24)
    gated = m.binary("MUL", m.binary("MUL", gate, m.unary("LOGISTIC", gate)), x)
    assert planned(m, m.binary("ADD", m.dense(gated, 24), x)) == [
        "convolution(t, c, -) -> MUL(MUL(., LOGISTIC(.)), t)",
        "convolution(t, c, -) -> ADD(., t)",
    ]


def test_a_result_that_is_read_elsewhere_gets_no_epilogue():
    m = Traced()
    y = m.dense(m.given([7, 24]), 8)
    assert planned(m, m.unary("TANH", y), y) == ["convolution(t, c, -)", "map(TANH(t))"]


def test_results():
    m = Traced()
    y = m.matmul(m.given([3, 5, 8]), m.given([3, 8, 20]))
    assert planned(m, m.transpose(y, [1, 0, 2])) == ["matmul(t, t)"]


def test_aliases():
    m = Traced()
    y = m.softmax(m.reshape(m.slice(m.dense(m.given([6, 8]), 10), 0, 2, 4), [4, 5]))
    assert planned(m, y) == ["convolution(t, c, -)", "SOFTMAX(t)"]


def test_an_update_waits_for_the_other_readers_of_its_tensor():
    m = Traced()
    table = m.dense(m.given([50, 8]), 8)
    updated = m.update(table, m.given([2, 8]), [17, 0])
    assert planned(m, updated, m.mean(table, [0]))[1:] == ["MEAN(t, c)", "update(t, t, t) in place"]


def test_chains():
    n = Network("float32")
    n.conv(n.depthwise(n.conv(n.start(1, 96, 96, 16), 96), size=3), 16)
    (line,) = outline(plan_text(on_twite(n.build())))
    assert line.count("convolution(") == 3


@pytest.mark.parametrize("rows", [4, 150])
def test_shared_rows(rows):
    """The results are those of layers that each have an input of their own, to the bit."""

    def projections(is_shared):
        n = Network("float32-qint8")
        inputs = [n.start(rows, 96) for _ in range(3)]
        n.output(*(n.fully_connected(inputs[0] if is_shared else x, 70) for x in inputs))
        return n.build(), [n.values("float32", [rows, 96])] * 3

    (shared, inputs), (apart, _) = projections(True), projections(False)
    for threads, isa in enumerate(ISAS, 1):
        interpreter = on_twite(shared, threads=threads, isa=isa)
        assert_close(run(interpreter, *inputs), run(on_twite(apart, isa=isa), *inputs), 0)
        lines = outline(plan_text(interpreter))
        assert lines[:-3] == (["quantize_rows(t)"] if rows > 4 else [])


def test_storage():
    """Only the dot product of x86 wants unsigned bytes."""
    n = Network("qint8")
    n.conv(n.conv(n.start(1, 9, 9, 16), 32), 32)
    text = plan_text(on_twite(n.build()))
    wants_unsigned = "i8x4" in text and "avx2" in ISAS
    assert ["flipped" in line for line in outline(text)] == [False, wants_unsigned]
