import numpy as np
import pytest

from support.builder import Model, options
from support.cases import Check, assert_refused, generates, verify
from support.engines import on_twite
from support.graphs import (
    apply,
    composite,
    function,
    join,
    like,
    on_both_backends,
    reshape,
    run,
)

TYPES = ["float32", "float16", "qint8", "int32", "int64", "bool", "string"]


def branch_on(m, condition, operands, results, branches):
    option = options("IfOptions", thenSubgraphIndex=branches[0], elseSubgraphIndex=branches[1])
    return m.op("IF", [condition, *operands], results, option)


def counted_loop(graph, limit, values, step):
    """Applies `step(graph, *values)` as many times as the tensor `limit` says."""
    carried = [graph.constant("int32", 0), limit, *values]

    def condition(g, count, limit, *_):
        return [apply(g, "LESS", count, limit, type="bool")]

    def body(g, count, limit, *values):
        return [apply(g, "ADD", count, g.constant("int32", 1)), limit, *step(g, *values)]

    option = options(
        "WhileOptions",
        condSubgraphIndex=function(graph.model, carried, condition),
        bodySubgraphIndex=function(graph.model, carried, body),
    )
    return graph.op("WHILE", carried, [like(graph, each) for each in carried], option)[2:]


@generates("IF", variants=TYPES)
def test_if(m, op, type):
    a = m.input(type, [2, *m.shape(1, 3)])
    b = m.input(type, m.shape(1, 3), a.quant)
    condition = m.input("bool", m.choice([], [1]))
    branches = [
        function(m, [a, b], lambda g, a, b: [reshape(g, a, [2, -1])]),
        function(m, [a, b], lambda g, a, b: [reshape(g, b, [-1])]),
    ]
    m.output(reshape(m, branch_on(m, condition, [a, b], like(m, a), branches), [1, -1]))


@generates("STABLEHLO_CASE", variants=["float32", "int32"])
def test_case(m, op, type):
    index = m.input("int32", [], values=lambda: m.integer(-2, 4))
    x = m.input(type, m.shape(1, 3))
    branches = [
        function(m, [x], lambda g, x, k=k: [apply(g, "ADD", x, g.constant(type, k))])
        for k in range(m.integer(1, 3))
    ]
    m.op(
        op, [index, x], like(m, x), options("StablehloCaseOptions", branchSubgraphIndices=branches)
    )
    return Check(oracle="plain")


@generates("WHILE", variants=["float32", "int32"])
def test_while(m, op, type):
    limit = m.input("int32", [], values=lambda: m.integer(0, 5))
    shape = m.shape(1, 3)
    values = [m.input(type, shape) for _ in range(3)]

    def step(g, a, b, fixed):
        return [apply(g, "ADD", b, fixed), apply(g, "SUB", a, b), fixed]

    m.output(*counted_loop(m, limit, values, step))


@generates("WHILE", variants=TYPES)
def test_while_that_swaps_and_grows(m, op, type):
    limit = m.input("int32", [], values=lambda: m.integer(0, 5))
    a = m.input(type, [m.integer(1, 4)])
    b, c = (m.input(type, [m.integer(1, 4)], a.quant) for _ in range(2))
    m.output(*counted_loop(m, limit, [a, b, c], lambda g, a, b, c: [b, a, join(g, c, a)]))

    def expected(limit, a, b, c):
        for _ in range(limit):
            a, b, c = b, a, np.concatenate([c, a])
        return a, b, c

    return Check(expected=expected)


@generates("STABLEHLO_COMPOSITE", variants=["float32", "int32"])
def test_composite(m, op, type):
    shape = m.shape(1, 3)
    x, y = m.input(type, shape), m.constant(type, m.values(type, shape))
    inner = function(m, [x, y], lambda g, a, b: [apply(g, "SUB", a, b), apply(g, "ADD", a, a)])

    def twice(g, a, b):
        first = composite(g, inner, [a, b], [like(g, a), like(g, a)])
        return composite(g, inner, first[::-1], [like(g, a), like(g, a)])

    composite(m, function(m, [x, y], twice), [x, y], [like(m, x), like(m, x)])


