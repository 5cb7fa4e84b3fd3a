"""Models with a planted fault, and LiteRT's values for every tensor of a model."""

import numpy as np
from ai_edge_litert import interpreter as litert

from .builder import Model, Quant, options
from .engines import RESOLVERS

WIDTH = 16
CODES = Quant(1 / 32, 3)


def dense(m, x, seed, quantized=False, activation=0, gain=1.0, name=None):
    """A layer whose weights follow from the seed, and keep the size of its input."""
    weights = gain * np.linalg.qr(np.random.default_rng(seed).normal(size=(WIDTH, WIDTH)))[0]
    option = options("FullyConnectedOptions", fusedActivationFunction=activation)
    if quantized:
        scale = np.abs(weights).max() / 127
        stored = m.constant("qint8", np.round(weights / scale), Quant(scale))
        result = m.tensor("qint8", [1, WIDTH], CODES, name=name)
    else:
        stored, result = m.constant("float32", weights), m.tensor("float32", [1, WIDTH], name=name)
    return m.op("FULLY_CONNECTED", [x, stored, None], result, option)


def chain(count=6, quantized=False, fault=None, name=lambda i: f"layer{i}"):
    """Dense layers, of which number `fault` has its weights too large by half."""
    m = Model()
    x = m.input("qint8", [1, WIDTH], CODES) if quantized else m.input("float32", [1, WIDTH])
    for i in range(count):
        x = dense(m, x, i, quantized, gain=1.5 if i == fault else 1, name=name(i))
    return m


def litert_tensors(model, *runs):
    """For each run of a one-input model, by index, the input and every operator's results."""
    peer = litert.Interpreter(
        model_content=model.build(),
        experimental_op_resolver_type=RESOLVERS["ref"],
        experimental_preserve_all_tensors=True,
    )
    peer.allocate_tensors()
    (source,) = model.record.inputs
    indices = [source, *(index for op in model.record.operators for index in op.outputs)]
    found = []
    for values in runs:
        peer.set_tensor(source, values)
        peer.invoke()
        found.append({index: peer.get_tensor(index) for index in indices})
    return found
