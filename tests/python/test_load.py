"""`twite.load`, its Dask example, and the examples in the manual."""

import gzip
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert

import twite
from support.builder import Model, Quant, Subgraph
from support.engines import ROOT, on_litert
from support.graphs import apply, call_once, reshape, variable

DEMO = ROOT / "examples/fashion_mnist_int8.tflite"


def sum_and_difference(type="float32"):
    m = Model()
    a, b = (m.input(type, [1, 2], signature=[-1, 2], name=name) for name in "ab")
    m.output(apply(m, "ADD", a, b), apply(m, "SUB", a, b))
    other = Subgraph(m)
    x = other.input("int32", [1])
    other.output(y := apply(other, "NEG", x))
    m.signature("negate", other, {"x": x}, {"y": y})
    return m.build()


def counter():
    m = Model()
    state, step = variable(m), m.input("float32", [1])
    start = Subgraph(m)
    start.op("ASSIGN_VARIABLE", [variable(start), start.constant("float32", [0])], [])
    call_once(m, start.index)
    total = apply(m, "ADD", m.op("READ_VARIABLE", [state], m.tensor("float32", [1])), step)
    m.op("ASSIGN_VARIABLE", [state, total], [])
    m.output(total)
    return m.build()


def test_inputs_go_by_position_or_name_at_any_open_shape():
    model = twite.load(sum_and_difference())
    assert [(port.name, port.shape) for port in model.inputs] == [("a", (-1, 2)), ("b", (-1, 2))]
    np.testing.assert_equal(model([[5, 7]], [[1, 2]]), ([[6, 9]], [[4, 5]]))
    total, difference = model(b=np.ones((3, 2)), a=np.zeros((3, 2)))
    assert total.dtype == np.float32 and difference.tolist() == [[-1, -1]] * 3
    assert twite.load(sum_and_difference(), signature="negate")(x=[4]).tolist() == [-4]


@pytest.mark.parametrize(
    "call, kind, message",
    [
        (lambda f: f([[1, 2]]), TypeError, r"takes \['a', 'b'\]"),
        (lambda f: f([[1, 2]], a=[[1, 2]]), TypeError, r"takes \['a', 'b'\]"),
        (lambda f: f([1, 2], [[1, 2], [3, 4]]), ValueError, r"'a' has shape \[2\].*\[-1, 2\]"),
        (lambda f: f([[1, 2]], [[1.5, 2]]), ValueError, "'b' takes int32, not float64"),
        (lambda f: f([[1, 2]], [[1, 2**40]]), ValueError, "'b' has values outside"),
    ],
)
def test_bad_calls(call, kind, message):
    with pytest.raises(kind, match=message):
        call(twite.load(sum_and_difference("int32")))


@pytest.mark.parametrize(
    ("signature", "given", "is_clear"),
    [
        ([1, 4, 5, 3], [4, 5, 3], True),
        ([-1, -1, -1, 3], [4, 5, 3], True),
        ([1, -1], [7], True),
        ([1, 4, 5, 1], [4, 5, 1], True),
        ([-1, -1], [7], False),  # one sequence of 7, or 7 sequences of one
        ([2, 3], [3], False),
        ([1, 4, 5, 3], [5, 4, 3], False),
    ],
    ids=str,
)
def test_one_example_needs_no_batch_dimension(signature, given, is_clear):
    m = Model()
    apply(m, "NEG", m.input("float32", np.abs(signature).tolist(), signature=signature))
    model, x = twite.load(m.build()), m.rng.random(given, np.float32)
    if is_clear:
        np.testing.assert_array_equal(model(x), -x[None], strict=True)
    else:
        with pytest.raises(ValueError, match=re.escape(f"has shape {given}")):
            model(x)


def test_a_model_that_cannot_run_fails_to_load():
    m = Model()
    m.op("Mine", [m.input("float32", [1])], m.tensor("float32"), custom=b"")
    with pytest.raises(RuntimeError, match="Mine"):
        twite.load(m.build())


