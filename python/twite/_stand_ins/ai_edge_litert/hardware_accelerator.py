"""twite's `hardware_accelerator` module, under LiteRT's name."""

from twite.hardware_accelerator import *  # noqa: F403
