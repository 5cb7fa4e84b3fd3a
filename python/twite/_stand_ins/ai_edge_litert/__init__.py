"""Stands in for the package of this name, on twite. It has the modules that run models."""

__version__ = "2.4.1"
__git_version__ = "twite"
