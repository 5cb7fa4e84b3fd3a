"""Generated one-operator models, compared with LiteRT on every backend and instruction set.

A generator takes a seeded `Model`, the operator's name and a variant, which is usually a type. It
fills in the model, and may return a `Check`:

    @generates("SQUEEZE", variants=["float32", "qint8"])
    def test_squeeze(m, op, type): ...
"""

import os
import runpy
import zlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest

from .builder import RUNS, Model
from .engines import ISAS, ROOT, on_litert, on_twite, results

DEFAULT_SEEDS = 8  # models for each operator and variant
SEEDS = int(os.environ.get("TWITE_TEST_SEEDS", DEFAULT_SEEDS))


@dataclass
class Check:
    # LiteRT's kernels that give the expected values: "ref", or "plain" where it has no others.
    oracle: str = "ref"
    # Replaces the oracle where LiteRT is wrong or has no kernel. Maps inputs to outputs.
    expected: Callable | None = None
    # Allowed error of floats, as a share of the largest expected magnitude (at least 1).
    tolerance: float = 1e-5
    cpu_tolerance: float | None = None
    # Allowed error of integers.
    ref_steps: int = 0
    cpu_steps: int = 0


def assert_close(got, wanted, tolerance=1e-5, steps=0):
    """For two lists of arrays."""
    assert [(a.shape, a.dtype) for a in got] == [(a.shape, a.dtype) for a in wanted]
    for actual, expected in zip(got, wanted):
        if expected.dtype.kind in "fc":
            size = float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
            allowed = max(tolerance, 2 * np.finfo(expected.dtype).eps if tolerance else 0) * size
            np.testing.assert_allclose(actual, expected, rtol=0, atol=allowed)
        elif steps and expected.dtype.kind in "iu":
            np.testing.assert_allclose(actual.astype(int), expected.astype(int), rtol=0, atol=steps)
        else:
            np.testing.assert_array_equal(actual, expected)


def expected_results(model, content, check):
    if check.expected is None:
        return results(on_litert(content, check.oracle), model.feeds)
    runs = (check.expected(*(a[run] for a in model.feeds.values())) for run in range(RUNS))
    return [np.asarray(array) for outputs in runs for array in outputs]


def verify(model, check=None, seed=0):
    """Holds `ref`, and `cpu` at every level, to the expected values.

    Each level gets another thread count. With an even seed the best level has one thread, which is
    the default, and with an odd seed it has the most.
    """
    check, content = check or Check(), model.build()
    wanted = expected_results(model, content, check)
    got = results(on_twite(content, "ref"), model.feeds)
    assert_close(got, wanted, check.tolerance, check.ref_steps)
    tolerance = check.tolerance if check.cpu_tolerance is None else check.cpu_tolerance
    all_integer = all(a[0].dtype.kind not in "fc" for a in [*model.feeds.values(), *zip(wanted)])
    portable = None
    counts = range(1, len(ISAS) + 1)
    for threads, isa in zip(counts if seed % 2 else reversed(counts), ISAS):
        got = results(on_twite(content, "cpu", threads, isa=isa), model.feeds)
        assert_close(got, wanted, tolerance, max(check.cpu_steps, check.ref_steps))
        portable = portable or got
        if all_integer:
            assert_close(got, portable)


def generated_model(generator, op, variant, seed):
    model = Model([zlib.crc32(f"{generator.__name__} {op} {variant}".encode()), seed])
    return model, generator(model, op, variant)


def generates(*operators, variants):
    """Turns a generator into a test for each operator and variant, each over several seeds."""

    def decorate(generator):
        @pytest.mark.parametrize("variant", variants, ids=str)
        @pytest.mark.parametrize("op", operators)
        def test(op, variant):
            for seed in range(SEEDS):
                try:
                    verify(*generated_model(generator, op, variant, seed), seed)
                except Exception as error:
                    error.add_note(f"with seed {seed}")
                    raise

        test.generates = (generator, operators, variants)
        return test

    return decorate


@cache
def generators():
    """By operator, its pairs of a generator and a variant."""
    found = defaultdict(list)
    for path in sorted((ROOT / "tests" / "operators").glob("test_*.py")):
        for test in runpy.run_path(path).values():
            generator, operators, variants = getattr(test, "generates", (None, [], []))
            for op in operators:
                found[op] += [(generator, variant) for variant in variants]
    return dict(found)


def assert_refused(model, message):
    """Both backends refuse the model, at load or when it runs, with an error that matches."""
    for backend in ("ref", "cpu"):
        with pytest.raises((ValueError, RuntimeError), match=message):
            results(on_twite(model.build(), backend), model.feeds)
