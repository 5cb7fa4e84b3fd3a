"""twite's `interpreter` module, under LiteRT's name."""

from twite.interpreter import *  # noqa: F403
