"""Holds the table in docs/operators.md true. Run as a script, this file rewrites the table."""

import ctypes
import re
from collections import defaultdict
from itertools import count
from textwrap import fill

from ai_edge_litert.schema_py_generated import BuiltinOperator

from support import flex
from support.cases import DEFAULT_SEEDS, generated_model, generators
from support.engines import ROOT, on_twite
from support.flex.models import CUSTOM_LISTS, RANDOM, answers
from twite._library import lib

PAGE = ROOT / "docs" / "operators.md"
HEADER = "| Operator | Types | Variants that `cpu` takes |\n|---|---|---|\n"
FLEX_HEADING = "\n## List of Flex operators\n\n"
BUILTINS = {name for name in vars(BuiltinOperator) if name.isupper()}
# No converter writes these codes for an operator.
UNUSED_CODES = {
    *("CALL", "CONCAT_EMBEDDINGS", "CUSTOM", "DELEGATE"),
    "PLACEHOLDER_FOR_GREATER_OP_CODES",
}


def operator_types():
    """The types of each operator that has a kernel."""
    found, name, types = {}, ctypes.c_char_p(), ctypes.c_char_p()
    for index in count():
        if not lib.twite_inspect_operator(index, name, types):
            return found
        found[name.value.decode()] = (types.value or b"any* > any*").decode()


def cpu_takes(op, model):
    try:
        on_twite(model.build(), "cpu", fallback=False).allocate_tensors()
    except (ValueError, RuntimeError) as error:
        assert "fallback is off" in str(error)
        return not re.search(
            rf"\({re.escape(op)}\)", str(error)
        )  # a model may have other operators too
    return True


def cpu_cell(op):
    if op in CUSTOM_LISTS.values():
        return "all"
    verdicts = defaultdict(list)
    for generator, variant in generators()[op]:
        models = (generated_model(generator, op, variant, s)[0] for s in range(DEFAULT_SEEDS))
        verdicts[str(variant)] += [cpu_takes(op, model) for model in models]
    if all(map(all, verdicts.values())):
        return "all"
    taken = [name + "†" * (not all(each)) for name, each in verdicts.items() if any(each)]
    return ", ".join(taken) or "none"


def types_cell(types):
    return "<br>".join(f"`{form.strip()}`" for form in types.split(";")).replace("|", "\\|")


def current_page():
    """The table and the list of Flex operators end the page."""
    types = operator_types()
    flex_names = sorted(op.removeprefix("Flex") for op in types if op.startswith("Flex"))
    rows = [
        f"| {op} | {types_cell(types[op])} | {cpu_cell(op)} |\n"
        for op in sorted(types, key=lambda op: (op not in BUILTINS, op))
        if not op.startswith("Flex")
    ]
    start = PAGE.read_text("utf-8").partition(HEADER)[0]
    return start + HEADER + "".join(rows) + FLEX_HEADING + fill(", ".join(flex_names), 100) + ".\n"


def test_every_builtin_has_a_kernel():
    assert BUILTINS - set(operator_types()) == UNUSED_CODES


def test_every_operator_has_a_generator():
    flex_names = {f"Flex{op}" for op in [*flex.generators, *RANDOM]}
    assert {*generators(), *CUSTOM_LISTS.values(), *flex_names} == set(operator_types())


def test_table_is_current():
    stored, current = PAGE.read_text("utf-8").splitlines(), current_page().splitlines()
    assert stored == current, "run `python tests/project/test_operator_table.py`"


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
    cases = sum(map(len, generators().values())) * DEFAULT_SEEDS + len(answers())
    print(f"{len(operator_types())} operators, {cases} generated cases")
