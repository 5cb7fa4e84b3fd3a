"""Holds a network on `cpu` to one answer at every instruction-set level and thread count."""

from itertools import cycle

import pytest

from support.cases import assert_close
from support.engines import ISAS, kernels, on_litert, on_twite, results
from support.layers import RELU6

SETTINGS = [(ISAS[-1], 1), (ISAS[-1], 8), *zip(ISAS[:-1], cycle([2, 3, 5]))]
in_all_types = pytest.mark.parametrize("variant", ["float32", "qint8", "quint8", "qint16-int8"])
in_bytes_and_floats = pytest.mark.parametrize("variant", ["float32", "qint8", "quint8"])
in_signed_types = pytest.mark.parametrize("variant", ["float32", "qint8"])


def cases(names, *rows):
    return pytest.mark.parametrize(names, rows, ids=lambda value: str(value).replace(" ", ""))


def check(n, word, *, wanted=None, steps=None):
    """Holds all levels to LiteRT. `word` is in a kernel's name, and `steps` counts the kernels."""
    content = n.build()
    wanted = wanted or results(on_litert(content, "plain"), n.feeds)
    first = None
    for isa, threads in SETTINGS:
        interpreter = on_twite(content, "cpu", threads, isa=isa)
        interpreter.allocate_tensors()
        ran = kernels(interpreter)
        assert any(word in name for name in ran), (isa, ran)
        assert steps in (None, len(ran)), (isa, ran)
        got = results(interpreter, n.feeds)
        assert_close(got, wanted, 5e-5, steps=1)
        first = first or got
        if n.type != "float32":
            assert_close(got, first)


def on_ref(n):
    """For what LiteRT lacks. The operator tests hold `ref` to NumPy there."""
    return results(on_twite(n.build(), "ref"), n.feeds)


def epilogue(n, y):
    """With an operand of each spread, after a residual."""
    y = n.binary("ADD", y, n.start(*y.shape))
    y = n.binary("MUL", n.silu(y), n.operand(y, y.shape[-1:]))
    y = n.binary("SUB", n.start(*y.shape[:-1], 1), y)
    return n.binary("MUL", y, n.operand(y, []), RELU6)


def check_with_epilogue(n, y, word):
    """Differences of one step would add up, so integers are held to the nodes run one by one."""
    if y.type == "qint16":  # whose functions of one element have no kernels
        return
    n.record.outputs = []
    epilogue(n, y)
    unfused = on_twite(n.build(), experimental_preserve_all_tensors=True)
    check(n, word, wanted=results(unfused, n.feeds) if y.quant else None, steps=1)
