"""LiteRT's `SignatureRunner` interface, on twite."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from .interpreter import Interpreter


class SignatureRunner:
    """One entry point of a model. All those of an interpreter share its resource variables."""

    def __init__(
        self, interpreter: Interpreter | None = None, signature_key: str | None = None
    ) -> None:
        if interpreter is None:
            raise ValueError("A SignatureRunner needs an interpreter")
        self._interpreter, self._runner = interpreter, interpreter._runner
        self._subgraph, self._inputs, self._outputs = self._runner.file.signature(signature_key)

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, Any]:
        """Takes every input by name, at any shape, and gives copies of the outputs by name."""
        if inputs.keys() != self._inputs.keys():
            raise ValueError(
                f"Invalid inputs {sorted(inputs)}: the signature takes {sorted(self._inputs)}"
            )
        arrays = {self._inputs[name]: np.asarray(value) for name, value in inputs.items()}
        self._runner.feed(self._subgraph, arrays)
        self._runner.run(self._subgraph)
        read = self._interpreter.get_tensor
        return {name: read(index, self._subgraph) for name, index in self._outputs.items()}

    def _details(self, ports: dict[str, int]) -> dict[str, dict[str, Any]]:
        return dict(zip(ports, self._interpreter._details(self._subgraph, list(ports.values()))))

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        return self._details(self._inputs)

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        return self._details(self._outputs)
