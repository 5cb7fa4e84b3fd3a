"""Writes the small models that the tests of libtensorflowlite_c load: write_models.py DIRECTORY"""

import sys
from pathlib import Path

import numpy as np

from support.builder import Model, Quant, Subgraph, options
from support.graphs import apply, call_once, function, like, reshape, variable


def triple():
    """Tensor 1 is twice the input, and tensor 2, the output, three times."""
    m = Model()
    x = m.input("float32", [1, 2], signature=[-1, 2], name="x")
    m.op("ADD", [apply(m, "ADD", x, x), x], m.tensor("float32", [1, 2], name=""))
    return m


def quantized():
    """Gives its input at half the scale, and a constant with a scale for each column."""
    m = Model()
    x = m.input("qint8", [2], Quant(0.5, -3))
    m.output(m.op("QUANTIZE", [x], m.tensor("quint8", [2], Quant(0.25, 100))))
    m.output(m.constant("qint8", [[1, 2]], Quant([0.5, 0.25], [3, 4], axis=1)))
    return m


def halving():
    """Gives half of each byte of a row, so that every odd one is a tie."""
    m = Model()
    x, one = m.input("qint8", [1, 4], Quant(1.0)), m.constant("qint8", np.eye(4), Quant(1.0))
    y = m.tensor("qint8", [1, 4], Quant(2.0))
    m.op("FULLY_CONNECTED", [x, one, None], y, options("FullyConnectedOptions"))
    return m


def placeholder():
    """Makes rows of two, which its stored shape does not allow."""
    m = Model()
    reshape(m, m.input("float32", [1], signature=[-1]), [-1, 2])
    return m


def signatures():
    """Their inputs are not stored in order of name."""
    m = Model()
    for key, operator, graph in (("subtract", "SUB", m), ("multiply", "MUL", Subgraph(m))):
        y, x = (graph.input("float32", [1, 2], signature=[-1, 2]) for _ in range(2))
        z = apply(graph, operator, x, y)
        graph.output(z)
        m.signature(key, graph, {"y": y, "x": x}, {"z": z})
    return m


def main_signature_last():
    m = signatures()
    m.file.signatureDefs.reverse()
    return m


def resource():
    """Gives the sum of 10 and all inputs so far."""
    m = Model()
    x = m.input("float32", [1])

    def initialise(g):
        g.op("ASSIGN_VARIABLE", [variable(g), g.constant("float32", [10])], [])
        return []

    call_once(m, function(m, [], initialise))
    total = apply(m, "ADD", m.op("READ_VARIABLE", [variable(m)], like(m, x)), x)
    m.op("ASSIGN_VARIABLE", [variable(m), total], [])
    m.output(total)
    return m


def recurrent():
    """Its variable tensor, and its first output, are the sum of all first inputs so far."""
    m = Model()
    x, other = m.input("float32", [1, 1]), m.input("float32", [1])
    one, state = m.constant("float32", [[1]]), m.tensor("float32", [1, 1], variable=True)
    inputs = [x, one, one, m.constant("float32", [0]), state]
    m.output(apply(m, "RNN", *inputs, option=options("RNNOptions")), apply(m, "NEG", other))
    return m


def strings():
    """Gives its second and first strings."""
    m = Model()
    words = m.input("string", [2], signature=[-1])
    apply(m, "GATHER", words, m.constant("int32", [1, 0]), option=options("GatherOptions"))
    return m


def where():
    """Gives the positions of the elements that are not zero."""
    m = Model()
    apply(m, "WHERE", m.input("float32", [3]), type="int64")
    return m


def loop():
    """Counts down from its input, and gives the negated count of rounds."""
    m = Model()
    state = [m.input("float32", [1]), m.constant("float32", [0])]

    def step(g, left, done):
        one = g.constant("float32", [1])
        return [apply(g, "SUB", left, one), apply(g, "ADD", done, one)]

    def goes_on(g, left, _):
        return [apply(g, "GREATER", left, g.constant("float32", [0]), type="bool")]

    callees = options(
        "WhileOptions",
        condSubgraphIndex=function(m, state, goes_on),
        bodySubgraphIndex=function(m, state, step),
    )
    apply(m, "NEG", m.op("WHILE", state, [like(m, each, ()) for each in state], callees)[1])
    return m


def dense():
    """Each output is the sum of a row of the input. It is large enough to be shared out."""
    m = Model()
    inputs = [m.input("float32", [64, 256]), m.constant("float32", np.ones((256, 256))), None]
    apply(m, "FULLY_CONNECTED", *inputs, option=options("FullyConnectedOptions"))
    return m


def custom(name="Scale", type="float32"):
    """Two nodes in a row, whose options are the bytes 2 and 3. Their last input is 0.5."""
    m = Model()
    x, half = m.input(type, [2], signature=[-1], name="x"), m.constant("float32", [0.5])
    for factor in (2, 3):
        x = m.op(name, [x, None, half], like(m, x), custom=[factor])
    m.file.metadata = [options("Metadata", name="note", buffer=half.record.buffer)]
    return m


def accumulator():
    """A custom operator whose second input is a variable."""
    m = Model()
    x, total = m.input("float32", [1]), m.tensor("float32", [1], variable=True)
    m.op("Accumulate", [x, total], m.tensor("float32", [1]), custom=[])
    return m


def upsample():
    """MediaPipe's transposed convolution: gives 10 plus 1, 2, 3 and 4 times its input."""
    m = Model()
    x, weights = m.input("float32", [1, 1, 1, 1]), np.reshape([1, 2, 3, 4], (1, 2, 2, 1))
    inputs = [x, m.constant("float32", weights), m.constant("float32", [10])]
    y, words = m.tensor("float32", [1, 2, 2, 1]), np.int32([2, 2, 2]).tobytes()
    m.op("Convolution2DTransposeBias", inputs, y, custom=words)
    return m


def main(directory):
    directory.mkdir(parents=True, exist_ok=True)
    plain = [triple, quantized, placeholder, signatures, resource, recurrent, strings, where, loop]
    special = [halving, dense, custom, accumulator, upsample]
    models = {make.__name__: make() for make in plain + special}
    models["main_signature_last"] = main_signature_last()
    models |= {"custom_strings": custom(type="string"), "percent": custom("100%s%n")}
    for name, model in models.items():
        (directory / f"{name}.tflite").write_bytes(model.build())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
