import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import RngAlgorithm

from support.builder import Model, options
from support.cases import assert_refused, generates

OPERATOR = "STABLEHLO_RNG_BIT_GENERATOR"


def random_bits(m, type, algorithm, words):
    def state():
        values = m.rng.integers(0, 2**64, words, np.uint64)
        values[1:2] |= np.uint64(m.choice(0, 2**32 - 2, 2**64 - 2))  # so that the counter carries
        return values

    outputs = [m.tensor("uint64", [words]), m.tensor(type, m.shape(0, 3))]
    option = options("StablehloRngBitGeneratorOptions", algorithm=algorithm)
    m.op(OPERATOR, [m.input("uint64", [words], values=state)], outputs, option)


@generates(OPERATOR, variants=["int32", "uint32", "int64", "uint64"])
def test_random_bits(m, op, type):
    algorithm = m.choice(RngAlgorithm.DEFAULT, RngAlgorithm.PHILOX, RngAlgorithm.THREEFRY)
    random_bits(m, type, algorithm, 2 if algorithm == RngAlgorithm.THREEFRY else m.integer(2, 3))


@pytest.mark.parametrize(
    ("algorithm", "words", "message"),
    [
        (RngAlgorithm.PHILOX, 1, "must have 2 elements"),
        (RngAlgorithm.THREEFRY, 3, "must have 2 elements"),
        (3, 2, "algorithm 3 is unknown"),
    ],
)
def test_bad_generator_is_refused(algorithm, words, message):
    m = Model()
    random_bits(m, "int32", algorithm, words)
    assert_refused(m, message)
