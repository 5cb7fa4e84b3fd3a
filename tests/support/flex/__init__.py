"""Generated cases of Flex operators, and TensorFlow's saved answers to them."""

from . import arithmetic, arrays, layers, lists
from .calls import cases, generators

__all__ = ["arithmetic", "arrays", "cases", "generators", "layers", "lists"]
