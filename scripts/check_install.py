"""Checks that an installed package, with NumPy alone beside it, runs the demo model."""

import sys
from pathlib import Path

import numpy as np

import twite

MODEL = Path(__file__).parents[1] / "examples/fashion_mnist_int8.tflite"
TROUSER = 1

assert Path(twite.__file__).is_relative_to(sys.prefix), f"{twite.__file__} is not an installed copy"
picture = np.full((1, 28, 28, 1), -128, np.int8)
picture[0, :8, 9:19] = picture[0, :, 9:13] = picture[0, :, 15:19] = 90

interpreter = twite.Interpreter(model_path=str(MODEL))
interpreter.allocate_tensors()
interpreter.set_tensor(interpreter.get_input_details()[0]["index"], picture)
interpreter.invoke()
scores = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
assert scores.argmax() == TROUSER, f"a pair of trousers scored {scores}"
print("The installed package runs the demo model.")
