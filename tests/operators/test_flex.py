"""Flex operators, against the saved answers of TensorFlow."""

import numpy as np
import pytest

from support import flex as drawn
from support.builder import Model, Quant, options
from support.cases import Check, assert_close, assert_refused, verify
from support.engines import on_litert, on_twite, results
from support.flex.models import (
    CUSTOM_LISTS,
    RANDOM,
    TOLERANCES,
    custom_options,
    field,
    flex,
    model_of,
    node_def,
    varint,
)
from support.graphs import apply, function, like, on_both_backends, reshape, run


def check_cases(op, custom_names=None):
    for name, calls in drawn.cases(op):
        if custom_names and "TensorList" not in calls[0].op:
            continue
        m, wanted = model_of(name, calls, custom_names)
        content = m.build()
        for backend in "ref", "cpu":
            try:
                got = results(on_twite(content, backend), m.feeds)
                assert_close(got, wanted, TOLERANCES.get(name.split()[2], 1e-5))
            except Exception as error:
                error.add_note(f"in {name} on {backend}")
                raise
        yield name


@pytest.mark.parametrize("op", sorted(drawn.generators))
def test_agrees_with_tensorflow(op):
    assert list(check_cases(op))


@pytest.mark.parametrize("op", CUSTOM_LISTS)
def test_custom_list_operators_agree_with_tensorflow(op):
    assert list(check_cases(op, CUSTOM_LISTS))


@pytest.mark.parametrize("op", RANDOM)
def test_random_numbers_are_those_of_the_builtin(op):
    def build(add):
        m = Model()
        if op == "Multinomial":
            inputs, output = [m.input("float32", [2, 5]), m.constant("int32", 9)], m.tensor("int64")
        else:
            inputs, output = [m.constant("int32", [3, 7])], m.tensor("float32")
        add(m, inputs, output)
        return m

    option = options("RandomOptions", seed=3, seed2=4)
    twin = build(lambda m, inputs, output: m.op(RANDOM[op], inputs, output, option))
    m = build(lambda m, inputs, output: flex(m, op, inputs, output, seed=3, seed2=4))
    wanted = results(on_litert(twin.build(), "plain"), twin.feeds)
    assert_close(results(on_twite(m.build()), m.feeds), wanted)


@pytest.mark.parametrize(
    "op", ["AddV2", "Conv2D", "Conv3D", "MatMul", "Einsum", "BiasAdd", "MaxPool3D", "Transpose"]
)
def test_twins_need_no_reference_kernel(op):
    for name, calls in drawn.cases(op):
        if "float32" in name and int(name.split()[-2]) % 2:  # with constant weights
            m, _ = model_of(name, calls)
            on_twite(m.build(), fallback=False).allocate_tensors()


def leaky(definition):
    m = Model()
    x = m.input("float32", [2], values=[-1, 2])
    m.op("FlexLeakyRelu", [x], like(m, x), custom=custom_options("LeakyRelu", definition))
    return m


def test_the_last_of_two_attributes_counts_and_unknown_fields_are_skipped():
    unknown = field(90, 7) + field(91, 0.5) + varint(92 << 3 | 1) + bytes(8)
    m = leaky(node_def("LeakyRelu", alpha=0.1) + unknown + node_def("LeakyRelu", alpha=0.5))
    verify(m, Check(expected=lambda x: [np.float32([-0.5, 2])]))


def test_a_list_need_not_be_packed():
    m = Model()
    entry = field(1, b"squeeze_dims") + field(2, field(1, field(3, 0) + field(3, -1)))
    x = m.input("float32", [1, 1, 3, 1])
    m.op("FlexSqueeze", [x], m.tensor("float32"), custom=custom_options("Squeeze", field(5, entry)))
    verify(m, Check(expected=lambda x: [x.reshape(1, 3)]))


def test_a_truncated_node_def_is_refused():
    whole, start = node_def("LeakyRelu", alpha=0.5), len(node_def("LeakyRelu"))
    for size in range(start + 1, len(whole)):
        assert_refused(leaky(whole[:size]), "not a well-formed NodeDef")


