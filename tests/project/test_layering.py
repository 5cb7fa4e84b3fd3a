"""Which folder may include which."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PUBLIC = ["twite.h", "twite_inspect.h"]

FROM_THE_BUILD = ["opencl_sources.inc", "cross/simde_intrinsics.h"]

# A folder may also include its own headers, and whatever these may.
USES = {
    "src/base": ["twite.h"],
    "src/kernels": ["src/base"],
    "src/model": ["src/base"],
    "src/graph": ["src/base"],
    "src/ops": ["src/graph"],
    "src/import": ["src/model", "src/ops"],
    "src/passes": ["src/ops"],
    "src/backends": ["src/ops"],
    "src/backends/cpu": ["src/backends", "src/kernels"],
    "src/backends/opencl": ["src/backends"],
    "src/runtime": ["src/import", "src/passes", "src/backends", *PUBLIC],
    "cli": PUBLIC,
    "compat": ["twite.h"],
    "compat/c_api": ["compat"],
    "compat/cpp": ["compat/c_api"],
    "compat/armnn": PUBLIC,
    "compat/delegate": ["compat", "src/runtime"],
}


def allowed(layer):
    return {layer}.union(*map(allowed, USES.get(layer, [])))


def layer_of(path):
    if path.parent == ROOT / "include":
        return path.name
    return max((layer for layer in USES if path.is_relative_to(ROOT / layer)), key=len)


def test_includes_follow_the_layers():
    files = (path for top in ("src", "cli", "compat") for path in (ROOT / top).rglob("*"))
    sources = [path for path in files if path.suffix in (".c", ".h", ".cpp", ".hpp")]
    assert sources
    for source in sources:
        for name in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE):
            if name in FROM_THE_BUILD:
                continue
            top = ROOT / source.relative_to(ROOT).parts[0]
            own = ROOT / layer_of(source) / "include"
            folders = source.parent, own, top, top / "include", ROOT / "include", ROOT / "src"
            places = (folder / name for folder in folders)
            header = next(filter(Path.exists, places)).resolve()
            assert layer_of(header) in allowed(layer_of(source)), f"{source} includes {name}"
