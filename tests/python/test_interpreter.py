"""The Python interface, held to LiteRT's."""

import gc
import inspect

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema

import twite
from support.builder import Model, Quant, Subgraph, in_blocks, options
from support.engines import kernels, on_litert, on_twite
from support.graphs import apply, reshape, run, variable

on_both_engines = pytest.mark.parametrize("engine", [on_litert, on_twite])


def two_signatures():
    m = Model()
    a, b = (m.input("float32", [1, 3], signature=[-1, 3], name=name) for name in "ab")
    total = m.op("ADD", [a, b], m.tensor("float32", [1, 3], signature=[-1, 3]))
    codes = m.constant("qint8", [[1, 2], [3, 4]], Quant([0.5, 0.25], axis=1))
    m.output(total, codes, reshape(m, m.input("qint8", [2]), [1, 2]))
    other = Subgraph(m)
    x, y = other.input("int32", [2]), other.input("int32", [])
    other.output(difference := apply(other, "SUB", x, y), total := apply(other, "ADD", x, y))
    m.signature("second", other, {"y": y, "self_": x}, {"sum": total, "difference": difference})
    m.signature("first", m, {"b": b, "a": a}, {"codes": codes})
    return m.build()


def assert_same_details(ours, theirs):
    assert len(ours) == len(theirs)
    for got, wanted in zip(ours, theirs):
        np.testing.assert_equal(got, wanted)
        assert got["shape"].dtype == wanted["shape"].dtype


def test_constructor_takes_the_same_arguments():
    ours, theirs = (list(inspect.signature(m.Interpreter).parameters) for m in (twite, litert))
    assert ours[: len(theirs)] == theirs
    assert {t.name: t.value for t in twite.OpResolverType} == {
        t.name: t.value for t in litert.OpResolverType
    }


@pytest.mark.parametrize(
    "arguments",
    [{}, {"model_path": "a", "model_content": b"a"}, {"model_content": b"a", "num_threads": 0}],
)
@pytest.mark.parametrize("module", [litert, twite])
def test_bad_constructor_arguments(module, arguments):
    with pytest.raises(ValueError):
        module.Interpreter(**arguments)


def test_details_match_before_and_after_a_resize():
    engines = on_twite(two_signatures()), on_litert(two_signatures())
    assert engines[0].get_signature_list() == engines[1].get_signature_list()
    assert engines[0].num_subgraphs() == engines[1].num_subgraphs()
    for batch in (1, 5):
        for each in engines:
            for index in (0, 1):
                each.resize_tensor_input(index, [batch, 3], strict=True)
            each.allocate_tensors()
        for query in ("get_input_details", "get_output_details", "get_tensor_details"):
            assert_same_details(*(getattr(each, query)() for each in engines))


def test_signature_runners_match():
    ours, theirs = (
        e(two_signatures()).get_signature_runner("second") for e in (on_twite, on_litert)
    )
    for shape in ([2], [3, 4], [2]):
        inputs = {"self_": np.full(shape, 9, np.int32), "y": np.array(4, np.int32)}
        np.testing.assert_equal(ours(**inputs), theirs(**inputs))
        for query in ("get_input_details", "get_output_details"):
            got, wanted = getattr(ours, query)(), getattr(theirs, query)()
            assert list(got) == list(wanted)
            assert_same_details(got.values(), wanted.values())


@on_both_engines
@pytest.mark.parametrize(
    "misuse, kind",
    [
        (lambda i: i.set_tensor(0, np.zeros((1, 3))), ValueError),
        (lambda i: i.set_tensor(0, np.zeros((3, 1), np.float32)), ValueError),
        (lambda i: i.set_tensor(99, np.zeros(1, np.float32)), ValueError),
        (lambda i: i.get_tensor(99), ValueError),
        (lambda i: i.get_tensor(0, 7), ValueError),
        (lambda i: i.resize_tensor_input(0, [[1, 3]]), ValueError),
        (lambda i: i.resize_tensor_input(0, [1, 4], strict=True), RuntimeError),
        (lambda i: i.resize_tensor_input(0, [-1, 3]), RuntimeError),
        (lambda i: i.resize_tensor_input(99, [1, 3]), RuntimeError),
        (lambda i: i.resize_tensor_input(3, [4]), RuntimeError),
        (lambda i: (i.resize_tensor_input(0, [1, 4]), i.allocate_tensors()), RuntimeError),
        (lambda i: i.get_signature_runner(), ValueError),
        (lambda i: i.get_signature_runner("third"), ValueError),
        (lambda i: i.get_signature_runner("second")(y=np.int32(1)), ValueError),
        (lambda i: i.get_signature_runner("second")(y=np.int32(1), z=np.int32(1)), ValueError),
    ],
)
def test_misuse_raises_the_same(engine, misuse, kind):
    interpreter = engine(two_signatures())
    interpreter.allocate_tensors()
    with pytest.raises(kind):
        misuse(interpreter)


