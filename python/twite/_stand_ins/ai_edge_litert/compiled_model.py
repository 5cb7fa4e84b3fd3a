"""twite's `compiled_model` module, under LiteRT's name."""

from twite.compiled_model import *  # noqa: F403
