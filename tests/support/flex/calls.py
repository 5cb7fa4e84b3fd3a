"""Describes calls of TensorFlow's operators in a way that needs only NumPy.

A generator takes a `Draw` and the operator's name. It returns a `Call`, or several to make in turn:

    @draws("Abs", "Neg", types="float32 int32")
    def unary(d, op):
        return Call(op, d.values())
"""

import os
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np

ANSWERS = Path(os.environ.get("TWITE_FLEX_ANSWERS", Path(__file__).with_name("answers.json.xz")))
REPEATS = int(os.environ.get("TWITE_FLEX_REPEATS", "1"))
REALS = "float32 float16 float64"
NUMBERS = f"{REALS} int32 int64"
COMPLEX = "complex64 complex128"

generators = defaultdict(list)


class Call:
    """An input is an array, integers that stand for an int32 constant, another call that stands for
    its first output, or a tuple of these where the operator takes any number."""

    def __init__(self, op, /, *inputs, **attributes):
        self.op, self.inputs, self.attributes = op, inputs, attributes

    def flat_inputs(self):
        return [x for each in self.inputs for x in (each if isinstance(each, tuple) else [each])]


class Draw:
    """NumPy promises that `RandomState` never changes its stream, so saved answers stay right."""

    def __init__(self, name, type):
        self.rng, self.type = np.random.RandomState(zlib.crc32(name.encode())), type

    def integer(self, low, high):
        return int(self.rng.randint(low, high + 1))

    def integers(self, low, high, count):
        return [self.integer(low, high) for _ in range(count)]

    def choice(self, *items):
        return items[self.integer(0, len(items) - 1)]

    def flag(self):
        return self.choice(False, True)

    def order(self, count):
        return self.rng.permutation(count).tolist()

    def shape(self, lowest=0, highest=5):
        rank = self.integer(lowest, highest)
        return self.integers(1, 4 if rank < 3 else 3 if rank < 5 else 2, rank)

    def axis(self, rank):
        return self.integer(-rank, rank - 1)

    def values(self, shape=None, low=-3, high=3, type=None):
        shape, dtype = self.shape() if shape is None else shape, np.dtype(type or self.type)
        if dtype.kind == "b":
            return np.asarray(self.rng.uniform(size=shape) < 0.5)
        if dtype.kind in "iu":
            return np.asarray(self.rng.randint(3 * low, 3 * high + 1, shape)).astype(dtype)
        real, imaginary = self.rng.uniform(low, high, [2, *shape])
        return np.asarray(real + 1j * imaginary if dtype.kind == "c" else real, dtype)

    def indices(self, shape, count, type="int32"):
        return np.asarray(self.rng.randint(0, count, shape), type)

    def distinct(self, shape):
        return self.rng.permutation(int(np.prod(shape))).reshape(shape).astype(self.type)

    def scalar(self, value):
        return np.asarray(value, self.type)

    def broadcasting(self, shape):
        return [self.choice(n, n, 1) for n in shape][self.integer(0, len(shape)) :]


def draws(*operators, types=REALS, count=3):
    """The first type gets `count` cases, and every other type gets one."""

    def decorate(generator):
        for op in operators:
            generators[op].append((generator, types.split(), count))
        return generator

    return decorate


def in_order(calls, found):
    for call in calls:
        if isinstance(call, Call) and call not in found:
            in_order(call.flat_inputs(), found)
            found.append(call)
    return found


def cases(op):
    """Yields each case's name and calls. The name changes whenever the calls do."""
    for generator, types, count in generators[op]:
        for type in types:
            for seed in range(REPEATS * (count if type == types[0] else 1)):
                name = f"{op} {generator.__name__} {type} {seed}"
                made = generator(Draw(name, type), op)
                calls = in_order(made if isinstance(made, list) else [made], [])
                yield f"{name} {checksum(calls):08x}", calls


def checksum(calls):
    def plain(x):
        return calls.index(x) if isinstance(x, Call) else np.asarray(x).tolist()

    described = [(c.op, [*map(plain, c.flat_inputs())], c.attributes) for c in calls]
    return zlib.crc32(repr(described).encode())
