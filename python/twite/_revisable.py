"""A runner whose intermediate tensors can be read, and whose weights can be written.

A network fuses its intermediates away and packs its weights, so both take a new network. A runner
on that, the successor, repeats the latest run if values are wanted. It then takes over before the
next run, so that a program which reads the same tensor after every run pays only once.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike, NDArray

from ._dataflow import Dataflow
from ._network import Network, Settings
from ._runner import Runner
from ._tensor import NotKeptError, Tensor, Values

# After this many repeats of one run, the next keeps every tensor.
_MOST_REPEATS = 3


class RevisableRunner(Runner):
    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self._weights: dict[int, Values] = {}
        self._has_new_weights = False
        self._deadline: float | None = None
        self._latest = 0  # the subgraph of the latest run
        self._has_run = False  # since the state was last reset
        # If the latest run was the first since then, the variable tensors that it started from.
        self._origin: dict[int, NDArray[Any]] | None = None
        self._successor: Runner | None = None
        self._repeats = 0  # of the latest run; the successor holds the results of the last
        self._successor_has_state = False

    @cached_property
    def _dataflow(self) -> Dataflow:
        return Dataflow(self.file)

    def _read(self, subgraph: int, index: int) -> NDArray[Any]:
        if subgraph == 0 and index in self._weights:
            return self._tensor(0, index).read(self._weights[index].address)
        try:
            return super()._read(subgraph, index)
        except NotKeptError:
            if index not in self._dataflow.results(subgraph):
                raise
        return self._recompute(subgraph, index)

    def view(self, index: int) -> NDArray[Any]:
        with self.lock:
            try:
                if index not in self._weights:
                    return super().view(index)
            except NotKeptError:
                pass
            array = self.read(0, index)
            array.flags.writeable = False
            return array

    def _write_anew(self, subgraph: int, tensor: Tensor, value: ArrayLike) -> None:
        index = tensor.index
        if subgraph or not tensor.is_constant or not self.file.tensor(0, index).is_constant:
            return super()._write_anew(subgraph, tensor, value)
        if self._has_run and self._dataflow.has_hidden_state:
            raise ValueError(
                f"Cannot set tensor {index}: a new weight would lose the state that earlier runs "
                "have left. Set it before the first invoke, or after reset_all_variables()"
            )
        self._weights[index] = tensor.encode(value)
        self._has_new_weights, self._successor, self._repeats, self._ready = True, None, 0, None

    def prepare(self, subgraph: int) -> None:
        with self.lock:
            self.require_no_views(subgraph)
            if self._has_new_weights:
                self._hand_over()
            super().prepare(subgraph)

    def _run_here(self, subgraph: int) -> None:
        with self.lock:
            self.require_no_views(subgraph)
            if self._successor or self._has_new_weights:
                self._hand_over()
            self._select(subgraph)
            variables = self.file.variables(subgraph)
            origin = None if self._has_run else {i: self.read(subgraph, i) for i in variables}
            self._latest, self._has_run, self._origin = subgraph, True, origin
            self._repeats, self._successor_has_state = 0, False
            super()._run_here(subgraph)
            if origin is not None or self._successor:
                self._ready = None  # the next run has to come this way too

    def reset(self) -> None:
        with self.lock:
            super().reset()
            self._has_run, self._ready = False, None

    def cancel(self) -> None:
        super().cancel()
        if successor := self._successor:
            successor.cancel()

    def set_deadline(self, seconds: float | None) -> None:
        with self.lock:
            super().set_deadline(seconds)
            self._deadline = seconds
            if self._successor:
                self._successor.set_deadline(seconds)

    def _recompute(self, subgraph: int, index: int) -> NDArray[Any]:
        successor = self._successor
        is_kept = successor is not None and _keeps(successor.network.settings, subgraph, index)
        is_exact = self._origin is not None and not self._dataflow.is_random
        if subgraph != self._latest or not (self.is_fresh or (is_kept and self._repeats)):
            raise self._unknown(index, "unless invoke has run since the inputs last changed")
        if self._dataflow.results(subgraph)[index] and not is_exact:
            raise self._unknown(index, "as it depends on state that has changed since")
        if successor is None or not is_kept:
            settings = (successor or self).network.settings
            if subgraph == 0 and self._repeats < _MOST_REPEATS:
                settings = settings._replace(keep=[*settings.keep, index])
            else:
                settings = settings._replace(keep_all=True)
            successor = self._new_runner(settings)
        elif self._repeats:
            return successor.read(subgraph, index)
        repeats, self._repeats, self._ready = self._repeats, 0, None
        self._successor, self._successor_has_state = successor, False
        successor.reset()
        self._copy_inputs(successor, [subgraph])
        for variable, values in (self._origin or {}).items():
            successor.write(subgraph, variable, values)
        successor.run(subgraph)
        self._repeats, self._successor_has_state = repeats + 1, is_exact
        return successor.read(subgraph, index)

    def _unknown(self, index: int, reason: str) -> ValueError:
        return ValueError(
            f"Tensor {index} was not kept, and cannot be computed again {reason}. To keep it, give "
            f"the interpreter keep=[{index}] or experimental_preserve_all_tensors=True"
        )

    def _new_runner(self, settings: Settings) -> Runner:
        file = self.file.with_constants(self._weights) if self._weights else self.file
        runner = Runner(Network(file, settings))
        runner.set_deadline(self._deadline)
        return runner

    def _copy_inputs(self, target: Runner, subgraphs: Sequence[int]) -> None:
        """Copies the variable tensors too."""
        for subgraph in subgraphs:
            indices = [*self.file.inputs(subgraph), *self.file.variables(subgraph)]
            target.feed(subgraph, {index: self.read(subgraph, index) for index in indices})

    def _hand_over(self) -> None:
        """Continues on the successor, if it can take the state and is worth its cost."""
        successor, dataflow = self._successor, self._dataflow
        if self._has_new_weights:
            self.require_no_views()
            successor = self._new_runner(self.network.settings)
        elif successor is None or not self._repeats:
            self._successor = None
            return
        elif self._views or (successor.network.settings.keep_all and not dataflow.has_state):
            return
        elif not self._has_run:
            successor.reset()
        elif dataflow.has_hidden_state and not self._successor_has_state:
            return
        self._copy_inputs(successor, sorted({subgraph for subgraph, _ in self._tensors}))
        self._continue_as(successor)
        self._successor, self._has_new_weights = None, False


def _keeps(settings: Settings, subgraph: int, index: int) -> bool:
    return settings.keep_all or (subgraph == 0 and index in settings.keep)
