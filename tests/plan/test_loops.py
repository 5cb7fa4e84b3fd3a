"""Loops are planned once, and write their state in place."""

import numpy as np
import pytest

from support.builder import Model, options
from support.cases import assert_close
from support.engines import node_names, on_litert, on_twite, plan_text
from support.graphs import apply, function, join, like, reshape, run


def integers(g, *values):
    return g.constant("int32", values)


def set_row_by_slices(g, table, index, row, step=1):
    """As TensorFlow's converter writes it."""
    following = apply(g, "ADD", index, g.constant("int32", step))
    sizes = join(g, reshape(g, index, [1]), integers(g, -1))
    begins = join(g, reshape(g, following, [1]), integers(g, 0))
    head = apply(g, "SLICE", table, integers(g, 0, 0), sizes)
    return join(
        g, head, reshape(g, row, [1, 3]), apply(g, "SLICE", table, begins, integers(g, -1, -1))
    )


def set_row_by_update(g, table, index, row):
    starts = join(g, reshape(g, index, [1]), integers(g, 0))
    return apply(g, "DYNAMIC_UPDATE_SLICE", table, reshape(g, row, [1, 3]), starts)


def with_old_table_read_later(g, table, index, row):
    updated = set_row_by_update(g, table, index, row)
    return apply(g, "SUB", updated, apply(g, "TANH", table))


def with_two_updates(g, table, index, row):
    first = set_row_by_slices(g, table, index, row)
    return set_row_by_update(g, first, g.constant("int32", 0), apply(g, "NEG", row))


def counted_loop(m, values, turns, body):
    def condition(g, index, *rest):
        return [apply(g, "LESS", index, g.constant("int32", turns), type="bool")]

    def counted(g, index, *rest):
        return [apply(g, "ADD", index, g.constant("int32", 1)), *body(g, index, *rest)]

    values = [m.constant("int32", 0), *values]
    option = options(
        "WhileOptions",
        condSubgraphIndex=function(m, values, condition),
        bodySubgraphIndex=function(m, values, counted),
    )
    return m.op("WHILE", values, [like(m, each) for each in values], option)[1:]


def assert_as_litert(m):
    """Twice, since a loop must leave its inputs as they were."""
    inputs, interpreter = [arrays[0] for arrays in m.feeds.values()], on_twite(m.build())
    peer = on_litert(m.build(), "plain")
    peer.allocate_tensors()
    for index, array in zip(m.feeds, inputs):
        peer.set_tensor(index, array)
    peer.invoke()
    wanted = [peer.get_tensor(index) for index in m.record.outputs]
    assert_close(run(interpreter, *inputs), wanted)
    interpreter.invoke()
    assert_close([interpreter.get_tensor(index) for index in m.record.outputs], wanted)


@pytest.mark.parametrize("turns", [0, 1, 5])
@pytest.mark.parametrize(
    "set_row", [set_row_by_slices, set_row_by_update, with_old_table_read_later, with_two_updates]
)
def test_a_loop_that_fills_a_table(set_row, turns):
    def body(g, index, table, row):
        row = apply(g, "TANH", row)
        return [set_row(g, table, index, row), row]

    m = Model()
    m.output(*counted_loop(m, [m.input("float32", [5, 3]), m.input("float32", [3])], turns, body))
    assert_as_litert(m)


TRADES = {
    "crossed": (
        lambda g, a, b: [apply(g, "NEG", b), apply(g, "ABS", a)],
        lambda a, b: [-b, abs(a)],
    ),
    "passed on": (lambda g, a, b: [apply(g, "ADD", a, b), a], lambda a, b: [a + b, a]),
    "reshaped": (
        lambda g, a, b: [apply(g, "ADD", a, b), reshape(g, a, [4])],
        lambda a, b: [a + b, a],
    ),
    "twice": (lambda g, a, b: [apply(g, "SUB", a, b)] * 2, lambda a, b: [a - b] * 2),
}


@pytest.mark.parametrize("trade", TRADES)
def test_values_that_trade_places(trade):
    body, in_numpy = TRADES[trade]
    m = Model()
    values = [m.input("float32", [4]), m.input("float32", [4])]
    m.output(*counted_loop(m, values, 3, lambda g, index, a, b: body(g, a, b)))
    a, b = (arrays[0] for arrays in m.feeds.values())
    assert_close(run(on_twite(m.build()), a, b), in_numpy(*in_numpy(*in_numpy(a, b))))


def row_model(row, **extra):
    m = Model()
    index = m.input("int32", [], values=row)
    set_row_by_slices(m, m.input("float32", [5, 3]), index, m.input("float32", [3]), **extra)
    return m


def test_slices_and_their_concatenation_become_one_update():
    m = row_model(4)
    assert "SLICE" not in node_names(m)
    text = plan_text(on_twite(m.build()))
    assert "# stage" not in text and "in place if bound  # cpu: update" in text
    assert_as_litert(m)


def test_slices_that_drop_two_rows_stay():
    m = row_model(1, step=2)
    assert node_names(m).count("SLICE") == 2
    assert_as_litert(m)


@pytest.mark.parametrize("row", [5, -2])
def test_a_row_outside_the_table_is_an_error(row):
    m = row_model(row)
    with pytest.raises(RuntimeError, match=f"row {row} is outside"):
        run(on_twite(m.build()), *(arrays[0] for arrays in m.feeds.values()))


def appending(g, index, row, table):
    """Reads the table's shape too, which a plan would take for granted."""
    length = apply(
        g,
        "CAST",
        apply(g, "SHAPE", table, type="int32", option=options("ShapeOptions", outType=2)),
        type="float32",
    )
    following = apply(g, "ADD", row, length)
    return [following, join(g, table, following)]


def with_inexact_step(g, index, row, table):
    return appending(g, index, apply(g, "TANH", row), table)


# The longest tables outgrow what runs without a plan, and the widest rows start beyond it.
@pytest.mark.parametrize("width, turns", [(3, 0), (3, 1), (3, 9), (500, 20), (600, 3)])
@pytest.mark.parametrize("body", [appending, with_inexact_step])
def test_a_loop_that_grows_a_table(body, width, turns):
    m = Model()
    m.output(*counted_loop(m, [m.input("float32", [width]), m.input("float32", [2])], turns, body))
    interpreter = on_twite(m.build())
    for inputs in zip(*m.feeds.values()):  # The second run knows from the start that shapes change.
        row, table = inputs
        for _ in range(turns):
            row = (row if body is appending else np.tanh(row)) + np.float32(len(table))
            table = np.concatenate([table, row])
        assert_close(run(interpreter, *inputs), [row, table], 0 if body is appending else 1e-6)


def test_a_fault_in_a_growing_loop_names_its_operator():
    def body(g, index, table):
        return [
            join(
                g, table, reshape(g, apply(g, "GATHER", table, apply(g, "MUL", index, index)), [1])
            )
        ]

    m = Model()
    m.output(*counted_loop(m, [m.input("float32", [2])], 9, body))
    with pytest.raises(RuntimeError, match=r"GATHER.*index 4"):
        run(on_twite(m.build()), [1, 2])
