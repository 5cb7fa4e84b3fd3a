"""The one-operator models of `sweep.py`. Importing the families fills `LAYERS`."""

from . import elementwise, movement, products, reductions
from .catalogue import LAYERS, Family, Layer

__all__ = ["LAYERS", "Family", "Layer", "elementwise", "movement", "products", "reductions"]
