"""Owns a `twite_runner`, and keeps threads, forks and views from corrupting it."""

from __future__ import annotations

import ctypes
import functools
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import Error, Poll, ResizeError, StepReport, lib, own, run, text
from ._network import Network
from ._storage import describe_storage
from ._tensor import Memory, Tensor

# Python sees Ctrl-C only between calls into C, so a run that may be long is made on another thread
# while the main one waits. That costs more than a small model does, hence these limits.
_LARGE_FILE, _LARGE_INPUT, _LONG_SECONDS = 16 << 20, 4 << 20, 0.25


class Step(NamedTuple):
    operator_index: int
    name: str
    kernel: str
    multiply_adds: int
    nanoseconds: int


def _watch_signals(raised: list[BaseException]) -> Iterator[bool]:
    """Runs Python's signal handlers each time it is resumed, and yields whether one has raised.

    A function would not do: Python runs them on entry, before any `try`, and ctypes then drops the
    exception.
    """
    while True:
        try:
            while True:
                yield bool(raised)
        except GeneratorExit:
            return
        except BaseException as exception:
            raised.append(exception)


class Runner:
    """Every use of the C runner but `cancel` happens under `lock`."""

    def __init__(self, network: Network) -> None:
        self.network, self.file = network, network.file
        self.lock = threading.RLock()
        self._cancelling = threading.RLock()  # keeps the C runner from being replaced meanwhile
        self.error = Error()
        self._handle: int | None = None
        self._selected = -1
        self._call: Callable[[], int]
        # The subgraph whose run needs nothing but `_call`: it is selected and quick, and has no
        # views and no new strings. For a small model, checking all that costs more than the run.
        self._ready: int | None = None
        self._tensors: dict[tuple[int, int], Tensor] = {}
        # Strings that inputs held during the last run, which outputs may still point into.
        self._retired: dict[int, dict[int, list[bytes]]] = {}
        self._views: weakref.WeakSet[Memory] = weakref.WeakSet()  # of the main subgraph
        self._may_be_long: dict[int, bool] = {}
        self._raised: list[BaseException] = []  # by signal handlers, during a prepare or run
        self._lost_in_fork = False
        self.is_fresh = False  # whether the latest run succeeded, and its inputs are as they were
        _runners.add(self)

    def _own(self, handle: int) -> None:
        self._release = own(self, lib.twite_runner_release, handle)
        arguments = ctypes.c_void_p.from_param(handle), ctypes.byref(self.error)
        self._call = functools.partial(run, *arguments)
        if self._has_loop():  # which can run for ever, however short the last run was
            watcher = _watch_signals(self._raised)
            next(watcher)
            self._poll = Poll(watcher.__next__)
            lib.twite_inspect_poll(handle, self._poll)
        self._handle = handle

    def _continue_as(self, other: Runner) -> None:
        """Takes the other's C runner and network in place of its own. There must be no views."""
        handle = other._select(0)
        other._release.detach()
        retired, other._handle = self._release, None
        with self._cancelling:
            self._own(handle)
        retired()
        self.network, self._tensors, self._retired = other.network, other._tensors, other._retired
        self._selected, self._ready = 0, None

    def _select(self, subgraph: int) -> int:
        """Gives the handle."""
        if self._lost_in_fork:
            raise RuntimeError("Another thread was using this interpreter when the process forked")
        if self._handle is None:
            network = self.network
            handle = lib.twite_runner_create(network.handle(), network.options, self.error)
            if not handle:
                raise self.error.as_exception(ValueError)
            self._own(handle)
        if subgraph != self._selected:
            self._selected, self._ready = -1, None
            if lib.twite_runner_select(self._handle, subgraph, self.error):
                raise self.error.as_exception(RuntimeError)
            self._selected = subgraph
        assert self._handle is not None
        return self._handle

    def _tensor(self, subgraph: int, index: int) -> Tensor:
        tensor = self._tensors.get((subgraph, index))
        if tensor is None:
            self.file.require_tensor(subgraph, index)
            tensor = Tensor(lib.twite_runner_tensor(self._select(subgraph), index))
            self._tensors[subgraph, index] = tensor
        return tensor

    def shape(self, subgraph: int, index: int) -> tuple[int, ...]:
        with self.lock:
            return self._tensor(subgraph, index).shape

    def details(self, subgraph: int, indices: Sequence[int]) -> list[dict[str, Any]]:
        """The details of a subgraph that cannot run are as the file has them."""
        self.file.tensor_count(subgraph)
        with self.lock:
            try:
                self._select(subgraph)
                tensors = [self._tensor(subgraph, index) for index in indices]
            except RuntimeError:
                tensors = [self.file.tensor(subgraph, index) for index in indices]
            found = [tensor.details() for tensor in tensors]
        for tensor, details in zip(tensors, found):
            may_have_blocks = tensor.dtype.kind in "iu" and not details["quantization"][0]
            if may_have_blocks or tensor.is_constant:
                describe_storage(self.file, subgraph, tensor.index, details)
        return found

    def read(self, subgraph: int, index: int) -> NDArray[Any]:
        with self.lock:
            tensor = self._tensors.get((subgraph, index))
            if tensor and tensor.source:
                array, place, former_place = tensor.source
                if place() == former_place:
                    return array.copy()
            return self._read(subgraph, index)

    def _read(self, subgraph: int, index: int) -> NDArray[Any]:
        tensor = self._tensor(subgraph, index)
        try:
            return tensor.read()
        except ValueError:
            if 0 not in tensor.shape or self.file.computes(subgraph, index):
                raise
            # Such are an LSTM's intermediates, which only carry scales.
            return np.empty(tensor.shape, tensor.dtype)

    def write(self, subgraph: int, index: int, value: ArrayLike) -> None:
        with self.lock:
            tensor = self._tensors.get((subgraph, index)) or self._tensor(subgraph, index)
            self.is_fresh = False
            array, window = np.asarray(value), tensor.window
            if window is not None and array.shape == window.shape and array.dtype == window.dtype:
                window[...] = array
            else:
                self._write_anew(subgraph, tensor, array)

    def _write_anew(self, subgraph: int, tensor: Tensor, value: ArrayLike) -> None:
        if tensor.type_name == "string":
            self._ready = None
            self._retired.setdefault(subgraph, {}).setdefault(tensor.index, tensor.strings)
        tensor.write(value)

    def feed(
        self, subgraph: int, inputs: Mapping[int, NDArray[Any]], keep_state: bool = False
    ) -> None:
        """Writes inputs at their own shapes. Resizes go first, since they reset variable inputs."""
        for index, array in inputs.items():
            if array.shape != self.shape(subgraph, index):
                self.resize(subgraph, index, array.shape, keep_state)
        for index, array in inputs.items():
            self.write(subgraph, index, array)

    def view(self, index: int) -> NDArray[Any]:
        with self.lock:
            self._ready = None
            tensor = self._tensor(0, index)
            if not tensor.is_plain:
                raise ValueError(
                    f"Tensor {index} is {tensor.type_name}, which NumPy cannot view in place; "
                    "use get_tensor and set_tensor"
                )
            address = tensor.address()
            fixed = tensor.is_constant or address in self.file.addresses
            memory = Memory(tensor, address, fixed, self)
            self._views.add(memory)
            if lib.twite_tensor_mutable_data(tensor.handle, None):
                self.is_fresh = False
            return np.asarray(memory)

    def has_views(self) -> bool:
        return bool(self._views)

    def require_no_views(self, subgraph: int = 0) -> None:
        if subgraph == 0 and self._views:
            raise RuntimeError(
                "There is at least 1 reference to internal data in the interpreter: an array from "
                "tensor(), or a slice of one. Keep the function that tensor() returns, or a copy."
            )

    def resize(
        self, subgraph: int, index: int, shape: Sequence[int], keep_state: bool = False
    ) -> None:
        """As in LiteRT, a new shape resets the variable tensors, unless `keep_state`."""
        is_valid = all(0 <= extent < 2**31 for extent in shape)
        if not is_valid or not 0 <= index < self.file.tensor_count(subgraph):
            raise ResizeError(f"Cannot resize tensor {index} to {list(shape)}")
        dims = (ctypes.c_int32 * len(shape))(*shape)
        with self.lock:
            self.require_no_views(subgraph)
            tensor, handle = self._tensor(subgraph, index), self._select(subgraph)
            size, is_new = lib.twite_tensor_bytes(tensor.handle), tuple(shape) != tensor.shape
            self._ready = None
            for each in self._tensors.values():
                each.window = None
            if lib.twite_runner_resize(handle, tensor.handle, len(shape), dims, self.error):
                raise self.error.as_exception(ResizeError)
            if lib.twite_tensor_bytes(tensor.handle) > max(size, _LARGE_INPUT):
                self._may_be_long[subgraph] = True
            self.is_fresh &= not is_new
            if is_new and not keep_state:
                for variable in self.file.variables(subgraph):
                    self._tensor(subgraph, variable).clear()

    def prepare(self, subgraph: int) -> None:
        with self.lock:
            self.require_no_views(subgraph)
            if lib.twite_runner_prepare(self._select(subgraph), self.error):
                raise self._failure()

    def run(self, subgraph: int) -> None:
        lock = self.lock
        try:  # `with` would add a twentieth to the run of a small model
            lock.acquire()
            if subgraph == self._ready:
                self.is_fresh = False
                if self._call():
                    raise self._failure()
                self.is_fresh = True
                return
        finally:
            lock.release()
        if subgraph not in self._may_be_long:
            self._may_be_long[subgraph] = self._looks_slow()
        if self._may_be_long[subgraph] and threading.current_thread() is threading.main_thread():
            self._run_aside(subgraph)
        else:
            self._run_here(subgraph)

    def _failure(self) -> BaseException:
        return self._raised.pop() if self._raised else self.error.as_exception(RuntimeError)

    def _looks_slow(self) -> bool:
        is_large = len(self.file.addresses) > _LARGE_FILE
        return is_large or self.network.settings.backends == "ref" or self._has_loop()

    def _has_loop(self) -> bool:
        count = self.file.subgraph_count()
        names = (name for s in range(count) for name in self.file.operator_names(s))
        return count > 1 and any(name.endswith("WHILE") for name in names)

    def _run_here(self, subgraph: int) -> None:
        with self.lock:
            self.require_no_views(subgraph)
            self._select(subgraph)
            self.is_fresh, start = False, time.perf_counter()
            if self._call():
                raise self._failure()
            self.is_fresh = True
            self._retired.pop(subgraph, None)
            is_long = self._may_be_long[subgraph] = time.perf_counter() - start > _LONG_SECONDS
            self._ready = None if is_long else subgraph

    def _run_aside(self, subgraph: int) -> None:
        failures: list[Exception] = []
        begun, done, abandoned = threading.Event(), threading.Event(), threading.Event()

        def work() -> None:
            begun.set()
            try:
                if not abandoned.is_set():
                    self._run_here(subgraph)
            except Exception as failure:
                failures.append(failure)
            done.set()

        thread = threading.Thread(target=work, name="twite", daemon=True)
        try:
            try:
                thread.start()
            except RuntimeError:  # out of threads, or Python is exiting
                work()
            while not done.wait(0.1):  # a signal that comes just before a wait does not end it
                pass
        except BaseException:
            abandoned.set()
            # A cancellation is lost on a run that has not quite started.
            while begun.is_set() and not done.wait(0.005):
                self.cancel()
            raise
        if thread.ident:
            thread.join()
        if failures:
            raise failures.pop()

    def reset(self) -> None:
        with self.lock:
            lib.twite_runner_reset(self._handle)

    def cancel(self) -> None:
        with self._cancelling:
            lib.twite_runner_cancel(self._handle)

    def set_deadline(self, seconds: float | None) -> None:
        with self.lock:
            if lib.twite_runner_set_deadline(self._select(0), seconds or 0, self.error):
                raise self.error.as_exception(ValueError)

    def profile(self, enabled: bool) -> None:
        with self.lock:
            lib.twite_inspect_profile(self._select(0), enabled)

    def steps(self) -> list[Step]:
        """Lists the steps of the main subgraph's plan, in order."""
        steps: list[Step] = []
        report = StepReport()
        with self.lock:
            while lib.twite_inspect_step(self._select(0), len(steps), report):
                names = text(report.name), text(report.kernel)
                steps.append(
                    Step(report.operator_index, *names, report.multiply_adds, report.nanoseconds)
                )
        return steps

    def check_after_fork(self) -> None:
        """A runner that a vanished thread held may be half way through a change."""
        self._cancelling = threading.RLock()
        if self.lock.acquire(blocking=False):
            self.lock.release()
            return
        if self._handle:
            self._release.detach()
        self.lock, self._lost_in_fork, self._tensors = threading.RLock(), True, {}
        self._handle = self._ready = None


_runners: weakref.WeakSet[Runner] = weakref.WeakSet()


def _after_fork() -> None:
    for runner in _runners:
        runner.check_after_fork()


if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_after_fork)
