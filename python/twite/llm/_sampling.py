"""Chooses the next token from the logits."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Sampler:
    """Keeps the `top_k` likeliest tokens, then the fewest of those whose share reaches `top_p`,
    and draws one. A `temperature` of 0 takes the likeliest, and a `top_k` of 0 keeps all."""

    def __init__(self, temperature: float, top_k: int, top_p: float, seed: int | None) -> None:
        if not 0 <= temperature < math.inf:
            raise ValueError(f"temperature must be 0 or more, not {temperature!r}")
        if not isinstance(top_k, (int, np.integer)) or top_k < 0:
            raise ValueError(f"top_k must be a whole number, or 0 for no limit, not {top_k!r}")
        if not 0 < top_p <= 1:
            raise ValueError(f"top_p must be above 0 and at most 1, not {top_p!r}")
        if seed is not None and seed < 0:
            raise ValueError(f"seed must be 0 or more, not {seed!r}")
        self._temperature, self._top_k, self._top_p = temperature, top_k, top_p
        self._random = np.random.default_rng(seed)

    def choose(self, logits: NDArray[Any]) -> int:
        best = int(logits.argmax())  # which is a NaN's place, if there is one
        if not math.isfinite(logits[best]):
            raise RuntimeError("The model's logits are not finite, so it is damaged or overflows")
        if not self._temperature:
            return best
        tokens = np.arange(logits.size)
        if 0 < self._top_k < logits.size:
            tokens = np.argpartition(logits, -self._top_k)[-self._top_k :]
        with np.errstate(over="ignore"):
            weights = np.exp((logits[tokens].astype(np.float64) - logits[best]) / self._temperature)
        if self._top_p < 1:
            # Together, the tokens under this bound cannot reach the nucleus, so they go unsorted.
            total = weights.sum()
            likely = np.flatnonzero(weights >= total * (1 - self._top_p) / weights.size)
            order = likely[np.argsort(-weights[likely], kind="stable")]
            order = order[: np.searchsorted(weights[order].cumsum(), total * self._top_p) + 1]
            tokens, weights = tokens[order], weights[order]
        sums = weights.cumsum()
        return int(tokens[np.searchsorted(sums, self._random.random() * sums[-1], "right")])
