"""Small models and their sequences, for the tests of bench, eval and dump."""

import json
import os
import pty

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from .builder import Model, Subgraph, options
from .command import command
from .engines import RESOLVERS

TANH = 4


def report(*arguments, status=0):
    """The JSON document of a subcommand."""
    return json.loads(command(*arguments, "--json", status=status).stdout)


def on_terminal(*arguments):
    """What a subcommand shows on standard error if that is a terminal."""
    ours, theirs = pty.openpty()
    command(*arguments, stderr=theirs)
    os.set_blocking(ours, False)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return shown


def recurrent():
    """Takes [1,3], and gives an RNN's state [1,4] and the sum of that [1]."""
    m = Model()
    weights = [m.constant("float32", m.values("float32", s) / 3) for s in ([4, 3], [4, 4], [4])]
    x = m.input("float32", [1, 3], name="x")
    state = m.tensor("float32", [1, 4], variable=True, name="state")
    hidden = m.tensor("float32", [1, 4], name="hidden")
    m.op("RNN", [x, *weights, state], hidden, options("RNNOptions", fusedActivationFunction=TANH))
    doubled = m.op("ADD", [hidden, hidden], m.tensor("float32", [1, 4], name="doubled"))
    total = m.tensor("float32", [1], name="total")
    m.op("SUM", [doubled, m.constant("int32", [1])], total, options("ReducerOptions"))
    m.output(hidden, total)
    return m


def frames(steps, seed=0):
    return np.random.default_rng(seed).normal(size=(steps, 1, 3)).astype(np.float32)


def tensors_by_litert(content, steps):
    """For each step of one sequence, every tensor that has values, by its index."""
    interpreter = Interpreter(
        model_content=content,
        experimental_op_resolver_type=RESOLVERS["ref"],
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    named = [d["index"] for d in interpreter.get_tensor_details() if d["name"]]
    found = []
    for step in steps:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], step)
        interpreter.invoke()
        found.append({index: interpreter.get_tensor(index) for index in named})
    return found


def goldens(model, steps):
    """Each output, stacked over the steps of one sequence."""
    found = tensors_by_litert(model.build(), steps)
    return [np.stack([step[index] for step in found]) for index in model.record.outputs]


def doubling_loop(limit):
    """Joins a vector to itself until it has `limit` elements, which changes the body's shapes."""
    m = Model()
    condition, body = Subgraph(m), Subgraph(m)
    size = condition.op(
        "SHAPE",
        [condition.input("float32", [1], signature=[-1])],
        condition.tensor("int32", [1]),
        options("ShapeOptions", outType=2),
    )
    bound = condition.constant("int32", [limit])
    condition.output(condition.op("LESS", [size, bound], condition.tensor("bool", [1])))
    x = body.input("float32", [1], signature=[-1])
    negated = body.op("NEG", [x], body.tensor("float32", name="negated"))
    joined = body.tensor("float32", name="joined")
    body.output(body.op("CONCATENATION", [x, negated], joined, options("ConcatenationOptions")))
    loop = options("WhileOptions", condSubgraphIndex=1, bodySubgraphIndex=2)
    m.op("WHILE", [m.input("float32", [1])], m.tensor("float32", [1], signature=[-1]), loop)
    return m


def mlts_assets(folder, model, sequences, **extra):
    """Lays out MLTS's assets, with (input, *outputs) arrays for each sequence. Gives the entry."""
    (folder / "models_list").mkdir(parents=True, exist_ok=True)
    name = extra.pop("name", "speech")
    (folder / name).mkdir()
    (folder / name / "model.tflite").write_bytes(model.build())
    files = []
    for s, arrays in enumerate(sequences):
        names = [f"{name}/{s}.{k}" for k in range(len(arrays))]
        for file, array in zip(names, arrays, strict=True):
            array.tofile(folder / file)
        outputs = {"output": names[1]} if len(names) == 2 else {"outputs": names[1:]}
        files.append({"input": names[0], **outputs})
    first = sequences[0][0]
    return {
        "name": name,
        "modelFile": f"{name}/model",
        "baselineSec": 0.03,
        "inputSize": list(first.shape[1:]),
        "dataSize": first.itemsize,
        "inputOutputs": files,
        **extra,
    }


def mlts_list(folder, *entries):
    path = folder / "models_list/list.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"models": entries}, indent=1))
    return path
