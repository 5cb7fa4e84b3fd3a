"""Writes the small models that the C tests load: write_models.py DIRECTORY"""

import sys
from pathlib import Path

import numpy as np
from flatbuffers import flexbuffers

from support.builder import Model, Quant, options
from support.graphs import apply, call_once, composite, function, like, variable


def arithmetic():
    """Tensor 2 is left - right. The outputs are that times (1, 2, 3), and a quantized constant."""
    m = Model()
    left, right = (m.input("float32", [1, 3], signature=[-1, 3], name=n) for n in ("left", "right"))
    difference = apply(m, "SUB", left, right)
    factors = m.constant("float32", [1, 2, 3])
    scaled = m.op("MUL", [difference, factors], m.tensor("float32", [1, 3], name="scaled"))
    m.output(scaled, m.constant("qint8", [[1, 2]], Quant([0.5, 0.25], [3, 4], axis=1)))
    m.signature("serve", m, {"a": left, "b": right}, {"y": scaled})
    m.file.metadata = [options("Metadata", name="note", buffer=factors.record.buffer)]
    return m


def dense():
    """Each output is the sum of a row of the input. It is large enough to be shared out."""
    m = Model()
    inputs = [m.input("float32", [64, 256]), m.constant("float32", np.ones((256, 256))), None]
    apply(m, "FULLY_CONNECTED", *inputs, option=options("FullyConnectedOptions"))
    return m


def layers(type):
    """Convolutions of each common kind, for images of any size."""
    m = Model()

    def convolve(x, *shape, op="CONV_2D", table="Conv2DOptions"):
        size = 1 / np.sqrt(np.prod(shape[1:]))
        quant = Quant(size / 64) if x.quant else None
        weights = m.constant(type, m.values(type, shape) * (1 if quant else size), quant)
        return apply(m, op, x, weights, None, option=options(table, strideW=1, strideH=1))

    x = convolve(m.input(type, [1, 6, 6, 3]), 16, 3, 3, 3)
    wide = apply(m, "HARD_SWISH", convolve(x, 32, 1, 1, 16))
    wide = convolve(wide, 1, 3, 3, 32, op="DEPTHWISE_CONV_2D", table="DepthwiseConv2DOptions")
    x = apply(m, "ADD", x, convolve(wide, 16, 1, 1, 32))
    window = options("Pool2DOptions", filterWidth=2, filterHeight=2, strideW=2, strideH=2)
    apply(m, "MAX_POOL_2D", convolve(x, 16, 3, 3, 16), option=window)
    return m


def custom(name):
    """Two nodes in a row, whose options are the bytes 2 and 3."""
    m = Model()
    x = m.input("float32", [2])
    for factor in (2, 3):
        x = m.op(name, [x, None], like(m, x), custom=[factor])
    return m


def stateful():
    """Gives the sum of all inputs so far and 10, and then a string from a table."""
    m = Model()
    x, key = m.input("float32", [1]), m.input("int64", [1])

    def table(g):
        return g.op(
            "HASHTABLE",
            [],
            g.tensor("resource"),
            options("HashtableOptions", keyDtype=4, valueDtype=5),
        )

    def initialise(g):
        g.op("ASSIGN_VARIABLE", [variable(g), g.constant("float32", [10])], [])
        contents = [g.constant("int64", [0]), g.constant("string", [b"zero"])]
        g.op("HASHTABLE_IMPORT", [table(g), *contents], [])
        return []

    call_once(m, function(m, [], initialise))
    add = function(m, [x, x], lambda g, a, b: [apply(g, "ADD", a, b), a])
    past = m.op("READ_VARIABLE", [variable(m)], like(m, x))
    total, _ = composite(m, add, [past, x], [like(m, x), like(m, x)])
    m.op("ASSIGN_VARIABLE", [variable(m), total], [])
    m.output(
        total, apply(m, "HASHTABLE_FIND", table(m), key, m.constant("string", [b""]), type="string")
    )
    return m


def main(directory):
    directory.mkdir(parents=True, exist_ok=True)
    models = {
        "arithmetic": arithmetic(),
        "dense": dense(),
        "custom": custom("Scale"),
        "override": custom("Mfcc"),
        "stateful": stateful(),
        "layers_float32": layers("float32"),
        "layers_qint8": layers("qint8"),
    }
    for name, model in models.items():
        (directory / f"{name}.tflite").write_bytes(model.build())
    # This one is large enough to be mapped. It sorts first, so the failure tests find it new.
    (directory / "a_mapped_file.tflite").write_bytes(arithmetic().build().ljust(1 << 19, b"\0"))
    entries = {"count": -300, "flag": True, "list": [1], "name": "twite", "ratio": 0.5}
    (directory / "map.flexbuffer").write_bytes(flexbuffers.Dumps(entries))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
