"""`get_tensor` of intermediate tensors, and `set_tensor` on weights."""

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert

import twite
from support.builder import Model, Subgraph, in_blocks, options
from support.engines import ROOT, on_twite
from support.graphs import apply, call_once, run, variable
from twite._network import Network

EXAMPLE = (ROOT / "examples/fashion_mnist_int8.tflite").read_bytes()


@pytest.fixture
def networks(monkeypatch):
    """The settings of each network that is made."""
    made, original = [], Network.__init__

    def record(self, file, settings):
        made.append(settings)
        original(self, file, settings)

    monkeypatch.setattr(Network, "__init__", record)
    return made


def negated_twice():
    """Tensor 1 is the intermediate."""
    m = Model()
    m.output(apply(m, "NEG", apply(m, "NEG", m.input("float32", [2]))))
    return m.build()


def running_total(kind):
    """Gives the model, and the tensors of -x, of the sum of all -x so far, and of a factor of the
    sum that is the output."""
    m = Model()
    negated = apply(m, "NEG", m.input("float32", [1, 1, 1]))
    if kind == "tensor":
        one, zero = m.constant("float32", [[1]]), m.constant("float32", [0])
        operands = [negated, one, one, zero, m.tensor("float32", [1, 1], variable=True)]
        table = options("SequenceRNNOptions")
        total = apply(m, "UNIDIRECTIONAL_SEQUENCE_RNN", *operands, option=table)
    else:
        start = Subgraph(m)
        start.op("ASSIGN_VARIABLE", [variable(start), start.constant("float32", [[[0]]])], [])
        call_once(m, start.index)
        handle = variable(m)
        total = apply(m, "ADD", negated, apply(m, "READ_VARIABLE", handle, type="float32"))
        m.op("ASSIGN_VARIABLE", [handle, total], [])
    factor = m.constant("float32", [10])
    m.output(apply(m, "MUL", total, factor))
    return m.build(), negated.index, total.index, factor.index


def add(interpreter, value):
    return run(interpreter, [[[value]]])[0].item()


either_state = pytest.mark.parametrize("kind", ["tensor", "resource"])


@pytest.mark.parametrize("option", [{"keep": [1]}, {"experimental_preserve_all_tensors": True}])
def test_a_kept_tensor_outlasts_its_inputs(option, networks):
    interpreter = on_twite(negated_twice(), **option)
    run(interpreter, [1, -2])
    interpreter.set_tensor(0, np.float32([5, 5]))
    assert interpreter.get_tensor(1).tolist() == [-1, 2]
    assert len(networks) == 1


def test_a_tensor_read_after_every_run_is_planned_for_once(networks):
    interpreter = on_twite(negated_twice())
    for values in ([1, -2], [3, 4], [5, 6, 7], [8]):
        assert run(interpreter, values)[0].tolist() == values
        assert interpreter.get_tensor(1).tolist() == [-value for value in values]
        assert interpreter.tensor(1)().tolist() == [-value for value in values]
    assert len(networks) == 2


def test_every_tensor_of_a_real_model(networks):
    ours = on_twite(EXAMPLE, "ref")
    theirs = litert.Interpreter(
        model_content=EXAMPLE,
        experimental_preserve_all_tensors=True,
        experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF,
    )
    theirs.allocate_tensors()
    (source,) = ours.get_input_details()
    results = [int(index) for op in ours._get_ops_details() for index in op["outputs"]]
    for seed in range(2):
        picture = np.random.default_rng(seed).integers(0, 100, source["shape"])
        for each in (ours, theirs):
            each.set_tensor(source["index"], picture.astype(source["dtype"]))
            each.invoke()
        for index in results:
            np.testing.assert_array_equal(ours.get_tensor(index), theirs.get_tensor(index))
    assert len(results) > len(networks) == 5
    assert not ours._runner.network.settings.keep_all


def write_through_a_view(interpreter):
    interpreter.tensor(0)()[0] = 9


@pytest.mark.parametrize(
    "change",
    [
        lambda interpreter: interpreter.set_tensor(0, np.float32([9, 9])),
        lambda interpreter: interpreter.resize_tensor_input(0, [3]),
        write_through_a_view,
    ],
)
def test_values_that_cannot_be_known_are_an_error(change):
    interpreter = on_twite(negated_twice())
    with pytest.raises(ValueError, match="unless invoke has run"):
        interpreter.get_tensor(1)
    for _ in range(3):
        run(interpreter, [1, 2])
    change(interpreter)
    with pytest.raises(ValueError, match=r"keep=\[1\]"):
        interpreter.get_tensor(1)


def test_inputs_set_after_a_repeat_are_those_of_the_next_run():
    interpreter = on_twite(negated_twice())
    run(interpreter, [1, 2])
    interpreter.get_tensor(1)
    write_through_a_view(interpreter)
    assert interpreter.get_tensor(1).tolist() == [-1, -2]
    interpreter.invoke()
    assert interpreter.get_tensor(2).tolist() == [9, 2]


@either_state
def test_state_advances_once_for_each_run(kind):
    content, _, total, _ = running_total(kind)
    interpreter = on_twite(content)
    for expected in (-1, -2, -3, -4):
        assert add(interpreter, 1) == 10 * expected
        assert interpreter.get_tensor(total).item() == expected


