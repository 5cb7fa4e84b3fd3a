"""A program that was built against a release must run on today's libraries.

Each folder here is a release, with its `twite.h` and the symbols that each of its libraries
exported. The layouts of TensorFlow Lite's structs are pinned in compat/layout.c instead.
"""

import platform
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/twite.h"))
HEADER = (ROOT / "include/twite.h").read_text()
SONAMES = {"libtwite.so": "libtwite.so.0", "libtensorflowlite_c.so": "libtensorflowlite_c.so"}
ABIS = [[], ["-m32"]] if platform.machine() == "x86_64" else [[]]

for_each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def without_comments(header):
    return re.sub(r"/\*.*?\*/", "", header, flags=re.S)


def structs(header):
    """Maps each struct to the names of its members."""
    found = re.findall(r"struct (twite_\w+) \{(.*?)\}", header, re.S)
    member = r"\(\*(\w+)\)\(.*\);|(\w+)(?:\[.*\])?;"
    return {name: [a or b for a, b in re.findall(member, body)] for name, body in found}


def renamed(text):
    return text.replace("twite_", "old_").replace("TWITE_", "OLD_")


def conditions(old, new):
    """Yields C expressions that hold if `new` is compatible with `old`."""
    for name in re.findall(r"(TWITE_\w+)(?: =| \d)", old):
        yield f"(int){name} == (int){renamed(name)}"
    new_structs = structs(new)
    for name, members in structs(old).items():
        before, grows = renamed(name), members[0] == "size"
        yield f"sizeof({name}) {'>=' if grows else '=='} sizeof({before})"
        for member in members:
            yield f"offsetof({name}, {member}) == offsetof({before}, {member})"
            yield f"sizeof((({name} *)0)->{member}) == sizeof((({before} *)0)->{member})"
        # An old caller leaves garbage in its padding, so nothing may be read from there.
        for member in set(new_structs.get(name, [])) - {*members, "padding"}:
            yield f"offsetof({name}, {member}) >= sizeof({before})"


def complaints(release, header, flags=()):
    """The compiler holds the header to those conditions, and to the old prototypes."""
    old, new = without_comments((release / "twite.h").read_text()), without_comments(header)
    prototypes = re.findall(r"^TWITE_API[^;]*;", old, re.M)
    checks = [f'_Static_assert({each}, "{each}");' for each in conditions(old, new)]
    source = "\n".join([new, renamed(old), *prototypes, *checks])
    command = ["cc", *flags, "-ffreestanding", "-fsyntax-only", "-xc", "-"]
    done = subprocess.run(command, input=source, text=True, capture_output=True)
    return done.stderr if done.returncode else ""


def test_there_is_a_release():
    assert RELEASES


@for_each_release
@pytest.mark.parametrize("flags", ABIS, ids=str)
def test_types_and_prototypes_are_unchanged(release, flags):
    assert complaints(release, HEADER, flags) == ""


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        ("TWITE_BAD_DATA = 6", "TWITE_BAD_DATA = 66", "TWITE_BAD_DATA"),
        ("TWITE_MAX_RANK 8", "TWITE_MAX_RANK 9", "TWITE_MAX_RANK"),
        ("message[4092]", "message[4096]", "twite_error"),
        ("int32_t threads;", "int64_t threads;", "threads"),
        ("bool keep_all;", "bool keep_all;\nbool in_a_gap;", "in_a_gap"),
        ("bool run_sets_shapes;", "bool run_sets_shapes;\nbool in_the_tail;", "in_the_tail"),
        ("double seconds", "float seconds", "twite_runner_set_deadline"),
    ],
)
def test_a_break_is_noticed(before, after, named):
    assert before in HEADER
    assert named in complaints(RELEASES[0], HEADER.replace(before, after))


@for_each_release
@pytest.mark.parametrize("name", ["libtwite.so", "libtwite_delegate.so", "libtensorflowlite_c.so"])
def test_every_symbol_is_still_exported(release, name):
    library = ROOT / "build" / name
    exported = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
    released = (release / f"{name}.txt").read_text().split()
    assert released and set(released) - set(exported.split()) == set()
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    assert name not in SONAMES or f"soname: [{SONAMES[name]}]" in dynamic
