"""Writes the model that `make test-ports` makes a small build for: small_model.py PATH

It is a MobileNet with the operators and the types of MLPerf Tiny's visual wake words model.
"""

import sys
from pathlib import Path

from support.layers import RELU, Network


def mobilenet(variant="qint8"):
    n = Network(variant)
    x = n.conv(n.start(1, 48, 48, 3), 8, 3, 2, clamp=RELU)
    for channels, stride in (16, 1), (32, 2), (64, 2):
        x = n.conv(n.depthwise(x, 3, stride, clamp=RELU), channels, clamp=RELU)
    x = n.moved("RESHAPE", n.pool("AVERAGE_POOL_2D", x, 6, 6), [[1, 64]], [1, 64])
    n.unary("SOFTMAX", n.fully_connected(x, 2))
    return n


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(mobilenet().build())
