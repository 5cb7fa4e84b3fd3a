"""Saves TensorFlow's eager results for all the cases: python -m support.flex.record"""

import inspect
import json
import lzma

import numpy as np
import tensorflow as tf

from . import cases, generators
from .calls import ANSWERS, Call


def evaluate(call, outputs):
    def operand(x):
        if isinstance(x, tuple):
            return [*map(operand, x)]
        if isinstance(x, Call):
            return outputs[x][0]
        return tf.constant(x if isinstance(x, np.ndarray) else np.int32(x))

    function = getattr(tf.raw_ops, call.op)
    names = inspect.signature(function).parameters
    arguments = dict(zip(names, map(operand, call.inputs)))
    for name, value in call.attributes.items():
        arguments["axis" if name == "squeeze_dims" else name] = value
    arguments.pop("N", None)  # TensorFlow counts the inputs itself.
    try:
        result = function(**arguments)
    except (tf.errors.UnimplementedError, tf.errors.NotFoundError, tf.errors.InvalidArgumentError):
        # XLA has the layouts, dilations and types that the plain CPU kernels lack.
        result = tf.function(lambda: function(**arguments), jit_compile=True)()
    return [x for x in tf.nest.flatten(result) if x is not None]


def described(call, outputs):
    """Yields types, shapes and bytes. TensorFlow leaves some outputs of a batch norm unwritten."""
    defined = len(outputs)
    if call.op.startswith("FusedBatchNorm"):
        defined = 5 if call.attributes["is_training"] and "Grad" not in call.op else 3
    for i, tensor in enumerate(outputs):
        if i >= defined or tensor.dtype in (tf.variant, tf.resource):
            yield [tensor.dtype.name, [], None]
        else:
            yield [tensor.dtype.name, tensor.shape.as_list(), tensor.numpy().tobytes().hex()]


def main():
    answers, failures = {}, []
    for op in sorted(generators):
        for name, calls in cases(op):
            outputs = {}
            try:
                for call in calls:
                    outputs[call] = evaluate(call, outputs)
            except (tf.errors.OpError, TypeError, ValueError) as error:
                failures.append(f"{name}: {' '.join(str(error).split())[:400]}")
            answers[name] = [list(described(*each)) for each in outputs.items()]
    ANSWERS.write_bytes(lzma.compress(json.dumps(answers).encode()))
    print(f"{len(answers)} cases on TensorFlow {tf.__version__}")
    raise SystemExit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
