"""twite's `environment` module, under LiteRT's name."""

from twite.environment import *  # noqa: F403
