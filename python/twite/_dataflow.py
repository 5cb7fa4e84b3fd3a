"""Which of a model's values follow from its inputs alone, and which from earlier runs."""

from __future__ import annotations

from ._file import ModelFile

_RANDOM = {"RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"}
_RESOURCES = {"VAR_HANDLE", "HASHTABLE"}


class Dataflow:
    def __init__(self, file: ModelFile) -> None:
        self._file = file
        subgraphs = range(file.subgraph_count())
        self._names = [set(file.operator_names(subgraph)) for subgraph in subgraphs]
        self._stateful = {
            subgraph
            for subgraph in subgraphs
            if self._names[subgraph] & (_RANDOM | _RESOURCES) or file.variables(subgraph)
        }
        self._traced: dict[int, dict[int, bool]] = {}
        self.has_state = bool(self._stateful)
        self.is_random = any(names & _RANDOM for names in self._names)
        # The library holds this state where it cannot be copied, unlike variable tensors.
        self.has_hidden_state = any(
            names & (_RANDOM | _RESOURCES) or (subgraph and file.variables(subgraph))
            for subgraph, names in enumerate(self._names)
        )

    def results(self, subgraph: int) -> dict[int, bool]:
        """For each tensor that an operator writes, whether its values can depend on state."""
        if subgraph not in self._traced:
            self._traced[subgraph] = self._trace(subgraph)
        return self._traced[subgraph]

    def _trace(self, subgraph: int) -> dict[int, bool]:
        """A call is taken to reach any subgraph but its own."""
        calls_have_state = bool(self._stateful - {subgraph})
        variables, results = set(self._file.variables(subgraph)), dict[int, bool]()
        for position in range(len(self._file.operator_names(subgraph))):
            name, inputs, outputs = self._file.operator(subgraph, position)
            is_call = name in ("IF", "WHILE", "CALL") or name.startswith("STABLEHLO_")
            depends = (
                name in _RANDOM
                or name in _RESOURCES
                or name.startswith("HASHTABLE_")
                or name == "READ_VARIABLE"
                or (is_call and calls_have_state)
                or any(index in variables or results.get(index, False) for index in inputs)
            )
            results.update(dict.fromkeys(outputs, depends))
        return results
