"""twite's `options` module, under LiteRT's name."""

from twite.options import *  # noqa: F403
