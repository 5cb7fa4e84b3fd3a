"""Files that are not models, damaged models, and models that cannot run."""

import contextlib
import struct

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import twite
from support.builder import Model, Quant, Subgraph, options
from support.cases import Check, assert_refused, verify
from support.engines import SHARED, on_twite
from support.graphs import (
    apply,
    call_once,
    composite,
    function,
    join,
    like,
    on_both_backends,
    reshape,
    run,
    variable,
)
from twite._library import lib


def test_missing_file_and_directory(tmp_path):
    with pytest.raises(ValueError, match="absent.tflite: cannot open the file: No such file"):
        twite.Interpreter(tmp_path / "absent.tflite")
    with pytest.raises(ValueError, match="this is a directory"):
        twite.Interpreter(tmp_path)


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "the file is empty"),
        (b"\x1c\0\0", "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"),
        (b"\x08\x07\x12\x07pytorch\x1a\x032.1", "an ONNX model"),
        (b"\x89HDF\r\n\x1a\n" + bytes(100), "Keras"),
        (b"PK\x03\x04" + bytes(100), "zip archive is truncated"),
        (b"<!DOCTYPE html>", "a web page"),
        (b"just some words", "lacks the identifier TFL3"),
    ],
)
def test_other_files_are_named(tmp_path, content, message):
    path = tmp_path / "model.tflite"
    path.write_bytes(content)
    for source in ({"model_path": path}, {"model_content": content}):
        with pytest.raises(ValueError, match=message):
            twite.Interpreter(**source)


def varied_model():
    """Some of everything but loops, which a changed byte could make endless."""
    m = Model()
    x = m.input("float32", [2, 3], signature=[-1, 3])

    def initialise(g):
        g.op("ASSIGN_VARIABLE", [variable(g), g.constant("float32", np.ones((1, 3)))], [])
        return []

    call_once(m, function(m, [], initialise))
    longer = join(m, x, m.op("READ_VARIABLE", [variable(m)], m.tensor("float32", [1, 3])))
    flat = composite(m, function(m, [x], lambda g, x: [reshape(g, x, [-1])]), [longer], like(m, x))
    weights = m.constant("qint8", np.ones((2, 3)), Quant([0.5, 0.25]))
    product = apply(m, "FULLY_CONNECTED", x, weights, None, option=options("FullyConnectedOptions"))
    m.output(flat, product, reshape(m, m.constant("string", [b"a", b"bc"]), [2, 1]))
    m.signature("all", m, {"x": x}, {"flat": flat})
    return m.build()


def test_every_truncation_is_refused():
    content = varied_model()
    for size in range(1, len(content.rstrip(b"\0"))):
        with pytest.raises(ValueError, match="truncated"):
            on_twite(content[:size])


def test_trailing_bytes_are_legal():
    assert run(on_twite(varied_model() + b"PK\x03\x04 labels"), np.ones((2, 3)))[0].shape == (9,)


@on_both_backends
def test_corruption_never_crashes(backend):
    content, rng = np.frombuffer(varied_model(), np.uint8), np.random.default_rng(len(backend))
    runs = 0
    for _ in range(1500):
        damaged = content.copy()
        places = rng.integers(8, content.size, rng.integers(1, 4))
        damaged[places] = rng.choice([0, 1, 2, 3, 4, 255, rng.integers(256)], places.size)
        with contextlib.suppress(ValueError, RuntimeError, MemoryError):
            interpreter = on_twite(damaged.tobytes(), backend)
            # Gigabytes of zeros make a sound model, but a slow test.
            if max(stored_sizes(damaged.tobytes()), default=0) < 10**6:
                run(interpreter)
                runs += 1
    assert 100 < runs < 1400  # damage must reach the kernels, and must also be noticed


def stored_sizes(content):
    model = lib.twite_model_from_memory(content, len(content), 0, None)
    for subgraph in range(lib.twite_model_subgraph_count(model)):
        for index in range(lib.twite_model_tensor_count(model, subgraph)):
            yield lib.twite_tensor_bytes(lib.twite_model_tensor(model, subgraph, index))
    lib.twite_model_release(model)


def plain_model():
    """The model, and the records that the tests below spoil."""
    m = Model()
    x = m.input("qint8", [2, 3])
    shape = m.constant("int32", [3, 2])
    y = m.op("RESHAPE", [x, shape], like(m, x))
    m.output(y)
    m.signature("key", m, {"x": x}, {"y": y})
    m.file.metadata = [options("Metadata", name="note")]
    signature = m.file.signatureDefs[0]
    return m, {
        "file": m.file,
        "subgraph": m.record,
        "code": m.file.operatorCodes[0],
        "operator": m.record.operators[0],
        "input": x.record,
        "constant": shape.record,
        "quantization": x.record.quantization,
        "signature": signature,
        "port": signature.inputs[0],
        "buffer": m.file.buffers[1],
        "metadata": m.file.metadata[0],
    }


