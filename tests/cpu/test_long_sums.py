"""Float sums over a whole 4K picture keep their accuracy."""

import pytest

from support.engines import ISAS, on_twite
from support.long_sums import CASES, ON_REFERENCE_ONLY, check


@pytest.mark.parametrize("case", CASES)
def test_cpu(case):
    """The narrowest vectors make the longest chains of additions."""
    check(CASES[case], on_twite, lambda content: on_twite(content, isa=ISAS[0]))


@pytest.mark.parametrize("case", CASES | ON_REFERENCE_ONLY)
def test_ref(case):
    check((CASES | ON_REFERENCE_ONLY)[case], lambda content: on_twite(content, "ref"))