def test_signatures_and_the_main_subgraph_take_turns():
    interpreter = on_twite(two_signatures())
    second = interpreter.get_signature_runner("second")
    interpreter.set_tensor(0, np.float32([[1, 2, 3]]))
    assert second(self_=np.int32([5]), y=np.int32(2))["sum"].tolist() == [7]
    interpreter.invoke()
    assert interpreter.get_tensor(2).tolist() == [[1, 2, 3]]
    del interpreter
    gc.collect()
    assert second(self_=np.int32([1]), y=np.int32(2))["difference"].tolist() == [-1]


def test_values_are_copied_both_ways():
    interpreter = on_twite(two_signatures())
    strided = np.arange(6, dtype=np.float32).reshape(1, 6)[:, ::2]
    interpreter.set_tensor(0, strided)
    strided[:] = -1
    interpreter.get_tensor(0)[:] = -2
    assert interpreter.get_tensor(0).tolist() == [[0, 2, 4]]


def test_output_strings_outlive_the_inputs_that_they_came_from():
    m = Model()
    y = reshape(m, m.input("string", [1]), [1, 1])
    interpreter = on_twite(m.build())
    interpreter.allocate_tensors()
    assert interpreter.get_tensor(y.index).tolist() == [[b""]]
    run(interpreter, ["caf\u00e9" * 20])
    for letter in "xyz":
        interpreter.set_tensor(0, [letter * 100])
    assert interpreter.get_tensor(y.index).item().decode() == "caf\u00e9" * 20


@pytest.mark.parametrize("module", [litert, twite])
def test_builtin_ref_selects_the_reference_kernels(module):
    resolver = module.OpResolverType.BUILTIN_REF
    interpreter = twite.Interpreter(
        model_content=two_signatures(), experimental_op_resolver_type=resolver
    )
    interpreter.allocate_tensors()
    assert kernels(interpreter) == ["reference"] * 2


def members(owner):
    return {name for name in vars(owner) if not name.startswith("__")}


@pytest.mark.parametrize("name", ["Interpreter", "SignatureRunner", "InterpreterWithCustomOps"])
def test_every_method_is_there_with_the_same_parameters(name):
    ours, theirs = getattr(twite.interpreter, name), getattr(litert, name)
    for member in members(theirs) - {"_native_handle"} | {"__init__"}:
        got, wanted = getattr(ours, member), getattr(theirs, member)
        if callable(wanted):
            parameters = list(inspect.signature(wanted).parameters)
            assert list(inspect.signature(got).parameters)[: len(parameters)] == parameters


def stored_in_special_ways():
    m = Model()
    rows = schema.DimensionMetadataT(format=0, denseSize=2)
    columns = schema.DimensionMetadataT(1, 0, 3, schema.Uint8VectorT([0, 1, 3]))
    columns.arrayIndicesType, columns.arrayIndices = 2, schema.Uint16VectorT([2, 0, 1])
    sparse = m.constant("float32", [1, 2, 3])
    sparse.record.shape = [2, 3]
    sparse.record.sparsity = schema.SparsityParametersT([0, 1], [], [rows, columns])
    in_blocks(m.constant("int4", np.ones((2, 64))), 32, m.constant("float16", [[1, 2], [3, 4]]))
    m.constant("qint8", [[1, 2], [3, 4]], Quant([0.5, 0.25]))
    variable(m)
    m.op("CONCATENATION", [sparse, None], m.tensor("string"))
    m.op("Mine", [sparse], [m.tensor("int64"), m.tensor("bool")], custom=b"")
    return m.build()


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("content", [two_signatures, stored_in_special_ways])
def test_descriptions_match_even_if_the_model_cannot_run(content, compress):
    ours, theirs = (
        module.Interpreter(
            model_content=content(), experimental_compress_quantization_zero_points=compress
        )
        for module in (twite, litert)
    )
    assert ours.experimental_compress_quantization_zero_points is compress
    assert_same_details(ours.get_tensor_details(), theirs.get_tensor_details())
    for query in ("_get_ops_details", "_get_full_signature_list"):
        np.testing.assert_equal(getattr(ours, query)(), getattr(theirs, query)())


