"""twite refuses the versions of builtin operators that LiteRT refuses, and no others."""

import re

import pytest

from support.builder import Model
from support.engines import ROOT, on_litert, on_twite

BUILTINS = re.findall(r"^TW_BUILTIN\(\d+, (\w+)\)", (ROOT / "src/ops/table.inc").read_text(), re.M)


def complaint(engine, name, version):
    """The operands are wrong for most operators, but the version is checked first."""
    m = Model()
    m.op(name, [m.input("float32", [1])], m.tensor("float32"), version=version)
    try:
        engine(m.build())
    except (ValueError, RuntimeError) as error:
        return str(error)
    return ""


def litert(content):
    on_litert(content, "plain")


def twite(content):
    on_twite(content).allocate_tensors()


def test_the_newest_versions_are_literts():
    assert len(BUILTINS) > 150
    for name in BUILTINS:
        versions = range(1, 20) if name != "BROADCAST_TO" else range(2, 20)  # it has no version 1
        refused = next(v for v in versions if "Didn't find op" in complaint(litert, name, v))
        newest = max(refused - 1, 1)
        assert "it is version" not in complaint(twite, name, newest), name
        message = f"it is version {newest + 1}, and the newest that this twite knows is {newest};"
        assert message in complaint(twite, name, newest + 1), name


@pytest.mark.parametrize("version", [0, 1])
def test_an_old_file_may_leave_the_version_at_zero(version):
    assert complaint(twite, "NEG", version) == ""
