"""Float sums over a whole 4K picture keep their accuracy on the device."""

import pytest

from support.long_sums import CASES, check
from support.opencl import on_device


@pytest.mark.parametrize("case", ["global pool", "pool", "sum", "mean of columns", "softmax"])
def test_long_sum(case):
    check(CASES[case], lambda content: on_device(content, fallback=False))
