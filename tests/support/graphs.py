"""Shorthand for the tests of graph features, whose models have several operators and subgraphs."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from .builder import Subgraph, options

on_both_backends = pytest.mark.parametrize("backend", ["ref", "cpu"])


def apply(graph, name, *inputs, type=None, option=None):
    """Adds an operator with one result, by default of its first input's type and quantization."""
    result = graph.tensor(type) if type else like(graph, inputs[0], ())
    return graph.op(name, list(inputs), result, option)


def like(graph, tensor, shape=None):
    return graph.tensor(tensor.type, tensor.shape if shape is None else shape, tensor.quant)


def function(model, parameters, body):
    """A subgraph with inputs like `parameters`, whose outputs are `body(graph, *inputs)`."""
    graph = Subgraph(model)
    inputs = [like(graph, each) for each in parameters]
    graph.record.inputs = [each.index for each in inputs]
    graph.output(*body(graph, *inputs))
    return graph.index


def join(graph, *inputs):
    return apply(graph, "CONCATENATION", *inputs, option=options("ConcatenationOptions", axis=0))


def reshape(graph, tensor, shape):
    return apply(graph, "RESHAPE", tensor, graph.constant("int32", shape))


def composite(graph, callee, inputs, outputs):
    option = options("StableHLOCompositeOptions", name="test", decompositionSubgraphIndex=callee)
    option.compositeAttributes = list(flexbuffers.Dumps({}))
    return graph.op("STABLEHLO_COMPOSITE", inputs, outputs, option)


def variable(graph, name="v", container=""):
    option = options("VarHandleOptions", container=container, sharedName=name)
    return graph.op("VAR_HANDLE", [], graph.tensor("resource"), option)


def call_once(graph, callee):
    graph.op("CALL_ONCE", [], [], options("CallOnceOptions", initSubgraphIndex=callee))


def run(interpreter, *inputs):
    """The outputs of one run, with the inputs resized to suit the given arrays."""
    for detail, value in zip(interpreter.get_input_details(), inputs):
        array = np.asarray(value, None if detail["dtype"] is np.bytes_ else detail["dtype"])
        interpreter.resize_tensor_input(detail["index"], array.shape)
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()]


def step_names(interpreter):
    """The operator behind each step that a twite interpreter plans."""
    interpreter.allocate_tensors()
    return [step.name for step in interpreter._runner.steps()]