def test_a_number_is_a_shape_of_one_dimension():
    interpreter = on_twite(two_signatures())
    interpreter.resize_tensor_input(0, 5)
    assert interpreter.get_tensor(0).shape == (5,)


@on_both_engines
def test_an_output_may_be_resized_along_with_the_inputs(engine):
    interpreter = engine(two_signatures())
    for index in (0, 1, 2):
        interpreter.resize_tensor_input(index, [4, 3])
    interpreter.allocate_tensors()
    assert interpreter.get_output_details()[0]["shape"].tolist() == [4, 3]


@on_both_engines
def test_only_a_new_shape_resets_variable_tensors(engine):
    m = Model()
    x, state = m.input("float32", [1, 1, 1]), m.tensor("float32", [1, 1], variable=True)
    one, zero = m.constant("float32", [[1]]), m.constant("float32", [0])
    table = options("SequenceRNNOptions")
    m.op("UNIDIRECTIONAL_SEQUENCE_RNN", [x, one, one, zero, state], m.tensor("float32"), table)
    interpreter, totals = engine(m.build()), []
    for steps in (1, 1, 2, 2):
        interpreter.resize_tensor_input(0, [1, steps, 1])
        interpreter.allocate_tensors()
        totals += run(interpreter, np.ones((1, steps, 1)))[0].ravel().tolist()
    assert totals == [1, 2, 1, 2, 3, 4]


@on_both_engines
def test_a_state_given_to_a_signature_outlasts_the_resize_of_another_input(engine):
    m = Model()
    x, state = m.input("float32", [1, 1, 1]), m.input("float32", [1, 1], variable=True)
    one, zero = m.constant("float32", [[1]]), m.constant("float32", [0])
    table = options("SequenceRNNOptions")
    y = m.op("UNIDIRECTIONAL_SEQUENCE_RNN", [x, one, one, zero, state], m.tensor("float32"), table)
    m.signature("add", m, {"state": state, "x": x}, {"y": y})
    add = engine(m.build()).get_signature_runner()
    totals = add(state=np.float32([[10]]), x=np.ones((1, 2, 1), np.float32))["y"]
    assert totals.ravel().tolist() == [11, 12]


def test_a_stored_empty_shape_does_not_pass_for_a_result():
    m = Model()
    found = m.op("WHERE", [m.input("bool", [2])], m.tensor("int64", [0, 1]))
    interpreter = on_twite(m.build())
    with pytest.raises(ValueError, match="not been computed"):
        interpreter.get_tensor(found.index)
    assert run(interpreter, [False, False])[0].shape == (0, 1)


def test_an_empty_tensor_that_nothing_computes_can_be_read():
    m = Model()
    unused = m.tensor("float32", [0])
    apply(m, "NEG", m.input("float32", [1]))
    interpreter = on_twite(m.build(), experimental_preserve_all_tensors=True)
    assert interpreter.get_tensor(unused.index).shape == (0,)


@pytest.mark.parametrize("module", [twite, litert])
def test_a_number_is_no_model(module):
    with pytest.raises(TypeError):
        module.Interpreter(model_content=5)


@on_both_engines
def test_a_scalar_comes_back_as_a_scalar(engine):
    m = Model()
    apply(m, "NEG", m.input("int32", []))
    interpreter = engine(m.build())
    interpreter.allocate_tensors()
    interpreter.set_tensor(np.int64(0), np.int32(3))
    interpreter.invoke()
    result = interpreter.get_tensor(np.int32(1))
    assert type(result) is np.int32 and result == -3


@on_both_engines
def test_views_read_and_write_in_place(engine):
    interpreter = engine(two_signatures())
    source, result = interpreter.tensor(0), interpreter.tensor(2)
    for batch in (1, 400):
        for index in (0, 1):
            interpreter.resize_tensor_input(index, [batch, 3])
        interpreter.allocate_tensors()
        interpreter.set_tensor(1, np.ones((batch, 3), np.float32))
        source()[:] = [1, 2, batch]
        interpreter.invoke()
        assert result().tolist() == [[2, 3, batch + 1]] * batch
        result()[0] = 7
        assert interpreter.get_tensor(2)[0].tolist() == [7, 7, 7]


@on_both_engines
@pytest.mark.parametrize(
    "move",
    [
        lambda i: i.invoke(),
        lambda i: i.allocate_tensors(),
        lambda i: i.resize_tensor_input(0, [9, 3]),
    ],
)
def test_nothing_moves_under_a_view(engine, move):
    interpreter = engine(two_signatures())
    interpreter.allocate_tensors()
    interpreter.invoke()
    part = interpreter.tensor(2)()[0, 1:]
    assert not interpreter._safe_to_run()
    with pytest.raises(RuntimeError, match="reference to internal data"):
        move(interpreter)
    del part
    move(interpreter)


