"""LiteRT's `SignatureRunner` interface, on twite."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._runner import Runner, SignatureInfo


class SignatureRunner:
    """One entry point of a model. All those of an interpreter share its resource variables."""

    def __init__(self, runner: Runner, signature: SignatureInfo) -> None:
        self._runner = runner
        self._subgraph, self._inputs, self._outputs = signature

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, NDArray[Any]]:
        """Takes every input by name, at any shape, and gives copies of the outputs by name."""
        if inputs.keys() != self._inputs.keys():
            raise ValueError(
                f"Invalid inputs {sorted(inputs)}: the signature takes {sorted(self._inputs)}"
            )
        runner, subgraph = self._runner, self._subgraph
        for name, value in inputs.items():
            array, index = np.asarray(value), self._inputs[name]
            if array.shape != runner.tensor(subgraph, index).shape:
                runner.resize(subgraph, index, array.shape)
            runner.write(subgraph, index, array)
        runner.run(subgraph)
        return {name: runner.tensor(subgraph, i).read() for name, i in self._outputs.items()}

    def _details(self, ports: dict[str, int]) -> dict[str, dict[str, Any]]:
        return {name: self._runner.tensor(self._subgraph, i).details() for name, i in ports.items()}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        return self._details(self._inputs)

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        return self._details(self._outputs)
