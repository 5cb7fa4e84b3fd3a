"""Runs a built model on LiteRT with twite's delegate, and tells which nodes that has taken."""

import os
from importlib import metadata

from ai_edge_litert import interpreter as litert

from .engines import RESOLVERS, ROOT
from .layers import Network

PLUGIN = os.environ.get("TWITE_DELEGATE", str(ROOT / "build" / "libtwite_delegate.so"))
# `make test-delegate` repeats the tests on a release that lacks some operators and types.
ON_OLD_LITERT = metadata.version("ai-edge-litert").startswith("1.")
FUSED_TANH = 4


def load(**settings):
    return litert.load_delegate(PLUGIN, {k.replace("_", "-"): v for k, v in settings.items()})


def on_delegate(content, delegate=None, kernels="plain", **extra):
    return litert.Interpreter(
        model_content=content,
        experimental_delegates=[delegate or load()],
        experimental_op_resolver_type=RESOLVERS[kernels],
        **extra,
    )


def partitions(interpreter):
    """The nodes in each partition, worked out from the tensors that LiteRT lists at its border."""
    nodes = interpreter._get_ops_details()
    own = [node for node in nodes if node["op_name"] != "DELEGATE"]
    writers = {tensor: node for node in own for tensor in node["outputs"]}
    found = []
    for border in nodes[len(own) :]:
        members, pending = set(), set(border["outputs"])
        while pending:
            node = writers.get(pending.pop())
            if node and node["index"] not in members:
                members.add(node["index"])
                pending |= set(node["inputs"]) - set(border["inputs"])
        found.append(sorted(members))
    return found


def left_to_litert(interpreter):
    """The names of the nodes that are in no partition."""
    taken = {index for members in partitions(interpreter) for index in members}
    nodes = interpreter._get_ops_details()
    return [n["op_name"] for n in nodes if n["index"] not in taken and n["op_name"] != "DELEGATE"]


def foreign(n, x, y=None):
    """An ADD with an activation that LiteRT ignores and twite refuses."""
    return n.binary("ADD", x, y or x, FUSED_TANH)


def sandwich():
    """A model of two partitions."""
    n = Network("float32")
    n.conv(foreign(n, n.unary("TANH", n.conv(n.start(1, 24, 24, 8), 32, 3))), 8, 3)
    return n
