"""How a family of layers is declared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Shape = Sequence[int]
Family = Callable[..., object]

# Types are spelled as in `support.builder`. A layer that LiteRT refuses is left out of the sweep.
QUANTIZED = "qint8 quint8 qint16"
REALS = f"float32 float16 {QUANTIZED}"
NUMBERS = f"{REALS} int32 int64"
# Moving an element depends only on its size.
SIZES = "float32 qint8 qint16 int64"

# The ordinary shape, and one with short rows and no whole number of vectors.
IMAGE, PIXELS = (1, 28, 28, 64), (1, 111, 113, 3)


@dataclass
class Layer:
    op: str
    type: str
    form: tuple[Any, ...]
    family: Family

    def __str__(self) -> str:
        return " ".join([self.op, self.type, *map(spelled, self.form)])


LAYERS: list[Layer] = []


def spelled(argument: object) -> str:
    """A tuple is a shape."""
    if isinstance(argument, tuple):
        return "x".join(map(str, argument)) or "scalar"
    return str(argument).replace(" ", "")


def layers(ops: str, types: str, *forms: tuple[Any, ...]) -> Callable[[Family], Family]:
    """Has `family(model, op, type, *form)` fill in a model for each operator, type and form."""

    def register(family: Family) -> Family:
        for op in ops.split():
            LAYERS.extend(Layer(op, type, form, family) for type in types.split() for form in forms)
        return family

    return register


def like(m: Any, tensor: Any) -> Any:
    """A result with the tensor's type and quantization."""
    return m.tensor(tensor.type, quant=tensor.quant)


def integers(m: Any, values: object) -> Any:
    return m.constant("int32", values)


def indices(m: Any, shape: Shape, end: int) -> Any:
    return m.input("int32", shape, values=m.rng.integers(0, end, shape))