def details(kind, **fields):
    return {
        "detailsType": getattr(schema.QuantizationDetails, kind),
        "details": options(kind, **fields),
    }


def in_blocks_of(shape):
    return details("BlockwiseQuantization", scales=1, zeroPoints=-1, blockShape=shape)


def spoiled_model(record, fields):
    m, records = plain_model()
    for name, value in fields.items():
        assert hasattr(records[record], name)
        setattr(records[record], name, value)
    return m


@pytest.mark.parametrize(
    "record, fields, message",
    [
        ("file", {"version": 2}, "schema version is 2"),
        ("file", {"subgraphs": []}, "no subgraph"),
        ("subgraph", {"inputs": [3]}, "subgraph 0, input 0 is tensor 3, but there are 3"),
        ("subgraph", {"outputs": [-1]}, "output 0 is tensor -1"),
        ("subgraph", {"operators": []}, "output 0: tensor 2 .* is read before anything writes it"),
        ("subgraph", {"inputs": []}, r"\(RESHAPE\): tensor 0 .* is read before anything writes it"),
        ("code", {"builtinCode": -1, "deprecatedBuiltinCode": -1}, "code -1 is negative"),
        ("code", {"builtinCode": 100000}, "builtin operator 100000 has no kernel"),
        ("operator", {"opcodeIndex": 1}, "operator 0: it names operator code 1 of 1"),
        ("operator", {"inputs": [0, -2]}, "operator 0: input 1 is tensor -2"),
        ("operator", {"inputs": [-1, 1]}, "it has the types none int32 > qint8"),
        ("operator", {"outputs": [9]}, "operator 0: output 0 is tensor 9"),
        ("operator", {"outputs": [1]}, "writes tensor 1 .* already has a value"),
        ("operator", {"outputs": [2, 2]}, "writes tensor 2 .* already has a value"),
        ("operator", {"intermediates": [3]}, "intermediate 0 is tensor 3"),
        ("operator", {"largeCustomOptionsOffset": 8, "largeCustomOptionsSize": 2**40}, "beyond"),
        ("input", {"type": 99}, r"tensor 0 \('t0'\): its type 99 is unknown"),
        ("input", {"shape": [2, -3]}, "negative or too large"),
        ("input", {"shape": [2**31 - 1] * 3}, "negative or too large"),
        ("input", {"shape": [1] * 9}, "rank is 9, and the limit is 8"),
        ("constant", {"buffer": 2}, "names buffer 2 of 2"),
        ("constant", {"shape": [3]}, r"int32 \[3\] needs 12 bytes, but its buffer has 8"),
        ("constant", {"type": schema.TensorType.STRING}, "does not hold 2 strings"),
        ("constant", {"externalBuffer": 1}, "tensor 1 .* has its data in an external file"),
        ("buffer", {"data": None, "offset": 16, "size": 2**64 - 8}, "beyond its"),
        ("quantization", {"scale": [-1.0]}, "not a valid quantization"),
        ("quantization", {"scale": [np.nan]}, "not a valid quantization"),
        ("quantization", {"zeroPoint": [2**40]}, "not a valid quantization"),
        ("quantization", {"zeroPoint": [0, 0]}, "1 scales but 2 zero points"),
        ("quantization", {"scale": [1.0] * 3}, "3 scales for dimension 0"),
        ("quantization", {"scale": [1.0] * 3, "quantizedDimension": 2}, "along dimension 2"),
        ("quantization", details("CustomQuantization"), "has a custom quantization"),
        ("quantization", details("MultiAxisQuantization"), "has a multi-axis quantization"),
        ("quantization", details("BlockwiseQuantization", scales=3), "has tensors 3 and 0"),
        ("quantization", details("BlockwiseQuantization", scales=2), "are not constants"),
        ("quantization", in_blocks_of([2]), "do not suit"),
        ("quantization", in_blocks_of([2, 1]), "need"),
        ("signature", {"subgraphIndex": 1}, "signature 'key' names subgraph 1 of 1"),
        ("port", {"tensorIndex": 3}, "'x' is tensor 3"),
        ("metadata", {"buffer": 2}, "metadata 'note' names buffer 2 of 2"),
    ],
)
def test_bad_record_is_refused(record, fields, message):
    assert_refused(spoiled_model(record, fields), message)


