"""Runs the command under the names of the tools that it replaces."""

import subprocess

from .builder import Model, Quant, Subgraph
from .command import COMMAND
from .graphs import apply


def tool(name, *arguments, status=0, **extra):
    done = subprocess.run(
        [COMMAND.with_name(name), *map(str, arguments)],
        **{"capture_output": True, "encoding": "utf-8", "timeout": 120, **extra},
    )
    assert done.returncode == status, done.stdout + (done.stderr or "")
    return done


def sum_and_difference():
    """Its outputs are listed against the order of their tensors."""
    m = Model()
    a, b = (m.input("float32", [1, 3], name=name, signature=[-1, 3]) for name in ("a", "b:0"))
    total = m.op("ADD", [a, b], m.tensor("float32", [1, 3], name="sum"))
    m.output(m.op("SUB", [a, b], m.tensor("float32", [1, 3], name="difference")), total)
    return m


def quantized_relu():
    m = Model()
    quant = Quant(0.5, -3)
    x = m.input("qint8", [1, 4], quant, name="x")
    m.op("RELU", [x], m.tensor("qint8", [1, 4], quant, name="y"))
    return m


def two_signatures():
    """One negates its input, and the other squares it."""
    m = Model()
    for key, graph, op in [("negate", m, "NEG"), ("square", Subgraph(m), "SQUARE")]:
        x = graph.input("float32", [2], name="x")
        graph.output(y := apply(graph, op, x))
        m.signature(key, graph, {"x": x}, {"y": y})
    return m
