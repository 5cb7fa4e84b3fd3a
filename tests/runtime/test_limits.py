"""Models that ask for too much memory or time. docs/limits.md has the promises."""

import struct
import threading
import time
from concurrent.futures import Future

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import twite
from support.builder import Model, options
from support.cases import assert_close
from support.engines import node_names, on_litert, on_twite, results
from support.excesses import EXCESSES, fill
from support.graphs import apply, call_once, function, join, like, on_both_backends, run, variable
from support.large_graphs import LARGE_GRAPHS
from support.long_work import LONG_WORK, given, loop

MIB = 2**20
PATIENCE = 30  # seconds, only so that a failure is not a hang


def invoked(content, backend, **extra):
    interpreter = on_twite(content, backend, **extra)
    interpreter.allocate_tensors()
    interpreter.invoke()
    return interpreter


@on_both_backends
@pytest.mark.parametrize("name", EXCESSES)
def test_excess_is_refused(name, backend):
    build, refusal = EXCESSES[name]
    with pytest.raises((MemoryError, RuntimeError, ValueError), match=refusal):
        invoked(build(), backend, memory_budget=10**9)


def test_too_many_tensors_are_refused():
    m = Model()
    apply(m, "NEG", m.input("float32", [1]))
    content = bytearray(m.build() + bytes(5 * MIB))
    table = schema.Model.GetRootAs(content).Subgraphs(0)._tab
    struct.pack_into("<i", content, table.Vector(table.Offset(4)) - 4, MIB + 1)  # the list's length
    with pytest.raises(ValueError, match="more than 1048576 tensors"):
        on_twite(bytes(content))


def in_background(work):
    outcome = Future()

    def report():
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=report, daemon=True).start()
    return outcome


def prepare_and_run(interpreter):
    interpreter.allocate_tensors()
    interpreter.invoke()


@pytest.mark.parametrize(("backend", "threads"), [("ref", 1), ("cpu", 1), ("cpu", 2)])
@pytest.mark.parametrize("name", LONG_WORK)
def test_long_work_stops_at_its_deadline(name, backend, threads):
    if (name, backend) == ("attention", "ref"):
        pytest.skip("unfused, its scores fit no machine")
    interpreter = on_twite(LONG_WORK[name](), backend, threads)
    interpreter.set_deadline(0.05)
    outcome = in_background(lambda: prepare_and_run(interpreter))
    assert isinstance(outcome.exception(PATIENCE), twite.DeadlineError)


@on_both_backends
@pytest.mark.parametrize("name", ["endless_loop", "convolution", "convolution_while_planning"])
def test_long_work_is_cancelled_from_another_thread(name, backend):
    interpreter = on_twite(LONG_WORK[name](), backend, 2)
    interpreter.set_deadline(PATIENCE)
    outcome = in_background(lambda: prepare_and_run(interpreter))
    while not outcome.done():
        interpreter.cancel()  # which does nothing until the work has begun
        time.sleep(0.02)
    assert isinstance(outcome.exception(), twite.CancelledError)


@on_both_backends
def test_runner_works_after_an_interruption(backend):
    m = Model()
    option = options("Pool2DOptions", filterHeight=1, filterWidth=MIB, strideH=1, strideW=1)
    apply(m, "MAX_POOL_2D", given(m, 1, 1, 4 * MIB, 1), option=option)
    interpreter = on_twite(m.build(), backend)
    interpreter.set_deadline(0.01)
    with pytest.raises(twite.DeadlineError, match="deadline of 0.01 seconds"):
        prepare_and_run(interpreter)
    interpreter.set_deadline(None)
    interpreter.cancel()
    assert run(interpreter, [[[[1], [3], [2]]]])[0].ravel().tolist() == [3, 3, 3]


def test_costly_constant_is_left_to_the_plan():
    m = Model()
    axes = m.constant("int32", [0])
    costly = apply(m, "REDUCE_MAX", fill(m, 5 * MIB), axes, option=options("ReducerOptions"))
    m.output(apply(m, "ADD", fill(m, 1), fill(m, 1)), costly)
    assert node_names(m) == ["FILL", "REDUCE_MAX"]
    assert [each.tolist() for each in run(on_twite(m.build()))] == [[2], 1]


@on_both_backends
def test_tensor_that_grows_for_ever_meets_the_budget(backend):
    m = Model()
    loop(m, [m.input("float32", [1])], lambda g, x: [join(g, x, x)])
    with pytest.raises(MemoryError, match="the memory budget is 10000000"):
        invoked(m.build(), backend, memory_budget=10**7)


