"""For tests of the steps into which the cpu backend fuses several operators."""

from .builder import options
from .cases import assert_close
from .engines import ISAS, kernels, on_twite, results
from .graphs import apply


def number(m, value):
    return m.constant("float32", value)


def binary(m, name, a, b, activation=0):
    """ADD, SUB, MUL or DIV."""
    option = options(name.title() + "Options", fusedActivationFunction=activation)
    return apply(m, name, a, b, option=option)


def steps_on_cpu(model, tolerance=1e-5, steps=0):
    """Holds every level to `ref`, and its integers to the others'. Returns the kernels that ran."""
    content = model.build()
    wanted, portable = results(on_twite(content, "ref"), model.feeds), None
    for threads, isa in enumerate(ISAS, 1):
        interpreter = on_twite(content, "cpu", threads, isa=isa)
        got = results(interpreter, model.feeds)
        assert_close(got, wanted, tolerance, steps)
        portable = portable or got
        if got[0].dtype.kind != "f":
            assert_close(got, portable)
    return kernels(interpreter)
