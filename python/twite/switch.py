"""Makes `tflite_runtime` and `ai_edge_litert` resolve to twite, for code that cannot be edited.

Put `import twite.switch` at the top of a program, or run the program as one of these:

    python -m twite.switch SCRIPT [ARGUMENT ...]
    python -m twite.switch -m MODULE [ARGUMENT ...]
"""

from __future__ import annotations

import importlib
import os
import runpy
import sys
from pathlib import Path

# Small packages of those names, with the metadata that checks of requirements look for. Being on
# `sys.path`, they also reach the processes that `multiprocessing` spawns.
_STAND_INS = str(Path(__file__).absolute().with_name("_stand_ins"))
_PACKAGES = "tflite_runtime", "ai_edge_litert"


def _switch() -> None:
    for package in _PACKAGES:
        loaded = sys.modules.get(package)
        if not loaded or getattr(loaded, "__git_version__", None) == "twite":
            continue
        if any(name.startswith(f"{package}.") for name in list(sys.modules)):
            raise ImportError(
                f"{package} is in use already. Import twite.switch before whatever imports it"
            )
        del sys.modules[package]
    sys.path.insert(0, _STAND_INS)
    for package in _PACKAGES:
        importlib.import_module(package)
    sys.path.insert(1, sys.path.pop(0))  # programs take the first entry for their own folder


def _main(arguments: list[str]) -> None:
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[is_module:]
    if not sys.argv or sys.argv[0].startswith("-"):
        wants_help = arguments in (["-h"], ["--help"])
        print(__doc__, file=sys.stdout if wants_help else sys.stderr)
        sys.exit(0 if wants_help else 2)
    if not is_module and not os.path.exists(sys.argv[0]):
        sys.exit(f"twite.switch: there is no file {sys.argv[0]!r}; give a module after -m")
    # Python has put the current folder first for `-m`, where a script expects its own.
    if not is_module and not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
    _switch()
    inherited = filter(None, [os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join([_STAND_INS, *inherited])
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _main(sys.argv[1:])
else:
    _switch()
