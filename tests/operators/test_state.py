"""Resource variables, hash tables and random streams."""

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import TensorType

from support.builder import Model, Subgraph, options
from support.cases import Check, assert_refused, generates, verify
from support.engines import on_twite
from support.graphs import (
    apply,
    call_once,
    function,
    join,
    like,
    on_both_backends,
    run,
    variable,
)


def initialise(m, tensor, values, name="v"):
    def body(g):
        first = g.constant(tensor.type, values, tensor.quant)
        g.op("ASSIGN_VARIABLE", [variable(g, name), first], [])
        return []

    callee = function(m, [], body)
    call_once(m, callee)
    return callee


@generates(
    "VAR_HANDLE",
    "READ_VARIABLE",
    "ASSIGN_VARIABLE",
    "CALL_ONCE",
    variants=["float32", "qint8", "int32", "int64", "bool", "complex64"],
)
def test_delay(m, op, type):
    for name in "ab":
        x = m.input(type, m.shape(0, 3))
        initialise(m, x, m.values(type, x.shape), name)
        stored_shape = m.choice(x.shape, ())
        m.output(m.op("READ_VARIABLE", [variable(m, name)], like(m, x, stored_shape)))
        m.op("ASSIGN_VARIABLE", [variable(m, name), x], [])


def history(type, first):
    """Gives all inputs so far, from the main subgraph; `peek` reads them without adding any."""
    m = Model()
    x = m.input(type, [1])
    initialiser = initialise(m, x, first)
    handle = variable(m)
    past = m.op("READ_VARIABLE", [handle], m.tensor(type, [1], signature=[-1]))
    m.output(longer := join(m, past, x))
    m.op("ASSIGN_VARIABLE", [handle, longer], [])
    peek = Subgraph(m)
    call_once(peek, initialiser)
    peek.output(value := apply(peek, "READ_VARIABLE", variable(peek), type=type))
    m.signature("peek", peek, {}, {"value": value})
    return m.build()


@on_both_backends
@pytest.mark.parametrize(
    "type, items", [("int32", [1, 2, 3, 4]), ("string", [b"a", b"", b"bc", b"d"])]
)
def test_variable_grows_survives_a_resize_is_shared_and_resets(backend, type, items):
    interpreter = on_twite(history(type, items[:1]), backend)
    peek = interpreter.get_signature_runner()
    for _ in range(2):
        assert peek()["value"].tolist() == items[:1]
        assert run(interpreter, items[1:2])[0].tolist() == items[:2]
        assert run(interpreter, items[2:])[0].tolist() == items
        assert peek()["value"].tolist() == items
        interpreter.reset_all_variables()


def test_variables_by_number_and_by_container():
    m = Model()
    handles = [m.constant("int32", [70000]), variable(m, "v", "a"), variable(m, "v", "b")]
    for handle in handles:
        m.op("ASSIGN_VARIABLE", [handle, m.input("float32", [3])], [])
    m.output(*(apply(m, "READ_VARIABLE", handle, type="float32") for handle in handles))
    verify(m)


@pytest.mark.parametrize(
    "assigned, message",
    [
        (None, "has no value yet"),
        (("int32", [2]), r"holds int32 \[2\]"),
        (("float32", [1]), r"holds float32 \[1\]"),
    ],
)
def test_read_that_does_not_suit_the_variable_is_refused(assigned, message):
    m = Model()
    if assigned:
        m.op("ASSIGN_VARIABLE", [variable(m), m.input(*assigned)], [])
    m.op("READ_VARIABLE", [variable(m)], m.tensor("float32", [2]))
    assert_refused(m, message)


def table(graph, key, value, number=1):
    types = {
        "keyDtype": getattr(TensorType, key.upper()),
        "valueDtype": getattr(TensorType, value.upper()),
    }
    option = options("HashtableOptions", tableId=number, **types)
    return graph.op("HASHTABLE", [], graph.tensor("resource", [1]), option)


