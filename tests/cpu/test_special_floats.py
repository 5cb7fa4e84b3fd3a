"""NaN, infinity and denormal inputs give alike results at every instruction-set level."""

import numpy as np
import pytest

from support.builder import Model
from support.cases import assert_close, generated_model, generators
from support.engines import ISAS, kernels, on_twite, results
from support.graphs import apply

SEEDS = 3
SPECIALS = {
    "nan": [np.nan, -np.nan],
    "infinity": [np.inf, -np.inf],
    "denormal": [1e-40, -1e-40, 1e-45],
}


def models_with_floats(op):
    for generator, variant in generators()[op]:
        for seed in range(SEEDS):
            model, check = generated_model(generator, op, variant, seed)
            if any(arrays[0].dtype.kind in "fc" for arrays in model.feeds.values()):
                yield variant, seed, model, check


# The others take only integers, bools or strings, which have no special values.
OPERATORS = [op for op in sorted(generators()) if any(models_with_floats(op))]


def sprinkled(model, specials):
    def sprinkle(values):
        if values.dtype.kind not in "fc":
            return values
        share = model.choice(1 / max(values.size, 1), 0.05, 1)
        chosen = model.rng.choice(np.array(specials, values.dtype), values.shape)
        return np.asarray(np.where(model.rng.random(values.shape) < share, chosen, values))

    return {index: [sprinkle(each) for each in arrays] for index, arrays in model.feeds.items()}


def outcome(interpreter, feeds):
    try:
        return results(interpreter, feeds)
    except RuntimeError as error:
        return str(error)


def compare_levels(content, feeds, tolerance, steps):
    interpreters = [on_twite(content, isa=isa) for isa in ISAS]
    portable, *others = (outcome(each, feeds) for each in interpreters)
    for isa, got in zip(ISAS[1:], others):
        try:
            if isinstance(portable, str) or isinstance(got, str):
                assert got == portable
                continue
            assert_close(got, portable, tolerance, steps)
        except AssertionError as error:
            error.add_note(f"at level {isa}, with kernels {kernels(interpreters[0])}")
            raise


@pytest.mark.skipif(len(ISAS) == 1, reason="there is only one level")
@pytest.mark.parametrize("kind", SPECIALS)
@pytest.mark.parametrize("op", OPERATORS)
def test_levels_agree(op, kind):
    for variant, seed, model, check in models_with_floats(op):
        tolerance = max(check.cpu_tolerance or 0, check.tolerance, 1e-5) if check else 1e-5
        steps = check.cpu_steps if check else 0
        feeds = sprinkled(model, SPECIALS[kind])
        try:
            compare_levels(model.build(), feeds, tolerance, steps)
        except AssertionError as error:
            error.add_note(f"for {variant}, seed {seed}")
            raise


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("threads", [1, 2])
def test_denormals_are_zero_in_a_run_and_not_after_it(isa, threads):
    m = Model()
    x = m.input("float32", [100_000], values=np.full(100_000, 1e-40))
    apply(m, "MUL", x, m.constant("float32", [1e30]))
    assert not results(on_twite(m.build(), "cpu", threads, isa=isa), m.feeds)[0].any()
    assert np.float32(1e-40) * np.float32(1e30) > 0