def test_a_signature_cannot_move_a_view():
    m = Model()
    x = m.input("float32", [1])
    m.signature("only", m, {"x": x}, {"y": apply(m, "NEG", x)})
    interpreter = on_twite(m.build())
    view = interpreter.tensor(0)()
    with pytest.raises(RuntimeError, match="reference to internal data"):
        interpreter.get_signature_runner()(x=np.ones(10**6, np.float32))
    assert view.tolist() == [0]


def test_a_view_outlives_its_interpreter(tmp_path):
    m = Model()
    constant = m.constant("float32", np.arange(10**6))
    m.output(apply(m, "ADD", m.input("float32", [1]), constant), reshape(m, constant, [1, -1]))
    (tmp_path / "model").write_bytes(m.build())
    interpreter = twite.Interpreter(tmp_path / "model")
    interpreter.invoke()
    views = [interpreter.tensor(d["index"])() for d in interpreter.get_output_details()]
    views.append(interpreter.tensor(constant.index)())
    del interpreter
    gc.collect()
    assert [view.flags.writeable for view in views] == [True, False, False]
    for view in views:
        np.testing.assert_array_equal(view.ravel(), np.arange(10**6))


def test_strings_have_no_view():
    m = Model()
    reshape(m, m.input("string", [1]), [1, 1])
    with pytest.raises(ValueError, match="cannot view"):
        on_twite(m.build()).tensor(0)()


@pytest.mark.parametrize(
    "option", [{"keep": [2**32]}, {"memory_budget": -1}, {"num_threads": 1.5}], ids=str
)
def test_options_do_not_wrap_around(option):
    with pytest.raises(ValueError):
        twite.Interpreter(model_content=two_signatures(), **option)


def test_memory_budget():
    interpreter = on_twite(two_signatures(), memory_budget=1e6)
    interpreter.allocate_tensors()
    with pytest.raises(MemoryError):
        interpreter.resize_tensor_input(0, [10**6, 3])


def test_foreign_plugins_are_refused():
    with pytest.raises(ValueError, match="Failed to load delegate from libedgetpu.so.1"):
        twite.experimental.load_delegate("libedgetpu.so.1", {"device": "usb"})
    with pytest.raises(ValueError, match="cannot host"):
        on_twite(two_signatures(), experimental_delegates=[object()])
    with pytest.raises(ValueError, match="registerers"):
        twite.InterpreterWithCustomOps(["Register"], model_content=two_signatures())


@pytest.mark.parametrize("module", [litert, twite])
@pytest.mark.parametrize("key", ["back-ends", "reduce-fp32-to-fp16", "number-of-threads"])
def test_the_own_plugin_refuses_a_bad_option(module, key):
    with pytest.raises(ValueError, match=f"(?s)Failed to load delegate.*{key}"):
        module.load_delegate(twite.delegate_path(), {key: "some"})


@pytest.mark.parametrize("module", [litert, twite])
def test_the_own_plugin_serves_either_interpreter(module):
    plugin = module.load_delegate(twite.delegate_path(), {"backends": "EthosNAcc,CpuRef"})
    m = Model()
    apply(m, "NEG", m.input("float32", [2]))
    interpreter = module.Interpreter(model_content=m.build(), experimental_delegates=[plugin])
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, np.float32([1, -2]))
    interpreter.invoke()
    assert interpreter.get_tensor(1).tolist() == [-1, 2]
    if module is twite:
        assert kernels(interpreter) == ["reference"]
    else:
        assert interpreter._get_ops_details()[-1]["op_name"] == "DELEGATE"


def test_get_tensor_follows_a_result_that_moves_or_changes_its_shape():
    m = Model()
    m.op("WHERE", [x := m.input("bool", [4])], y := m.tensor("int64"))
    interpreter = twite.Interpreter(model_content=m.build())
    for mask in ([1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0], [1] * 5000, [[1, 0], [0, 1]], [0, 0]):
        mask = np.array(mask, bool)
        interpreter.resize_tensor_input(x.index, mask.shape)
        interpreter.set_tensor(x.index, mask)
        interpreter.invoke()
        for _ in range(2):
            got = interpreter.get_tensor(y.index)
            np.testing.assert_array_equal(got, np.argwhere(mask), strict=True)
            got[...] = -1  # It is a copy.
