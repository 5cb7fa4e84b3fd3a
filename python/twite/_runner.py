"""Owns the C objects behind an interpreter."""

from __future__ import annotations

import ctypes
import functools
import os
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import NamedTuple

from numpy.typing import ArrayLike

from ._library import BORROW, Error, Options, StepReport, lib, run, text
from ._tensor import Tensor


class SignatureInfo(NamedTuple):
    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class Step(NamedTuple):
    operator_index: int
    name: str
    kernel: str
    multiply_adds: int
    nanoseconds: int


class Runner:
    """A model from a path or from bytes and, once something needs it, a runner for it."""

    def __init__(self, source: str | os.PathLike[str] | bytes, options: Options) -> None:
        self._error = Error()
        self._options = options
        self._content = source  # the model borrows it
        if isinstance(source, bytes):
            self._model = lib.twite_model_from_memory(source, len(source), BORROW, self._error)
        else:
            self._model = lib.twite_model_from_file(os.fsencode(source), self._error)
        if not self._model:
            raise self._error.as_exception(ValueError)
        self._own(lib.twite_model_release, self._model)
        self._handle: int | None = None
        self._selected = -1
        self._run: Callable[[], int]
        # Strings that inputs held during the last run, which outputs may still point into.
        self._retired: dict[int, dict[int, list[bytes]]] = {}
        self._tensors: dict[tuple[int, int], Tensor] = {}

    def _own(self, release: object, handle: int) -> None:
        assert callable(release)
        # At exit, a daemon thread may still be inside a run.
        weakref.finalize(self, release, handle).atexit = False

    def _start(self) -> int:
        network = lib.twite_network_create(self._model, self._options, self._error)
        handle: int | None = network and lib.twite_runner_create(
            network, self._options, self._error
        )
        notice = lib.twite_network_notice(network)
        lib.twite_network_release(network)
        if not handle:
            raise self._error.as_exception(RuntimeError if not network else ValueError)
        self._own(lib.twite_runner_release, handle)
        self._run = functools.partial(run, ctypes.c_void_p(handle), ctypes.byref(self._error))
        if notice:
            warnings.warn(text(notice), RuntimeWarning, stacklevel=2)
        return handle

    def select(self, subgraph: int) -> int:
        """The runner's handle, with the subgraph selected."""
        if self._handle is None:
            self._handle = self._start()
        if subgraph != self._selected:
            if lib.twite_runner_select(self._handle, subgraph, self._error):
                raise self._error.as_exception(RuntimeError)
            self._selected = subgraph
        return self._handle

    def subgraph_count(self) -> int:
        return int(lib.twite_model_subgraph_count(self._model))

    def tensor_count(self, subgraph: int) -> int:
        if not 0 <= subgraph < self.subgraph_count():
            raise ValueError(f"Invalid subgraph index {subgraph}")
        return int(lib.twite_model_tensor_count(self._model, subgraph))

    def tensor(self, subgraph: int, index: int) -> Tensor:
        key = (subgraph, index)
        if key not in self._tensors:
            count = self.tensor_count(subgraph)
            if not 0 <= index < count:
                raise ValueError(f"Invalid tensor index {index}: there are {count} tensors")
            self._tensors[key] = Tensor(lib.twite_runner_tensor(self.select(subgraph), int(index)))
        return self._tensors[key]

    def write(self, subgraph: int, index: int, value: ArrayLike) -> None:
        tensor = self.tensor(subgraph, index)
        if tensor.strings:
            self._retired.setdefault(subgraph, {}).setdefault(index, tensor.strings)
        tensor.write(value)

    def inputs(self) -> list[int]:
        count = lib.twite_model_input_count(self._model, 0)
        return [
            lib.twite_tensor_index(lib.twite_model_input(self._model, 0, i)) for i in range(count)
        ]

    def outputs(self) -> list[int]:
        count = lib.twite_model_output_count(self._model, 0)
        return [
            lib.twite_tensor_index(lib.twite_model_output(self._model, 0, i)) for i in range(count)
        ]

    def signatures(self) -> dict[str, SignatureInfo]:
        found = {}
        for i in range(lib.twite_model_signature_count(self._model)):
            each = lib.twite_model_signature(self._model, i).contents
            inputs, outputs = (
                dict(sorted((text(port.name), port.tensor) for port in ports))
                for ports in (each.inputs[: each.input_count], each.outputs[: each.output_count])
            )
            found[text(each.key)] = SignatureInfo(each.subgraph, inputs, outputs)
        return found

    def resize(self, subgraph: int, index: int, shape: Sequence[int]) -> None:
        if any(not 0 <= extent < 2**31 for extent in shape):
            raise ValueError(f"Cannot resize tensor {index} to {list(shape)}")
        dims = (ctypes.c_int32 * len(shape))(*shape)
        tensor = self.tensor(subgraph, index).handle
        if lib.twite_runner_resize(self.select(subgraph), tensor, len(shape), dims, self._error):
            raise self._error.as_exception(ValueError)

    def prepare(self, subgraph: int) -> None:
        if lib.twite_runner_prepare(self.select(subgraph), self._error):
            raise self._error.as_exception(RuntimeError)

    def run(self, subgraph: int) -> None:
        if subgraph != self._selected:
            self.select(subgraph)
        if self._run():
            raise self._error.as_exception(RuntimeError)
        if self._retired:
            self._retired.pop(subgraph, None)

    def reset(self) -> None:
        lib.twite_runner_reset(self._handle)

    def cancel(self) -> None:
        lib.twite_runner_cancel(self._handle)

    def set_deadline(self, seconds: float | None) -> None:
        if lib.twite_runner_set_deadline(self.select(0), seconds or 0, self._error):
            raise self._error.as_exception(ValueError)

    def profile(self, enabled: bool) -> None:
        lib.twite_inspect_profile(self.select(0), enabled)

    def steps(self) -> list[Step]:
        """What the plan of the main subgraph runs, in order."""
        steps: list[Step] = []
        report = StepReport()
        while lib.twite_inspect_step(self.select(0), len(steps), report):
            names = text(report.name), text(report.kernel)
            steps.append(
                Step(report.operator_index, *names, report.multiply_adds, report.nanoseconds)
            )
        return steps
