"""Which folder may include which."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PUBLIC = ["twite.h", "twite_inspect.h"]

FROM_THE_BUILD = ["opencl_sources.inc", "page_css.inc", "selection.inc", "cross/simde_intrinsics.h"]

# A folder may also include its own headers, and whatever these may.
USES = {
    "src/os": [],
    "src/base": ["src/os", "twite.h"],
    "src/kernels": ["src/base"],
    "src/model": ["src/base"],
    "src/graph": ["src/base"],
    "src/ops": ["src/graph"],
    "src/import": ["src/model", "src/ops"],
    "src/passes": ["src/ops"],
    "src/plan": ["src/ops"],
    "src/backends": ["src/plan"],
    "src/backends/cpu": ["src/backends", "src/kernels"],
    "src/backends/opencl": ["src/backends"],
    "src/runtime": ["src/import", "src/passes", "src/backends", *PUBLIC],
    "cli": PUBLIC,
    "compat": ["twite.h"],
    "compat/c_api": ["compat/delegate"],
    "compat/cpp": ["compat/c_api"],
    "compat/armnn": ["compat", *PUBLIC],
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


# The parts of standard C that make no system call, and the compilers' own headers.
PORTABLE_HEADER = re.compile(
    r"(assert|complex|ctype|float|inttypes|limits|math|string|std(align|arg|atomic|bool|def|int|io|lib)"
    r"|\w+intrin|arm_\w+|wasm_simd128|sanitizer/\w+)\.h|\w+\.inc"
)
# These reach the system through the headers above.
SYSTEM_FUNCTION = re.compile(r"\b(getenv|fopen|f?printf|f?puts|posix_memalign|aligned_alloc)\(")


def test_only_the_os_folder_calls_the_system():
    sources = [path for path in (ROOT / "src").rglob("*.[ch]") if layer_of(path) != "src/os"]
    assert sources
    for source in sources:
        text = source.read_text()
        for name in re.findall(r"^#\s*include <(.+?)>", text, re.MULTILINE):
            assert PORTABLE_HEADER.fullmatch(name), f"{source} includes {name}"
        assert not SYSTEM_FUNCTION.findall(text), source
