"""twite.compiled_model, against LiteRT's own module where that has an answer."""

import importlib
import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.builder import Model, Subgraph
from support.graphs import apply
from twite import _binding
from twite import compiled_model as twite
from twite.compiled_model import CompiledModel, TensorBuffer

f32 = np.float32
shared = TensorBuffer.create_from_host_memory


@pytest.fixture
def litert():
    if np.__version__.startswith("1."):
        pytest.skip("LiteRT's module needs NumPy 2")
    return importlib.import_module("ai_edge_litert.compiled_model")


def varied(has_signatures=True):
    """Its signatures, and their inputs and outputs, are in no order of name or index."""
    m = Model()
    z, a = (m.input("float32", [1, 3], name=name, signature=[-1, 3]) for name in ("zz", "aa"))
    q = m.input("qint8", [2], name="q")
    first, second = (m.tensor("float32", [1, 3], name=name, signature=[-1, 3]) for name in "op")
    m.op("SUB", [z, a], first)
    m.output(m.op("NEG", [z], second), first)
    if has_signatures:
        m.signature("main", m, {"y": a, "z": z, "b": q}, {"r": first, "s": second})
        g = Subgraph(m)
        x = g.input("int32", [2])
        g.output(y := g.op("NEG", [x], g.tensor("int32", [2])))
        m.signature("another", g, {"x": x}, {"y": y})
    return m.build()


def outcome(function, *arguments):
    try:
        result = function(*arguments)
    except (RuntimeError, ValueError) as error:
        return RuntimeError if isinstance(error, RuntimeError) else ValueError
    return (result.dtype, result.tolist()) if isinstance(result, np.ndarray) else result


def session(api, content):
    """Yields what a program sees, step by step."""
    model = api.CompiledModel.from_buffer(content)
    yield model.get_num_signatures(), str(model.get_signature_list())
    key = model.get_signature_by_index(0)["key"]
    for index in range(model.get_num_signatures()):
        yield str(model.get_signature_by_index(index))
    for each in (key, "", "absent"):
        yield model.get_signature_index(each)
        yield str(outcome(model.get_input_tensor_details, each))
        yield str(outcome(model.get_output_tensor_details, each))
    yield outcome(model.create_input_buffer_by_name, key, "absent")
    yield outcome(model.resize_input_tensor, 0, [2, 4])
    yield outcome(model.resize_input_tensor_by_name, key, "absent", [1])
    names, rounds = model.get_signature_list()[key], []
    for rows in (1, 4, 2):
        model.resize_input_tensor(0, [rows, 3])
        model.resize_input_tensor_by_name(key, names["inputs"][1], [rows, 3])
        yield model.get_output_tensor_details(key), model.get_input_buffer_requirements(0)
        inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
        yield model.get_output_buffer_requirements(1)
        yield [each.get_tensor_details() for each in inputs + outputs]
        inputs[0].write(np.arange(3 * rows, dtype=f32).reshape(3, rows).T)
        inputs[1].write(np.full(3 * rows, 0.5, f32))
        model.run_by_index(0, inputs, outputs)
        yield [outcome(each.read, 3 * rows, f32) for each in outputs]
        rounds.append((inputs, outputs))
    inputs, outputs = rounds[0]  # Their shapes come back with them.
    for value in (f32([7, 8]), f32([1, 2, 3, 4]), np.int32([1]), np.float64([1]), [1.0]):
        yield outcome(inputs[0].write, value), outcome(inputs[0].read, 3, f32)
    for request in ((4, f32), (12, np.uint8), (0, f32), (1, np.float64)):
        yield outcome(inputs[0].read, *request)
    inputs[0].write(f32([9, 8, 7]))
    maps = [dict(zip(names[side], b)) for side, b in (("inputs", inputs), ("outputs", outputs))]
    model.run_by_name(key, {**maps[0], "extra": inputs[0]}, maps[1])
    yield [outcome(each.read, 3, f32) for each in outputs]
    yield outcome(model.run_by_name, key, maps[0], {})
    yield outcome(model.run_by_index, 0, inputs[:1], outputs)
    yield outcome(model.run_by_index, 0, inputs, outputs[:1])
    inputs[0].destroy()
    yield outcome(model.run_by_name, key, *maps)
    yield api.TensorBuffer.create_from_host_memory(np.ones((2, 3), f32)).get_tensor_details()
    yield outcome(api.TensorBuffer.create_from_host_memory, np.ones((2, 3), f32).T)
    yield outcome(api.CompiledModel.from_buffer, b"not a model")
    yield outcome(api.CompiledModel.from_buffer, content, api.HardwareAccelerator.NPU)
    yield outcome(api.CompiledModel.from_buffer, content, 1, None, api.Options())


