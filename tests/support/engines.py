"""Runs a built model on LiteRT and on twite, through their common interface."""

from ctypes import sizeof
from pathlib import Path

from ai_edge_litert import interpreter as litert

import twite
from twite._library import NodeReport, Options, Print, isa_levels, lib

from .builder import RUNS

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"  # real models and inputs; tests that need them skip without it
ISAS = isa_levels()
# Elsewhere, TensorFlow Lite's own kernels round otherwise than `builtin_rounding` does.
HAS_AVX = "avx" in Path("/proc/cpuinfo").read_text().split()
RESOLVERS = {
    "ref": litert.OpResolverType.BUILTIN_REF,
    "plain": litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "xnnpack": litert.OpResolverType.AUTO,
}


def on_litert(content, kernels="ref"):
    return litert.Interpreter(
        model_content=content, experimental_op_resolver_type=RESOLVERS[kernels]
    )


def on_twite(content, backends="cpu", threads=1, **extra):
    return twite.Interpreter(model_content=content, backends=backends, num_threads=threads, **extra)


def results(interpreter, feeds):
    """The outputs of every run, in one flat list."""
    interpreter.allocate_tensors()
    outputs = []
    for run in range(RUNS):
        for index, arrays in feeds.items():
            interpreter.set_tensor(index, arrays[run])
        interpreter.invoke()
        outputs += [interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()]
    return outputs


def kernels(interpreter):
    """The kernel of each step that a twite interpreter has planned."""
    return [step.kernel for step in interpreter._runner.steps()]


def node_names(model, backends="cpu"):
    """The operator of each node of a `Model`'s main subgraph that twite's passes leave."""
    content = model.build()
    handle = lib.twite_model_from_memory(content, len(content), 0, None)
    options = Options(size=sizeof(Options), backends=backends.encode())
    network = lib.twite_network_create(handle, options, None)
    lib.twite_model_release(handle)
    assert network
    names, report = [], NodeReport()
    while lib.twite_inspect_node(network, 0, len(names), report):
        names.append(report.name.decode())
    lib.twite_network_release(network)
    return names


def plan_text(interpreter):
    """What `twite info --plan` prints for the main subgraph of a twite interpreter."""
    pieces, runner = [], interpreter._runner
    keep = Print(lambda context, piece: pieces.append(piece.decode()))
    assert lib.twite_inspect_plan(runner._select(0), keep, None, runner.error)
    return "".join(pieces)
