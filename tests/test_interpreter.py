"""The Python interface, held to LiteRT's."""

import gc
import inspect

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert

import twite
from support.builder import Model, Quant, Subgraph
from support.engines import kernels, on_litert, on_twite
from support.graphs import apply, reshape, run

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
        wanted["quantization_parameters"].pop("block_size", None)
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
        (lambda i: i.resize_tensor_input(0, [1, 4], strict=True), RuntimeError),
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
