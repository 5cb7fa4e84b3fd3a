"""Graphs of about `count` operators, in shapes that could make loading or planning quadratic."""

import numpy as np

from .builder import Model, options
from .graphs import apply, composite, function, join, like, variable

LARGE_GRAPHS = {}


def large_graph(fill):
    def build(count):
        m = Model()
        fill(m, m.input("float32", [1, 4]), count)
        return m

    LARGE_GRAPHS[fill.__name__] = build
    return fill


def multiply(m, x, weights):
    return apply(m, "FULLY_CONNECTED", x, weights, None, option=options("FullyConnectedOptions"))


@large_graph
def chain(m, x, count):
    for i in range(count):
        x = apply(m, ("TANH", "SIN")[i % 2], x)


@large_graph
def chain_with_weights(m, x, count):
    for _ in range(count):
        x = multiply(m, x, m.constant("float32", np.eye(4)))


@large_graph
def one_wide_concatenation(m, x, count):
    join(m, *(apply(m, "ADD", x, m.constant("float32", [i])) for i in range(count)))


@large_graph
def many_inputs_and_outputs(m, x, count):
    m.output(*(apply(m, "SUB", x, m.input("float32", [1, 4])) for _ in range(count)))


@large_graph
def many_live_tensors(m, x, count):
    live = [x]
    for _ in range(count // 2):
        live.append(apply(m, "TANH", live[-1]))
    for each in reversed(live):
        x = apply(m, "ADD", x, each)


@large_graph
def many_stages(m, x, count):
    shape = m.input("int32", [2], values=[1, 4])
    shape.record.buffer = m.constant("int32", [1, 4]).record.buffer  # its first value
    for _ in range(count // 2):
        x = apply(m, "NEG", apply(m, "RESHAPE", x, shape))


@large_graph
def many_branches(m, x, count):
    condition = m.input("bool", [])
    for _ in range(count // 2):
        branch = function(m, [x], lambda g, x: [apply(g, "NEG", x)])
        option = options("IfOptions", thenSubgraphIndex=branch, elseSubgraphIndex=branch)
        x = m.op("IF", [condition, x], like(m, x), option)


@large_graph
def many_composites(m, x, count):
    for _ in range(count // 2):
        x = composite(m, function(m, [x], lambda g, x: [apply(g, "NEG", x)]), [x], like(m, x))


@large_graph
def many_variables(m, x, count):
    for i in range(count // 3):
        handle = variable(m, f"v{i}")
        m.op("ASSIGN_VARIABLE", [handle, x], [])
        x = m.op("READ_VARIABLE", [handle], like(m, x))


@large_graph
def many_constants(m, x, count):
    total = m.constant("float32", [1])
    for _ in range(count):
        total = apply(m, "NEG", total)
    apply(m, "ADD", x, total)