@on_both_backends
def test_variables_without_number_meet_the_budget(backend):
    def assign_next(g, handle):
        g.op("ASSIGN_VARIABLE", [handle, handle], [])
        return [apply(g, "ADD", handle, g.constant("int32", [1]))]

    m = Model()
    loop(m, [given(m, 1, type="int32")], assign_next)
    with pytest.raises(MemoryError, match="the memory budget is 10000000"):
        invoked(m.build(), backend, memory_budget=10**7)


@on_both_backends
def test_deepest_calls_fit_a_small_stack(backend):
    m = Model()
    x = m.input("float32", [1])
    callee = function(m, [x], lambda g, x: [apply(g, "NEG", x)])

    def branch(g, x):
        option = options("IfOptions", thenSubgraphIndex=callee, elseSubgraphIndex=callee)
        return [g.op("IF", [g.constant("bool", True), x], like(g, x), option)]

    for _ in range(31):
        callee = function(m, [x], branch)
    m.output(*branch(m, x))
    content, usual = m.build(), threading.stack_size(128 * 1024)
    outcome = in_background(lambda: run(on_twite(content, backend), [2]))
    threading.stack_size(usual)
    assert outcome.result(PATIENCE)[0].tolist() == [-2]


def test_many_variables_stay_apart():
    m, count = Model(), 300
    x = m.input("int32", [1])

    def assign_all(g):
        for i in range(count):
            g.op("ASSIGN_VARIABLE", [variable(g, f"v{i}"), g.constant("int32", [i])], [])
        return []

    call_once(m, function(m, [], assign_all))
    join(m, *(m.op("READ_VARIABLE", [variable(m, f"v{i}")], like(m, x)) for i in range(count)))
    assert run(on_twite(m.build()))[0].tolist() == list(range(count))


@pytest.mark.parametrize("name", LARGE_GRAPHS)
def test_large_graph_gives_the_answer_of_litert(name):
    m = LARGE_GRAPHS[name](2000 if name == "many_live_tensors" else 300)
    content = m.build()
    wanted = results(on_litert(content), m.feeds)
    for backend in ("ref", "cpu"):
        assert_close(results(on_twite(content, backend), m.feeds), wanted, 1e-3)


MIB = 2**20


def largest(graph, x):
    return apply(
        graph, "REDUCE_MAX", x, graph.constant("int32", [0]), option=options("ReducerOptions")
    )


def largest_of_ones(m):
    """Takes the count as an input."""
    count, one = m.input("int32", [1]), m.constant("float32", 1)
    return largest(m, apply(m, "FILL", count, one, type="float32"))


def test_a_growing_input_is_not_charged_twice():
    m = Model()
    largest(m, given(m, 1))
    interpreter = on_twite(m.build(), memory_budget=10 * MIB)
    for megabytes in (6, 7):
        interpreter.resize_tensor_input(0, [megabytes * MIB // 4])
        assert run(interpreter, np.full(megabytes * MIB // 4, 2)) == [2]


def test_one_stage_gets_the_memory_that_another_no_longer_needs():
    m = Model()
    m.output(largest_of_ones(m), largest_of_ones(m))
    interpreter, many = on_twite(m.build(), memory_budget=10 * MIB), 6 * MIB // 4
    for counts in ([1, many], [many, 1], [1, many]):
        assert run(interpreter, *([count] for count in counts)) == [1, 1]


def test_a_loop_that_met_the_budget_gives_its_memory_back():
    m = Model()
    values = [m.input("int32", []), m.constant("float32", [1])]
    condition = function(
        m, values, lambda g, n, x: [apply(g, "GREATER", n, g.constant("int32", 0), type="bool")]
    )
    body = function(
        m, values, lambda g, n, x: [apply(g, "SUB", n, g.constant("int32", 1)), join(g, x, x)]
    )
    table = options("WhileOptions", condSubgraphIndex=condition, bodySubgraphIndex=body)
    _, doubled = m.op("WHILE", values, [like(m, value) for value in values], table)
    m.output(largest(m, doubled), largest_of_ones(m))
    interpreter = on_twite(m.build(), memory_budget=10 * MIB)
    with pytest.raises(MemoryError):
        run(interpreter, 40, [1])
    assert run(interpreter, 3, [9 * MIB // 4]) == [1, 1]


def test_an_argument_of_a_call_takes_no_memory():
    m = Model()
    flag, weights = m.input("bool", []), m.constant("float32", np.arange(MIB))
    branch = function(m, [weights], lambda g, w: [largest(g, w)])
    table = options("IfOptions", thenSubgraphIndex=branch, elseSubgraphIndex=branch)
    m.op("IF", [flag, weights], m.tensor("float32"), table)
    assert run(on_twite(m.build(), memory_budget=2 * MIB), True) == [MIB - 1]