@pytest.mark.parametrize("has_signatures", [True, False])
def test_a_program_sees_what_it_does_on_litert(litert, has_signatures):
    content = varied(has_signatures)
    assert list(session(twite, content)) == list(session(litert, content))


@pytest.mark.parametrize(
    "name", [n for n in twite.__all__ if not n.startswith(("Qualcomm", "Intel"))]
)
def test_the_names_and_parameters_are_litert_s(litert, name):
    theirs, ours = getattr(litert, name), getattr(twite, name)
    module = theirs.__module__.replace("ai_edge_litert", "twite")
    assert getattr(importlib.import_module(module), name) is ours
    if hasattr(theirs, "__members__"):
        assert theirs.__members__ == ours.__members__
        return
    if name.endswith("Options"):
        assert list(inspect.signature(theirs).parameters) == list(
            inspect.signature(ours).parameters
        )
    for member, function in inspect.getmembers(theirs, inspect.isroutine):
        if not member.startswith("_") and (name, member) != ("Environment", "create"):
            wanted = list(inspect.signature(function).parameters)
            assert (
                list(inspect.signature(getattr(ours, member)).parameters)[: len(wanted)] == wanted
            )


def counters(count):
    """Two signatures, which add 1 or 10 to each of their inputs."""
    m = Model()
    for key, g, step in (("one", m, 1), ("ten", Subgraph(m), 10)):
        inputs = {f"kv_{i}": g.input("float32", [4]) for i in range(count)}
        outputs = {n: apply(g, "ADD", x, g.constant("float32", step)) for n, x in inputs.items()}
        g.output(*outputs.values())
        m.signature(key, g, inputs, outputs)
    return CompiledModel.from_buffer(m.build())


def test_buffers_are_the_callers_memory_and_are_bound_once(monkeypatch):
    model, arrays = counters(30), np.zeros((30, 4), f32)
    caches = {f"kv_{i}": shared(row) for i, row in enumerate(arrays)}
    for key in ("one", "ten"):
        model.run_by_name(key, caches, caches)
    assert (arrays == 11).all()

    binds, bind = [], _binding.bind
    monkeypatch.setattr(_binding, "bind", lambda *given: binds.append(1) or bind(*given))
    arrays += 100
    for key in ("one", "ten", "one"):
        model.run_by_name(key, dict(caches), caches)
    assert (arrays == 123).all() and not binds
    caches["kv_0"] = shared(other := np.zeros(4, f32))
    model.run_by_name("one", caches, caches)
    assert (other == 1).all() and (arrays[0] == 123).all() and len(binds) == 2


def test_two_sets_of_buffers_can_swap_roles():
    model = counters(3)
    old, new = model.create_input_buffers(0), model.create_output_buffers(0)
    for index in (0, 1, 1, 0, 0):
        model.run_by_index(index, old, new)
        old, new = new, old
    assert [b.read(4, f32).tolist() for b in old + new] == [[23] * 4] * 3 + [[22] * 4] * 3


