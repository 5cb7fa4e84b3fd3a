"""LiteRT's module of this name, for `twite.compiled_model`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class EnvironmentOptions:
    """twite loads no plugins, so only `compiler_cache_dir` has an effect: it keeps GPU programs."""

    runtime_path: str | None = None
    compiler_plugin_path: str = ""
    dispatch_library_path: str = ""
    compiler_cache_dir: str = ""


@dataclass
class Environment:
    """Models share nothing through it but its options."""

    options: EnvironmentOptions

    @classmethod
    def create(cls, options: EnvironmentOptions | str | None = None, **paths: Any) -> Environment:
        """The keywords are the fields of `EnvironmentOptions`."""
        if not isinstance(options, EnvironmentOptions):
            return cls(EnvironmentOptions(*filter(None, [options]), **paths))
        if any(paths.values()):
            raise ValueError("Give the paths in the options or as keywords, not in both")
        return cls(options)

    def close(self) -> None:
        """There is nothing to release."""

    def __enter__(self) -> Environment:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