def test_string_beyond_its_buffer_is_refused():
    m = Model()
    m.output(m.constant("string", [b"abc"]))
    m.file.buffers[1].data = m.file.buffers[1].data[:-1]
    assert_refused(m, "string 0 lies outside its buffer")


def test_quant_spec_is_refused():
    m = Model()
    inputs = [m.input("float32", [1, 2]), m.constant("float32", [[1, 2]]), None]
    apply(m, "FULLY_CONNECTED", *inputs, option=options("FullyConnectedOptions", quantSpec=[1]))
    assert_refused(m, "quant_spec")


@pytest.mark.parametrize(
    "record, fields",
    [
        ("code", {"builtinCode": 0}),  # known fault 10: only the old one-byte field is set
        ("code", {"deprecatedBuiltinCode": 0}),
        ("input", {"shapeSignature": [7]}),
        ("quantization", {"quantizedDimension": 3}),
    ],
)
def test_sloppy_record_is_taken(record, fields):
    verify(spoiled_model(record, fields), Check(expected=lambda x: [x.reshape(3, 2)]))


def test_code_above_127_counts():
    m = Model()
    apply(m, "SIGN", m.input("float32", [4]))
    assert m.file.operatorCodes[0].deprecatedBuiltinCode == 127
    verify(m)


def test_stale_shapes_and_a_placeholder_for_the_new_shape():
    m = Model()
    inputs = [m.input("float32", [6]), m.tensor("int32")]
    m.op(
        "RESHAPE",
        inputs,
        m.tensor("float32", [9, 9, 9]),
        options("ReshapeOptions", newShape=[2, 3]),
    )
    verify(m, Check(expected=lambda x: [x.reshape(2, 3)]))


@on_both_backends
@pytest.mark.parametrize("offset", [2**31 + 64, 2**32 + 1])
def test_buffer_beyond_2_gb(tmp_path, backend, offset):
    m = Model()
    join(m, m.input("float32", [1]), m.constant("float32", [0, 0]))
    m.file.buffers[1] = options("Buffer", offset=offset, size=8)
    path = tmp_path / "large.tflite"
    with path.open("wb") as file:  # the gap takes no room on disk
        file.write(m.build())
        file.seek(offset)
        file.write(struct.pack("<2f", 2, 3))
    assert run(twite.Interpreter(path, backends=backend), [1])[0].tolist() == [1, 2, 3]
    path.unlink()


def unknown(graph, name, x):
    return graph.op(name, [x], like(graph, x), custom=b"")


@on_both_backends
def test_all_obstacles_are_listed_at_once(backend):
    m = Model()
    x = m.input("float32", [2])
    callee = function(m, [x], lambda g, x: [unknown(g, "Inner", x)])
    for name in ("FlexRegexReplace", "Mine", "Mine"):
        x = unknown(m, name, x)
    apply(m, "LOGICAL_NOT", composite(m, callee, [x], like(m, x)))
    interpreter = on_twite(m.build(), backend)  # it still opens
    with pytest.raises(RuntimeError) as caught:
        interpreter.allocate_tensors()
    heading, flex, custom, types, inner = str(caught.value).splitlines()
    assert heading == "5 of the model's operators cannot run:"
    assert "subgraph 0, operator 0 (FlexRegexReplace): this Flex operator is not built in" in flex
    assert "operator 1, 2 (Mine)" in custom and custom.endswith("float32 > float32")
    assert "operator 4 (LOGICAL_NOT): it has the types float32 > float32" in types
    assert "subgraph 1, operator 0 (Inner)" in inner


@on_both_backends
def test_obstacle_counts_only_where_it_can_be_reached(backend):
    m = Model()
    x = m.input("float32", [2])
    reshape(m, x, [1, 2])
    callee = function(m, [x], lambda g, x: [unknown(g, "Mine", x)])
    caller = Subgraph(m)
    y = caller.input("float32", [2])
    caller.output(z := composite(caller, callee, [y], like(caller, y)))
    m.signature("blocked", caller, {"y": y}, {"z": z})
    interpreter = on_twite(m.build(), backend)
    with pytest.raises(RuntimeError, match=r"subgraph 1, operator 0 \(Mine\)"):
        interpreter.get_signature_runner("blocked")(y=np.zeros(2, np.float32))
    assert run(interpreter, [1, 2])[0].tolist() == [[1, 2]]


@pytest.mark.parametrize("path", sorted(SHARED.glob("models/**/*.tflite")), ids=lambda p: p.stem)
def test_real_model_imports(path):
    interpreter = twite.Interpreter(path)
    if path.stem != "blockwise_quantized":
        assert interpreter.get_output_details()
        return
    with pytest.raises(RuntimeError, match="read before anything writes it"):
        interpreter.allocate_tensors()
