"""Backend assignment, resizes, stages and kept tensors."""

import numpy as np
import pytest

from support.builder import Model, options
from support.engines import kernels, on_twite
from support.graphs import (
    apply,
    call_once,
    function,
    join,
    on_both_backends,
    reshape,
    run,
    step_names,
    variable,
)
from twite._runner import Runner


def distinct(graph, x):
    outputs = [graph.tensor(x.type), graph.tensor("int32")]
    return graph.op("UNIQUE", [x], outputs, options("UniqueOptions"))[0]


def test_fallback_is_per_node_and_can_be_forbidden():
    m = Model()
    distinct(m, reshape(m, m.input("int32", [2, 2]), [-1]))
    interpreter = on_twite(m.build())
    assert run(interpreter, [[1, 2], [2, 1]])[0].tolist() == [1, 2]
    assert kernels(interpreter) == ["reference"]  # the reshape is free
    with pytest.raises(RuntimeError, match=r"1 of .*\n.*1 \(UNIQUE\): fallback is off"):
        on_twite(m.build(), fallback=False).allocate_tensors()
    on_twite(m.build(), "cpu,ref", fallback=False).allocate_tensors()


def test_calls_and_variables_need_no_fallback():
    m = Model()
    call_once(m, function(m, [], lambda g: []))
    m.op("ASSIGN_VARIABLE", [variable(m), m.input("int32", [1])], [])
    apply(m, "READ_VARIABLE", variable(m), type="int32")
    assert run(on_twite(m.build(), fallback=False), [4])[0].tolist() == [4]


@pytest.mark.parametrize(
    "arguments, message",
    [({"backends": "cpu,gpu"}, "unknown backend 'gpu'; choose from cpu"), ({"isa": "mmx"}, "mmx")],
)
def test_unknown_choice_is_named(arguments, message):
    m = Model()
    m.output(m.input("float32", [1]))
    with pytest.raises(RuntimeError, match=message):
        on_twite(m.build(), **arguments).allocate_tensors()


@on_both_backends
def test_shape_arithmetic_is_settled_by_the_plan(backend):
    m = Model()
    x = m.input("float32", [2, 3])
    shape = apply(m, "SHAPE", x, type="int32", option=options("ShapeOptions", outType=2))
    apply(m, "NEG", apply(m, "RESHAPE", x, apply(m, "REVERSE_V2", shape, m.constant("int32", [0]))))
    interpreter = on_twite(m.build(), backend)
    for rows, columns in [(2, 3), (70, 9), (0, 4), (1, 1)]:
        interpreter.resize_tensor_input(x.index, [rows, columns])
        assert set(step_names(interpreter)) <= {"RESHAPE", "NEG"}
        assert interpreter.get_output_details()[0]["shape"].tolist() == [columns, rows]
        values = m.values("float32", [rows, columns])
        np.testing.assert_array_equal(run(interpreter, values)[0], -values.reshape(columns, rows))


@on_both_backends
def test_placeholder_shape_is_planned_after_its_resize(backend):
    m = Model()
    reshape(m, m.input("float32", [1], signature=[-1]), [2, -1])
    interpreter = on_twite(m.build(), backend)
    with pytest.raises(RuntimeError, match="cannot be reshaped"):
        interpreter.allocate_tensors()
    assert run(interpreter, [1, 2, 3, 4])[0].tolist() == [[1, 2], [3, 4]]


@on_both_backends
def test_stages_follow_data_dependent_shapes(backend):
    m = Model()
    x = m.input("float32", [6])
    early = apply(m, "NEG", x)
    first = reshape(m, distinct(m, x), [-1])
    second = distinct(m, apply(m, "ABS", first))
    m.output(first, join(m, second, early, first))
    interpreter = on_twite(m.build(), backend)
    interpreter.allocate_tensors()
    for size in [6, 6, 6, 50000, 6, 6, 0, 3]:
        values = m.rng.integers(-size // 2, size // 2 + 1, size).astype(np.float32)
        once = list(dict.fromkeys(values))
        twice = list(dict.fromkeys(np.abs(once)))
        got = run(interpreter, values)
        assert [each.tolist() for each in got] == [once, [*twice, *-values, *once]]


@on_both_backends
def test_run_recovers_from_a_bad_shape_that_came_as_data(backend):
    m = Model()
    x, shape = m.input("float32", [6]), m.input("int32", [2])
    apply(m, "NEG", apply(m, "RESHAPE", apply(m, "NEG", x), shape))
    interpreter, values = on_twite(m.build(), backend), np.arange(6)
    for good in ([2, 3], [6, 1], [2, 3]):
        np.testing.assert_array_equal(run(interpreter, values, good)[0], values.reshape(good))
        with pytest.raises(RuntimeError, match=r"operator 1 \(RESHAPE\)"):
            run(interpreter, values, [4, 4])


@on_both_backends
def test_inputs_survive_and_only_kept_tensors_can_be_read(backend):
    m = Model()
    x = m.input("float32", [3])
    middle = apply(m, "NEG", x)
    apply(m, "SQUARE", apply(m, "ABS", middle))
    plain = on_twite(m.build(), backend)
    keeping = on_twite(m.build(), backend, experimental_preserve_all_tensors=True)
    for interpreter in (plain, keeping):
        assert run(interpreter, [1, 2, 3])[0].tolist() == [1, 4, 9]
        assert interpreter.get_tensor(x.index).tolist() == [1, 2, 3]
    assert keeping.get_tensor(middle.index).tolist() == [-1, -2, -3]
    with pytest.raises(ValueError, match="was not kept"):
        Runner._read(plain._runner, 0, middle.index)  # get_tensor would run the model again
    with pytest.raises(ValueError, match="is not an input"):
        keeping.set_tensor(middle.index, np.zeros(3, np.float32))
    with pytest.raises(ValueError, match="is not an input"):
        keeping.resize_tensor_input(middle.index, [4])


@on_both_backends
def test_variable_tensors_persist_until_a_reset(backend):
    m = Model()
    state = m.tensor("qint8", [2], variable=True)
    reshape(m, state, [2])
    interpreter = on_twite(m.build(), backend)
    interpreter.set_tensor(state.index, np.int8([1, 2]))
    assert run(interpreter)[0].tolist() == [1, 2]
    interpreter.reset_all_variables()
    assert run(interpreter)[0].tolist() == [state.quant.zero_point] * 2


def test_a_reset_spares_a_constant_that_a_string_result_repeats():
    m = Model()
    apply(m, "RESHAPE", m.constant("string", [b"cat", b"dog"]), m.input("int32", [1]))
    interpreter = on_twite(m.build())
    for _ in range(2):
        assert run(interpreter, [2])[0].tolist() == [b"cat", b"dog"]
        interpreter.reset_all_variables()