@generates(
    "HASHTABLE",
    "HASHTABLE_FIND",
    "HASHTABLE_IMPORT",
    "HASHTABLE_SIZE",
    variants=["string-int64", "int64-string"],
)
def test_hashtable(m, op, variant):
    key, value = variant.split("-")

    def some(type, shape):
        return m.values(type, shape) if type == "string" else m.rng.integers(-4, 4, shape)

    count = m.integer(1, 9)
    for _ in range(2):  # the second import changes nothing
        contents = [m.input(t, [count], values=lambda t=t: some(t, [count])) for t in (key, value)]
        m.op("HASHTABLE_IMPORT", [table(m, key, value), *contents], [])
    shape = m.shape(1, 3)
    keys = m.input(key, shape, values=lambda: some(key, shape))
    default = m.constant(value, [b"none" if value == "string" else -100])
    m.output(apply(m, "HASHTABLE_FIND", table(m, key, value), keys, default, type=value))
    for number in (1, 2):
        m.output(apply(m, "HASHTABLE_SIZE", table(m, key, value, number), type="int64"))
    return Check(oracle="plain")


@on_both_backends
def test_table_keeps_its_own_strings_until_a_reset(backend):
    m = Model()
    handle, keys = table(m, "int64", "string"), m.constant("int64", [5])
    m.op("HASHTABLE_IMPORT", [handle, keys, m.input("string", [1])], [])
    output = apply(m, "HASHTABLE_FIND", handle, keys, m.constant("string", [b"?"]), type="string")
    interpreter = on_twite(m.build(), backend)
    for letter in "abc":
        assert run(interpreter, [letter * 50])[0].tolist() == [b"a" * 50]
    interpreter.reset_all_variables()
    assert interpreter.get_tensor(output.index).tolist() == [b""]
    assert run(interpreter, ["d"])[0].tolist() == [b"d"]


@pytest.mark.parametrize(
    "imported, defaults, message",
    [
        (None, [0], "nothing was imported"),
        ((["int64", [2]], ["string", [2]]), [0], "must be int64, as the table's keys are"),
        ((["string", [2]], ["int64", [3]]), [0], r"must have shape \[2\]"),
        ((["string", [2]], ["int64", [2]]), [], "default value.* is empty"),
    ],
)
def test_misused_table_is_refused(imported, defaults, message):
    m = Model()
    handle = table(m, "string", "int64")
    if imported:
        m.op("HASHTABLE_IMPORT", [handle, *(m.input(*each) for each in imported)], [])
    keys = m.input("string", [1])
    apply(m, "HASHTABLE_FIND", handle, keys, m.constant("int64", defaults), type="int64")
    assert_refused(m, message)


def seeds(m):
    first = m.choice(m.integer(1, 100), -m.integer(1, 100), m.integer(2**31, 2**62))
    return options("RandomOptions", seed=first, seed2=m.choice(0, m.integer(-(2**40), 2**40)))


@generates("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", variants=["float32"])
def test_random(m, op, type):
    shape = m.shape(1, 3)
    if op == "RANDOM_STANDARD_NORMAL":
        shape[0] *= 2  # LiteRT writes beyond an odd number of elements
    m.op(op, [m.parameter("int32", shape)], m.tensor(type), seeds(m))
    return Check(tolerance=0 if op == "RANDOM_UNIFORM" else 1e-6)


@generates("MULTINOMIAL", variants=["int32", "int64"])
def test_multinomial(m, op, type):
    shape = [m.integer(1, 4), m.integer(2, 9)]
    logits = m.values("float32", shape)
    logits[0, 0] = m.choice(0, -np.inf, np.inf, np.nan)
    inputs = [m.input("float32", shape, values=logits), m.parameter("int32", m.integer(1, 9))]
    m.op(op, inputs, m.tensor(type), seeds(m))


def random_model(seed):
    m = Model()
    option = options("RandomOptions", seed=seed)
    m.op("RANDOM_STANDARD_NORMAL", [m.input("int32", [1])], m.tensor("float32"), option)
    return m.build()


@on_both_backends
def test_stream_survives_new_shapes_and_resets(backend):
    interpreter = on_twite(random_model(7), backend)
    (whole,) = run(interpreter, [11])
    interpreter.reset_all_variables()
    parts = [run(interpreter, [count])[0] for count in (4, 7)]
    np.testing.assert_array_equal(np.concatenate(parts), whole)


def test_unseeded_streams_differ():
    first, second = (run(on_twite(random_model(0)), [8])[0] for _ in range(2))
    assert not np.array_equal(first, second)


def test_negative_sample_count_is_refused():
    m = Model()
    m.op("MULTINOMIAL", [m.input("float32", [1, 2]), m.constant("int32", -1)], m.tensor("int32"))
    assert_refused(m, "negative or too large")