def test_outputs_that_no_operator_computes_are_filled_too():
    m = Model()
    x, fixed = m.input("float32", [2]), m.constant("float32", [5, 6])
    negated = apply(m, "NEG", x)
    m.output(x, fixed, negated, negated, apply(m, "NEG", fixed))
    model, given, results = CompiledModel.from_buffer(m.build()), f32([1, 2]), np.zeros((5, 2), f32)
    outputs = [shared(row) for row in results]
    model.run_by_index(0, [shared(given)], outputs)
    assert results.tolist() == [[1, 2], [5, 6], [-1, -2], [-1, -2], [-5, -6]]
    model.run_by_index(0, [outputs[2]], outputs)
    assert results.tolist() == [[-1, -2], [5, 6], [1, 2], [1, 2], [-5, -6]]


def test_unsafe_buffers_are_refused_and_the_model_goes_on():
    model, memory = counters(2), np.zeros(16, f32)
    a, b, c, d = (shared(memory[i : i + 4]) for i in range(0, 16, 4))
    astride, frozen = shared(memory[2:6]), shared(np.frombuffer(bytes(16), f32))
    for inputs, outputs, reason in [
        ([a, b], [c, c], "overlaps"),
        ([a, d], [astride, c], "overlaps"),
        ([astride, d], [a, c], "overlaps"),
        ([a, b], [c, frozen], "read-only"),
        ([a, shared(f32([1]))], [c, d], "'kv_1' is float32 .4., in 16 bytes, but its buffer has 4"),
        ([a, b], [c, shared(f32([1]))], "its buffer has 4"),
    ]:
        with pytest.raises(RuntimeError, match=reason):
            model.run_by_index(0, inputs, outputs)
    assert model.create_output_buffers(0)[1].get_tensor_details()["shape"] == [4]
    with pytest.raises(RuntimeError, match="no buffer for 'kv_1'"):
        model.run_by_name("one", {"kv_0": a}, {"kv_0": c, "kv_1": d})
    model.run_by_index(0, [frozen, frozen], [c, d])
    assert memory.tolist() == [0] * 8 + [1] * 8


def test_buffers_outlive_the_model_and_a_copy_has_its_own_memory():
    with counters(1) as model:
        inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
        model.run_by_index(0, inputs, outputs)
        copy = pickle.loads(pickle.dumps(outputs[0]))
        model.run_by_index(0, [copy], [copy])
    assert [each.read(1, f32)[0] for each in (outputs[0], copy)] == [1, 2]
    with pytest.raises(RuntimeError, match="closed"):
        model.run_by_index(0, inputs, outputs)


def test_threads_take_turns():
    model = counters(2)

    def count(index):
        buffers = model.create_input_buffers(index)
        for _ in range(200):
            model.run_by_index(index, buffers, buffers)
        return buffers[1].read(1, f32)[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, [0, 1, 0, 1])) == [200, 2000, 200, 2000]


@pytest.mark.parametrize(
    ("cpu", "setting", "value"),
    [
        ({"num_threads": 2}, "threads", 2),
        ({"kernel_mode": twite.CpuKernelMode.REFERENCE}, "backends", "ref"),
        ({"kernel_mode": twite.CpuKernelMode.BUILTIN}, "builtin_rounding", True),
        ({"xnnpack_flags": 4}, "allow_fp16", True),
        ({"xnnpack_flags": -1}, "allow_fp16", False),
    ],
)
def test_options_reach_the_engine(cpu, setting, value):
    model = CompiledModel.from_buffer(
        varied(), options=twite.Options(cpu_options=twite.CpuOptions(**cpu))
    )
    assert getattr(model._at(0).runner.network.settings, setting) == value


def test_an_operator_on_ref_is_not_accelerated():
    for name, type, expected in (("RELU", "float32", True), ("REAL", "complex64", False)):
        m = Model()
        apply(m, name, m.input(type, [2]), type="float32")
        assert CompiledModel.from_buffer(m.build()).is_fully_accelerated() is expected
