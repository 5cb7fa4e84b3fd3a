"""Writes the models that bench/robustness.py times: write_extremes.py DIRECTORY NODE_COUNT..."""

import sys
from pathlib import Path

from support.builder import options
from support.excesses import EXCESSES
from support.graphs import apply
from support.large_graphs import LARGE_GRAPHS
from support.layers import RELU6, Network
from support.long_work import LONG_WORK


def convolutions(n, x):
    n.pool("AVERAGE_POOL_2D", n.conv(n.depthwise(n.conv(x, 32, 3, clamp=RELU6)), 32, 1), 2, 2)


def functions(n, x):
    n.output(*(apply(n, op, x) for op in ("EXP", "LOG", "TANH", "LOGISTIC", "GELU", "RSQRT")))


def arithmetic(n, x):
    n.output(*(apply(n, op, x, x) for op in ("ADD", "MUL", "DIV")), n.reduce("MEAN", x, [3]))


def softmax(n, x):
    apply(n, "SOFTMAX", x, option=options("SoftmaxOptions", beta=1))


def models(counts):
    for name, (build, _) in EXCESSES.items():
        yield "excess", name, build()
    for name, build in LONG_WORK.items():
        yield "long", name, build()
    for name, build in LARGE_GRAPHS.items():
        for count in counts:
            yield count, name, build(int(count)).build()
    for fill in (convolutions, functions, arithmetic, softmax):
        n = Network("float32")
        fill(n, n.start(1, 56, 56, 32))
        yield "float", fill.__name__, n.build()


if __name__ == "__main__":
    for folder, name, content in models(sys.argv[2:]):
        path = Path(sys.argv[1], folder, f"{name}.tflite")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
