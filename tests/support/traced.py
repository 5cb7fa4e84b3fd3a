"""Builds a model and works out its results in NumPy at the same time, for the tests of plans."""

import copy
import re

import numpy as np

from .builder import Model, options
from .cases import assert_close
from .engines import ISAS, on_twite, plan_text
from .graphs import run

UNARY = {
    "ABS": np.abs,
    "NEG": np.negative,
    "TANH": np.tanh,
    "RELU": lambda x: np.maximum(x, 0),
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "LOGICAL_NOT": np.logical_not,
    "RSQRT": lambda x: 1 / np.sqrt(x),
}
BINARY = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "MAXIMUM": np.maximum,
    "GREATER": np.greater,
    "LOGICAL_AND": np.logical_and,
}


class Traced(Model):
    """Every tensor has a `value`, which is what it holds for the inputs' values."""

    def given(self, value, type="float32"):
        """An input, from its values or its shape."""
        value = self.values(type, value) if isinstance(value, list | tuple) else value
        return self.noted(self.input(value.dtype.name, value.shape, values=value), value)

    def known(self, value, type="float32"):
        return self.noted(self.constant(type, value), np.asarray(value, type))

    def noted(self, tensor, value):
        tensor.value = value
        return tensor

    def node(self, name, inputs, value, option=None):
        value = np.asarray(value)
        result = self.op(name, inputs, self.tensor(value.dtype.name, value.shape), option)
        return self.noted(result, value)

    def unary(self, name, x):
        with np.errstate(over="ignore"):
            return self.node(name, [x], UNARY[name](x.value))

    def binary(self, name, a, b):
        a, b = (x if hasattr(x, "value") else self.known(x) for x in (a, b))
        option = options(name.title() + "Options") if name in ("ADD", "SUB", "MUL") else None
        return self.node(name, [a, b], BINARY[name](a.value, b.value), option)

    def select(self, condition, a, b):
        a, b = (x if hasattr(x, "value") else self.known(x) for x in (a, b))
        return self.node(
            "SELECT_V2", [condition, a, b], np.where(condition.value, a.value, b.value)
        )

    def moved(self, name, x, argument, value):
        return self.node(name, [x, self.known(argument, "int32")], value)

    def reshape(self, x, shape):
        value = x.value.reshape(shape)
        return self.moved("RESHAPE", x, value.shape, value)

    def transpose(self, x, order):
        return self.moved("TRANSPOSE", x, order, x.value.transpose(order))

    def broadcast(self, x, shape):
        return self.moved("BROADCAST_TO", x, shape, np.broadcast_to(x.value, shape))

    def reverse(self, x, axis):
        return self.moved("REVERSE_V2", x, [axis], np.flip(x.value, axis))

    def pad(self, x, widths):
        return self.moved("PAD", x, widths, np.pad(x.value, widths))

    def slice(self, x, axis, start, end):
        begins, sizes = [0] * len(x.shape), list(x.shape)
        begins[axis], sizes[axis] = start, end - start
        value = np.take(x.value, range(start, end), axis)
        return self.node("SLICE", [x, *(self.known(v, "int32") for v in (begins, sizes))], value)

    def concatenate(self, parts, axis):
        value = np.concatenate([part.value for part in parts], axis)
        return self.node("CONCATENATION", parts, value, options("ConcatenationOptions", axis=axis))

    def update(self, x, part, starts):
        value = x.value.copy()
        value[tuple(slice(s, s + n) for s, n in zip(starts, part.shape))] = part.value
        return self.node("DYNAMIC_UPDATE_SLICE", [x, part, self.given(np.int32(starts))], value)

    def matmul(self, a, b, adjoint=False):
        value = a.value @ (b.value.swapaxes(-1, -2) if adjoint else b.value)
        return self.node("BATCH_MATMUL", [a, b], value, options("BatchMatMulOptions", adjY=adjoint))

    def softmax(self, x):
        with np.errstate(invalid="ignore"):
            weights = np.exp(x.value - x.value.max(-1, keepdims=True))
        value = weights / weights.sum(-1, keepdims=True)
        return self.node("SOFTMAX", [x], value, options("SoftmaxOptions", beta=1))

    def mean(self, x, axes):
        value = x.value.mean(tuple(axes), keepdims=True)
        option = options("ReducerOptions", keepDims=True)
        return self.node("MEAN", [x, self.known(axes, "int32")], value, option)

    def dense(self, x, columns):
        weights = self.known(self.values("float32", [columns, x.shape[-1]]) / x.shape[-1] ** 0.5)
        option = options("FullyConnectedOptions", keepNumDims=True)
        return self.node("FULLY_CONNECTED", [x, weights, None], x.value @ weights.value.T, option)

    def conv(self, x, channels, size=1):
        """With no padding."""
        weights = self.known(self.values("float32", [channels, size, size, x.shape[3]]) / size / 4)
        windows = np.lib.stride_tricks.sliding_window_view(x.value, (size, size), (1, 2))
        value = np.einsum("bhwcyx,oyxc->bhwo", windows, weights.value)
        option = options("Conv2DOptions", strideW=1, strideH=1, padding=1)
        return self.node("CONV_2D", [x, weights, self.known(np.zeros(channels))], value, option)

    def finish(self, *results):
        self.output(*results)
        self.wanted = [result.value for result in results]
        return self

    def arguments(self):
        return [arrays[0] for arrays in self.feeds.values()]

    def shuffled(self, seed):
        """The same model, with its operators in another order in which they can run."""
        rng, other = np.random.default_rng(seed), copy.deepcopy(self)
        waiting, other.record.operators = other.record.operators, []
        while waiting:
            unwritten = {index for node in waiting for index in node.outputs}
            ready = [at for at, node in enumerate(waiting) if unwritten.isdisjoint(node.inputs)]
            other.record.operators.append(waiting.pop(rng.choice(ready)))
        return other

    def verify(self, tolerance=2e-5):
        """Holds every instruction set to NumPy. Returns the plan's text."""
        content = self.build()
        for threads, isa in enumerate(ISAS, 1):
            interpreter = on_twite(content, "cpu", threads % 3 + 1, isa=isa)
            assert_close(run(interpreter, *self.arguments()), self.wanted, tolerance)
        return plan_text(interpreter)


def outline(text):
    """The nodes that have a step, without the numbers of tensors, their views or the comments.

    `t3 = map(ADD(t1[4:0,8:1], c2)) in place  # cpu: map` becomes `map(ADD(t, c)) in place`, and the
    members of a group are joined by ` | `.
    """
    text = re.sub(r"  # .*|\[[^]]*\](\+\d+)?", "", text)
    text = re.sub(r"\b([tc])\d+'?", r"\1", text).replace("\n| t = ", " | ")
    return [line.split(" = ", 1)[1] for line in text.splitlines() if "= alias(" not in line]


def planned(model, *results):
    """The outline of a model's plan, which must give NumPy's results and be the same, but for the
    order of its lines, however the file orders the operators."""
    text = model.finish(*results).verify()
    assert "# ref" not in text

    def unordered(text):
        return sorted(re.sub(" in place( if bound)?", "", line) for line in outline(text))

    for seed in range(3):
        other = on_twite(model.shuffled(seed).build())
        assert_close(run(other, *model.arguments()), model.wanted, 2e-5)
        assert unordered(plan_text(other)) == unordered(text)
    return outline(text)
