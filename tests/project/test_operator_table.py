"""Holds the table in docs/operators.md true. Run as a script, this file rewrites the table."""

import ctypes
import re
from collections import defaultdict
from itertools import count

from ai_edge_litert.schema_py_generated import BuiltinOperator

from support.cases import DEFAULT_SEEDS, generated_model, generators
from support.engines import ROOT, on_twite
from twite._library import lib

PAGE = ROOT / "docs" / "operators.md"
HEADER = "| Operator | Types | Variants that `cpu` takes |\n|---|---|---|\n"
CUSTOMS = {
    "AudioSpectrogram",
    "AveragePool3D",
    "Convolution2DTransposeBias",
    "MaxPool3D",
    "MaxPoolingWithArgmax2D",
    "MaxUnpooling2D",
    "Mfcc",
    "TFLite_Detection_PostProcess",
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
        return not re.search(rf"\({op}\)", str(error))  # a model may have other operators too
    return True


def cpu_cell(op):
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
    """The table ends the page."""
    rows = [
        f"| {op} | {types_cell(types)} | {cpu_cell(op)} |\n"
        for op, types in sorted(operator_types().items(), key=lambda row: (row[0] in CUSTOMS, row))
    ]
    return PAGE.read_text("utf-8").partition(HEADER)[0] + HEADER + "".join(rows)


def test_every_operator_has_a_kernel():
    names = set(operator_types())
    builtins = names & set(vars(BuiltinOperator))
    assert len(builtins) == 172
    assert names - builtins == CUSTOMS


def test_every_operator_has_a_generator():
    assert set(generators()) == set(operator_types())


def test_table_is_current():
    stored, current = PAGE.read_text("utf-8").splitlines(), current_page().splitlines()
    assert stored == current, "run `python tests/project/test_operator_table.py`"


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
    cases = sum(map(len, generators().values())) * DEFAULT_SEEDS
    print(f"{len(operator_types())} operators, {cases} generated cases")