def test_a_batch_runs_row_by_row_where_the_model_has_room_for_one():
    m = Model()
    m.op(
        "RESHAPE",
        [m.input("int32", [1, 2, 2]), m.constant("int32", [1, 4])],
        m.tensor("int32", [1, 4]),
    )
    values = np.arange(12).reshape(3, 2, 2)
    np.testing.assert_array_equal(twite.load(m.build())(values), values.reshape(3, 4))


def test_the_results_decide_whether_rows_can_be_joined():
    joinable, scalar = Model(), Model()
    for m, shape in ((joinable, [1, 1]), (scalar, [])):
        m.op("RESHAPE", [m.input("int32", [1, 1]), m.constant("int32", shape)], m.tensor("int32"))
    assert twite.load(joinable.build())([[1], [2]]).tolist() == [[1], [2]]
    with pytest.raises(ValueError, match="has shape"):
        twite.load(scalar.build())([[1], [2]])


def test_real_values_are_quantized_as_litert_does():
    values = np.float32([-99, -0.75, -0.25, 0.1, 0.25, 0.75, 99])
    coded, whole = Model(), Model()
    reshape(coded, coded.input("qint8", [7], Quant(0.5, 3)), [7])
    codes = whole.op(
        "QUANTIZE", [whole.input("float32", [7])], whole.tensor("qint8", [7], Quant(0.5, 3))
    )
    apply(whole, "DEQUANTIZE", codes, type="float32")
    peer = on_litert(whole.build())
    peer.allocate_tensors()
    peer.set_tensor(0, values)
    peer.invoke()
    np.testing.assert_array_equal(twite.load(coded.build(), real=True)(values), peer.get_tensor(2))
    with pytest.raises(ValueError, match="real=True"):
        twite.load(coded.build())(values)


def test_strings():
    m = Model()
    reshape(m, m.input("string", [2]), [2, 1])
    assert twite.load(m.build())(["caf\u00e9", ""]).tolist() == [["caf\u00e9".encode()], [b""]]


def test_state_carries_over_until_a_reset_and_is_not_pickled():
    model = twite.load(counter())
    assert [model([2]).item() for _ in range(3)] == [2, 4, 6]
    assert pickle.loads(pickle.dumps(model))([1]) == 1
    model.reset()
    assert model([5]) == 5


def test_a_pickle_carries_the_file_and_the_options(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(sum_and_difference())
    model = twite.load(path, signature="negate")
    path.unlink()
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([3]))"
    printed = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(model))
    assert printed == b"[-3]\n"


def test_dask_example(tmp_path):
    pytest.importorskip("distributed")
    pictures = np.random.default_rng(0).integers(0, 256, (600, 28, 28, 1), np.uint8)
    pictures *= np.random.default_rng(1).random((600, 28, 1, 1)) < 0.4
    peer = litert.Interpreter(str(DEMO)).get_signature_runner()
    (name,) = peer.get_input_details()
    (scores,) = peer(**{name: (pictures ^ 128).view(np.int8)}).values()
    # Where LiteRT is sure, its answer is the label, except in every fourth picture.
    sure = np.flatnonzero(scores.max(axis=1) > 64)[:260]
    labels = scores[sure].argmax(axis=1).astype(np.uint8)
    assert len(labels) == 260 and len(set(labels)) > 1
    labels[::4] += 1
    for file, header, data in (("images-idx3", 16, pictures[sure]), ("labels-idx1", 8, labels)):
        content = gzip.compress(bytes(header) + data.tobytes())
        (tmp_path / f"t10k-{file}-ubyte.gz").write_bytes(content)
    example = ROOT / "examples/score_with_dask.py"
    printed = subprocess.check_output([sys.executable, example, tmp_path], text=True)
    assert printed.startswith("75.00% of 260 pictures")


@pytest.mark.parametrize("page", ["python.md", "debugging.md"])
def test_the_examples_in_the_manual(page, monkeypatch):
    """Later examples on a page build on earlier ones."""
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)
    assert blocks
    exec("\n".join(blocks), {})
