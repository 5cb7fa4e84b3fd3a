"""twite's `tensor_buffer` module, under LiteRT's name."""

from twite.tensor_buffer import *  # noqa: F403