@pytest.mark.parametrize(
    ("op", "shapes", "attributes", "message"),
    [
        ("LeakyRelu", [[2]], {"alpha": "steep"}, "its attribute alpha is not a float"),
        ("Squeeze", [[1]], {"squeeze_dims": [2**40]}, "squeeze_dims is not within 32 bits"),
        ("BiasAdd", [[1, 2], [2]], {"data_format": "CHWN"}, "'CHWN' is not supported"),
        ("MaxPool", [[1, 2, 2, 2]], {"ksize": [1, 1, 1, 2], "padding": "SAME"}, "ksize must be"),
        ("MaxPool", [[1, 2, 2, 2]], {"padding": "FULL"}, "padding 'FULL' is unknown"),
        ("Einsum", [[2, 2]], {"equation": "aa->a"}, "repeated labels"),
        ("Einsum", [[2, 2]], {"equation": "ab,bc->ac"}, "equation is malformed"),
        ("AddV2", [[2], [3]], {}, r"operator 0 \(FlexAddV2\)"),
    ],
)
def test_bad_attributes_and_shapes_are_named(op, shapes, attributes, message):
    m = Model()
    flex(m, op, [m.input("float32", s) for s in shapes], m.tensor("float32"), **attributes)
    assert_refused(m, message)


def test_a_quantized_operand_is_refused():
    m = Model()
    x = m.input("qint8", [2], Quant(0.5))
    flex(m, "AddV2", [x, x], like(m, x))
    assert_refused(m, "is quantized")


@on_both_backends
def test_an_expansion_follows_a_resize(backend):
    m = Model()
    x, w = m.input("float32", [1, 1, 3], signature=[-1, -1, 3]), m.values("float32", [3, 2, 2])
    flex(m, "Einsum", [x, m.constant("float32", w)], m.tensor("float32"), equation="abc,cde->abde")
    interpreter = on_twite(m.build(), backend)
    for shape in [2, 5, 3], [4, 1, 3]:
        values = m.values("float32", shape)
        assert_close(run(interpreter, values), [np.einsum("abc,cde->abde", values, w)])


def running_sums(m, steps, width):
    """A loop that reads one list and writes another, as a Keras RNN does."""
    x, shape = (
        m.input("float32", [steps, width], signature=[-1, width]),
        m.constant("int32", [width]),
    )
    source = flex(m, "TensorListFromTensor", [x, shape], m.tensor("variant"))
    length = flex(m, "TensorListLength", [source], m.tensor("int32"))
    sums = flex(m, "TensorListReserve", [shape, length], m.tensor("variant"))
    carried = [m.constant("int32", 0), length, source, sums, m.constant("float32", [0] * width)]

    def body(g, at, length, source, sums, total):
        row = flex(g, "TensorListGetItem", [source, at, g.constant("int32", -1)], like(g, total))
        total = apply(g, "ADD", total, row)
        sums = flex(g, "TensorListSetItem", [sums, at, total], g.tensor("variant"))
        return [apply(g, "ADD", at, g.constant("int32", 1)), length, source, sums, total]

    def condition(g, at, length, *_):
        return [apply(g, "LESS", at, length, type="bool")]

    option = options(
        "WhileOptions",
        condSubgraphIndex=function(m, carried, condition),
        bodySubgraphIndex=function(m, carried, body),
    )
    sums = m.op("WHILE", carried, [like(m, each) for each in carried], option)[3]
    flex(m, "TensorListStack", [sums, shape], m.tensor("float32"))
    return m.build()


@on_both_backends
def test_a_loop_writes_its_list_in_place(backend):
    """The sequence has 1 MiB, so a copy of the list at each step would take 1 GiB."""
    m = Model()
    interpreter = on_twite(running_sums(m, 3, 256), backend, memory_budget=16 << 20)
    for steps in 1024, 0, 7, 1024, 1024, 1024:
        x = m.values("float32", [steps, 256])
        assert_close(run(interpreter, x), [np.cumsum(x, 0)])


@pytest.mark.parametrize(
    ("index", "shape", "message"),
    [(2, [3], "index 2 is outside a list of 2"), (-1, [3], "index -1"), (0, [4], "both shape")],
)
def test_a_list_refuses_what_does_not_fit(index, shape, message):
    m = Model()
    sizes = [m.constant("int32", [3]), m.constant("int32", 2)]
    made = flex(m, "TensorListReserve", sizes, m.tensor("variant"))
    item = [m.constant("int32", index), m.input("float32", shape)]
    made = flex(m, "TensorListSetItem", [made, *item], m.tensor("variant"))
    flex(m, "TensorListLength", [made], m.tensor("int32"))
    assert_refused(m, message)


def test_a_model_may_be_prepared_before_its_resize():
    """The stored stand-in of 1 does not suit the reshape."""
    m = Model()
    x = m.input("float32", [1, 1, 1], signature=[1, -1, 1])
    flex(m, "AddV2", [reshape(m, x, [2, 3]), m.constant("float32", 1)], m.tensor("float32"))
    interpreter = on_twite(m.build())
    interpreter.allocate_tensors()
    with pytest.raises(RuntimeError, match="RESHAPE"):
        interpreter.invoke()
    assert_close(run(interpreter, np.zeros([1, 6, 1])), [np.ones([2, 3], "float32")])
