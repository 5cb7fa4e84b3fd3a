"""A misspelt name in tw_node_integer or tw_node_float must not compile."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
KINDS = {"INTEGER": "BOOL|ENUM|INT32|INT64|SUBGRAPH", "FLOAT": "FLOAT"}


@pytest.mark.parametrize(
    ("call", "compiles"),
    [
        ('tw_node_integer(node, "adj_x")', True),
        ('tw_node_float(node, "beta")', True),
        ('tw_node_integer(node, "adjx")', False),
        ('tw_node_integer(node, "beta")', False),
        ('tw_node_float(node, "axis")', False),
    ],
)
def test_the_compiler_checks_names(call, compiles):
    source = f'#include "ops/op.h"\ndouble f(const tw_node *node) {{ return {call}; }}\n'
    command = ["cc", "-fsyntax-only", "-Isrc", "-Iinclude", "-xc", "-"]
    result = subprocess.run(command, input=source, cwd=ROOT, text=True, capture_output=True)
    assert (result.returncode == 0) == compiles, result.stderr
    assert compiles or "is not in TW_" in result.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_each_listed_name_is_a_field_of_its_kind(kind):
    header = (ROOT / "src/ops/option_names.h").read_text()
    listed = re.findall(r"X\(name, (\w+)\)", header.split(f"TW_{kind}_OPTIONS")[1].split("#")[0])
    sources = "".join(path.read_text() for path in (ROOT / "src/ops").rglob("*.c"))
    fields = re.findall(rf"(\w+),\s+(?:{KINDS[kind]})\b", sources)
    assert listed and set(listed) <= set(fields)
