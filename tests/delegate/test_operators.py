"""The generated cases of tests/operators, through the delegate."""

import os

import pytest

from support import flex
from support.cases import Check, assert_close, expected_results, generated_model, generators
from support.delegate import ON_OLD_LITERT, left_to_litert, on_delegate
from support.engines import on_litert, on_twite, results
from support.flex.models import model_of

SEEDS = int(os.environ.get("TWITE_TEST_SEEDS", 1 if ON_OLD_LITERT else 2))
LITERTS_OWN = {
    *("ASSIGN_VARIABLE", "READ_VARIABLE", "VAR_HANDLE"),
    *("HASHTABLE", "HASHTABLE_FIND", "HASHTABLE_IMPORT", "HASHTABLE_SIZE"),
    *("MULTINOMIAL", "RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM"),
    *("CALL_ONCE", "IF", "WHILE", "STABLEHLO_CASE", "STABLEHLO_COMPOSITE"),
    *("STABLEHLO_REDUCE_WINDOW", "STABLEHLO_SCATTER"),
    "odml.update_kv_cache",
}
# LiteRT refuses a file with any other StableHLO operator before it asks a delegate.
LOADABLE = """ADD AND CASE COMPOSITE GATHER MAXIMUM MINIMUM MULTIPLY PAD REDUCE_WINDOW
    RNG_BIT_GENERATOR SCATTER SHIFT_LEFT"""
UNLOADABLE = {op for op in generators() if op.startswith("STABLEHLO_")} - {
    f"STABLEHLO_{name}" for name in LOADABLE.split()
}


def python_can_feed(model, variant):
    """LiteRT's Python takes no array for these types, and misreads a scalar string."""
    unfit = {"bfloat16", "int2", *(["int4", "uint4", "complex128"] if ON_OLD_LITERT else [])}
    scalar_strings = (a[0].dtype == object and a[0].ndim == 0 for a in model.feeds.values())
    return str(variant).removeprefix("q") not in unfit and not any(scalar_strings)


def litert_loads(content):
    try:
        on_litert(content, "plain")
    except (ValueError, RuntimeError):
        assert ON_OLD_LITERT
        return False
    return True


def cases(op):
    for generator, variant in generators()[op]:
        for seed in range(SEEDS):
            model, check = generated_model(generator, op, variant, seed)
            content = model.build()
            if python_can_feed(model, variant) and litert_loads(content):
                yield f"{generator.__name__} {variant} {seed}", model, content, check or Check()


def check_case(op, name, model, content, check):
    interpreter = on_delegate(content)
    may_have_quant_spec = op == "FULLY_CONNECTED" and "float32-int2" in name
    in_blocks = any(t.quantization and t.quantization.details for t in model.record.tensors)
    # LiteRT does not show a delegate the shape of blocks, and an old one drops their scales.
    if may_have_quant_spec or "int4-tiles" in name or (in_blocks and ON_OLD_LITERT):
        assert left_to_litert(interpreter) == [op]
        return
    assert left_to_litert(interpreter) == []
    got = results(interpreter, model.feeds)
    # The same graph gives the same bits.
    assert_close(got, results(on_twite(content), model.feeds), tolerance=0)
    if not ON_OLD_LITERT:
        tolerance = check.tolerance if check.cpu_tolerance is None else check.cpu_tolerance
        steps = max(check.cpu_steps, check.ref_steps)
        assert_close(got, expected_results(model, content, check), tolerance, steps)


@pytest.mark.parametrize("op", sorted(set(generators()) - LITERTS_OWN - UNLOADABLE))
def test_is_taken_and_right(op):
    found = list(cases(op))
    if ON_OLD_LITERT and not found:
        pytest.skip("this LiteRT lacks the operator")
    assert found
    for name, *case in found:
        try:
            check_case(op, name, *case)
        except Exception as error:
            error.add_note(f"in {name}")
            raise


@pytest.mark.parametrize("op", sorted(LITERTS_OWN))
def test_is_left_to_litert(op):
    contents = [content for _, _, content, _ in cases(op)]
    if ON_OLD_LITERT and not contents:
        pytest.skip("this LiteRT lacks the operator")
    assert contents
    for content in contents:
        left = left_to_litert(on_delegate(content))
        assert op in left and set(left) <= LITERTS_OWN


@pytest.mark.parametrize("op", sorted(UNLOADABLE))
def test_never_reaches_the_delegate(op):
    generator, variant = generators()[op][0]
    with pytest.raises((ValueError, RuntimeError), match=r"(?i)builtin"):
        on_delegate(generated_model(generator, op, variant, 0)[0].build())


@pytest.mark.parametrize("op", sorted(flex.generators))
def test_flex_operator_is_taken_unless_it_has_state(op):
    name, calls = next(flex.cases(op))
    model, wanted = model_of(name, calls)
    interpreter = on_delegate(model.build())
    if "TensorList" in calls[0].op or calls[0].op == "VarHandleOp":
        assert f"Flex{op}" in left_to_litert(interpreter)
    else:
        assert_close(results(interpreter, model.feeds), wanted)