@either_state
def test_later_runs_give_only_what_state_does_not_reach(kind):
    content, negated, total, _ = running_total(kind)
    interpreter = on_twite(content)
    add(interpreter, 1)
    for value, expected in ((2, -30), (3, -60), (4, -100)):
        assert add(interpreter, value) == expected
        assert interpreter.get_tensor(negated).item() == -value
        with pytest.raises(ValueError, match="depends on state"):
            interpreter.get_tensor(total)
    interpreter.reset_all_variables()
    assert add(interpreter, 5) == -50
    assert interpreter.get_tensor(total).item() == -5
    interpreter.reset_all_variables()
    assert add(interpreter, 6) == -60


def test_a_repeat_starts_from_the_variables_that_were_set():
    content, _, total, _ = running_total("tensor")
    interpreter = on_twite(content)
    interpreter.set_tensor(total - 1, np.float32([[100]]))
    assert add(interpreter, 1) == 990
    assert interpreter.get_tensor(total).item() == 99
    assert add(interpreter, 1) == 980


def test_random_values_are_not_drawn_again():
    m = Model()
    drawn = apply(m, "RANDOM_UNIFORM", m.constant("int32", [4]), type="float32")
    m.output(apply(m, "NEG", drawn))
    interpreter = on_twite(m.build())
    interpreter.invoke()
    with pytest.raises(ValueError, match="depends on state"):
        interpreter.get_tensor(drawn.index)


def test_an_intermediate_of_a_signature():
    m = Model()
    m.output(apply(m, "NEG", m.input("float32", [1])))
    other = Subgraph(m)
    x = other.input("float32", [2])
    other.output(y := apply(other, "ABS", apply(other, "NEG", x)))
    m.signature("other", other, {"x": x}, {"y": y})
    interpreter = on_twite(m.build())
    interpreter.get_signature_runner()(x=np.float32([1, -2, 3]))
    assert interpreter.get_tensor(1, other.index).tolist() == [-1, 2, -3]


def dense(m, weights):
    operands = m.input("float32", [1, weights.shape[1]]), weights
    m.output(apply(m, "FULLY_CONNECTED", *operands, option=options("FullyConnectedOptions")))


@pytest.mark.parametrize("backend", ["ref", "cpu"])
@pytest.mark.parametrize("type", ["float32", "float16"])
def test_a_new_weight_takes_effect_and_leaves_the_file_alone(type, backend, tmp_path):
    m = Model()
    stored = weights = m.constant(type, np.ones((3, 4)))
    if type == "float16":
        weights = m.op("DEQUANTIZE", [stored], m.tensor("float32", [3, 4]))
    dense(m, weights)
    (path := tmp_path / "model").write_bytes(m.build())
    interpreter, x = twite.Interpreter(path, backends=backend), np.float32([[1, 2, 3, 4]] * 2)
    assert run(interpreter, x)[0].tolist() == [[10] * 3] * 2
    for start in (0, 5):
        values = np.arange(start, start + 12, dtype=type).reshape(3, 4)
        interpreter.set_tensor(stored.index, values)
        expected = x @ values.T
        np.testing.assert_array_equal(interpreter.get_tensor(stored.index), values)
        values[:] = 0
        interpreter.invoke()
        output = interpreter.get_output_details()[0]["index"]
        np.testing.assert_array_equal(interpreter.get_tensor(output), expected)
    assert path.read_bytes() == m.build()
    with pytest.raises(ValueError, match="Dimension mismatch"):
        interpreter.set_tensor(stored.index, np.zeros(12, type))


def test_a_weight_that_shares_its_bytes_changes_alone():
    m = Model()
    first, second = m.constant("float32", [1, 2]), m.constant("float32", [0, 0])
    second.record.buffer = first.record.buffer
    product = apply(m, "MUL", m.input("float32", [2]), first)
    m.output(apply(m, "ADD", product, second))
    interpreter = on_twite(m.build())
    interpreter.set_tensor(first.index, np.float32([10, 20]))
    assert run(interpreter, [1, 1])[0].tolist() == [11, 22]
    assert interpreter.get_tensor(product.index).tolist() == [10, 20]


def test_packed_weights_and_their_scales_can_be_set():
    m = Model()
    weights, scales = m.constant("int4", np.ones((2, 32))), m.constant("float16", [[1], [1]])
    in_blocks(weights, 32, scales)
    dense(m, weights)
    interpreter = on_twite(m.build())
    interpreter.set_tensor(weights.index, np.int8([[2] * 32, [-3] * 32]))
    interpreter.set_tensor(scales.index, np.float16([[0.5], [2]]))
    np.testing.assert_allclose(run(interpreter, np.ones((1, 32)))[0], [[32, -192]], rtol=0.01)


def test_a_new_shape_constant_shows_after_allocation():
    m = Model()
    shape = m.constant("int32", [2, 3])
    m.output(apply(m, "RESHAPE", m.input("float32", [6]), shape))
    interpreter = on_twite(m.build())
    interpreter.set_tensor(shape.index, np.int32([4, 4]))
    with pytest.raises(RuntimeError):
        interpreter.allocate_tensors()
    interpreter.set_tensor(shape.index, np.int32([3, 2]))
    interpreter.allocate_tensors()
    assert interpreter.get_output_details()[0]["shape"].tolist() == [3, 2]


@either_state
def test_a_new_weight_loses_no_state(kind):
    content, _, _, factor = running_total(kind)
    interpreter = on_twite(content)
    add(interpreter, 1)
    if kind == "resource":
        with pytest.raises(ValueError, match="reset_all_variables"):
            interpreter.set_tensor(factor, np.float32([100]))
        assert add(interpreter, 1) == -20
        interpreter.reset_all_variables()
    interpreter.set_tensor(factor, np.float32([100]))
    assert add(interpreter, 1) == (-100 if kind == "resource" else -200)