def test_nested_loops():
    m = Model()
    limit, x = m.input("int32", [], values=3), m.input("float32", [4])

    def double(g, x):
        return [apply(g, "ADD", x, x)]

    m.output(
        *counted_loop(
            m, limit, [x], lambda g, x: counted_loop(g, g.constant("int32", 2), [x], double)
        )
    )
    verify(m, Check(expected=lambda _, x: [64 * x]))


def test_composite_that_returns_its_input_a_constant_and_one_result_twice():
    m = Model()
    x = m.input("float32", [3])

    def body(g, x):
        doubled = apply(g, "ADD", x, x)
        return [x, g.constant("float32", [7]), doubled, doubled]

    composite(m, function(m, [x], body), [x], [m.tensor("float32") for _ in range(4)])
    verify(m, Check(expected=lambda x: [x, np.float32([7]), 2 * x, 2 * x]))


@on_both_backends
def test_calls_follow_a_resize_and_leave_the_callee_of_a_signature_alone(backend):
    m = Model()
    x = m.input("float32", [2])
    callee = function(m, [x], lambda g, x: [apply(g, "ADD", x, x)])
    branch_on(m, m.constant("bool", True), [x], like(m, x), [callee, callee])
    interpreter = on_twite(m.build(), backend)
    for size in (2, 70, 0, 1):
        np.testing.assert_array_equal(run(interpreter, np.ones(size))[0], np.full(size, 2))
    np.testing.assert_array_equal(interpreter.get_tensor(0, callee), [0, 0])


def chain(depth, closed=False):
    """Subgraphs that each call the next. If `closed`, the last calls the first of them."""
    m = Model()
    x = m.input("float32", [1])
    composite(m, 1, [x], like(m, x))
    for level in range(1, depth):
        function(m, [x], lambda g, x, level=level: [composite(g, level + 1, [x], like(g, x))])
    function(m, [x], lambda g, x: [composite(g, 1, [x], like(g, x)) if closed else x])
    return m


@pytest.mark.parametrize("depth", [1, 3])
def test_recursion_is_refused(depth):
    assert_refused(chain(depth, closed=True), "subgraph 1 calls itself")


def test_nesting_is_limited():
    verify(chain(32), Check(expected=lambda x: [x]))
    assert_refused(chain(33), "nest more than 32 deep")


@pytest.mark.parametrize(
    "body, message",
    [
        (lambda g, x: [x, x], "subgraph 1 has 2 outputs, but must have 1"),
        (lambda g, x: [g.constant("int8", 1)], "output 0 of subgraph 1 is int8"),
        (
            lambda g, x: [reshape(g, x, [5])],
            r"operator 0 \(STABLEHLO_COMPOSITE\): subgraph 1, operator 0 \(RESHAPE\)|0 \(RESHAPE\)",
        ),
    ],
)
def test_callee_that_does_not_fit_is_refused(body, message):
    m = Model()
    x = m.input("float32", [2])
    composite(m, function(m, [x], body), [x], like(m, x))
    assert_refused(m, message)


def test_missing_callee_is_refused():
    m = Model()
    x = m.input("float32", [2])
    composite(m, 4, [x], like(m, x))
    assert_refused(m, "names subgraph 4 of 1")


def test_conditions_need_one_element():
    m = Model()
    x = m.input("bool", [2])
    same = function(m, [x], lambda g, x: [x])
    m.op(
        "WHILE",
        [x],
        like(m, x),
        options("WhileOptions", condSubgraphIndex=same, bodySubgraphIndex=same),
    )
    assert_refused(m, "which must have 1 element")
    m.record.operators, m.record.outputs = [], []
    branch_on(m, x, [x], like(m, x), [same, same])
    assert_refused(m, "must have 1 element")
