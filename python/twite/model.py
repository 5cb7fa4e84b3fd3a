"""A model as a function from arrays to arrays."""

from __future__ import annotations

import os
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._file import ModelFile, SignatureInfo
from ._network import Network, Settings
from ._runner import Runner


class Port(NamedTuple):
    """An input or an output. real = scale * (stored - zero_point), unless `scale` is 0."""

    name: str
    shape: tuple[int, ...]  # -1 for an open dimension
    dtype: np.dtype[Any]
    scale: float
    zero_point: int


def load(
    model: str | os.PathLike[str] | bytes,
    *,
    part: str | None = None,
    signature: str | None = None,
    real: bool = False,
    deadline: float | None = None,
    threads: int = 1,
    backends: str | None = None,
    fallback: bool = True,
    isa: str | None = None,
    allow_fp16: bool = False,
    cache_directory: str | os.PathLike[str] | None = None,
    memory_budget: int | None = None,
) -> Model:
    """Opens a model from a path or from its bytes.

    `part` chooses a model of a bundle, and `signature` an entry point, other than the main one.
    With `real`, quantized inputs and outputs are given as real numbers. A run that lasts over
    `deadline` seconds raises `DeadlineError`. The other options are those of `Interpreter`.
    """
    settings = Settings(
        threads, backends, fallback, isa, allow_fp16, cache_directory, memory_budget
    )
    source = model if isinstance(model, (str, os.PathLike)) else bytes(memoryview(model))
    return Model(source, settings, signature, real, deadline, part)


class Model:
    """What `load` returns. It pickles, survives a fork, and may be called from many threads."""

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes,
        settings: Settings,
        signature: str | None,
        real: bool,
        deadline: float | None,
        part: str | None = None,
    ) -> None:
        self._arguments = settings, signature, real, deadline
        self._real, self._deadline = real, deadline
        file = self._file = ModelFile.open(source, part)
        if signature is None:
            main = (each for each in file.signatures().values() if each.subgraph == 0)
            entry = next(main, SignatureInfo(0, {}, {}))
        else:
            entry = file.signature(signature)
        self._subgraph = entry.subgraph
        self._inputs, self._outputs = file.inputs(entry.subgraph), file.outputs(entry.subgraph)
        self.inputs = self._ports(self._inputs, entry.inputs)
        self.outputs = self._ports(self._outputs, entry.outputs)
        # Calls that share state take turns on one runner. Others each take a runner that is idle.
        self._is_stateful = _is_stateful(file)
        self._start(settings)
        self._idle.append(self._add_runner())
        _models.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (bytes(self._file.content()), *self._arguments)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{port.name}: {port.dtype.name}{list(port.shape)}" for port in ports)
            for ports in (self.inputs, self.outputs)
        )
        return f"<twite.Model ({inputs}) -> ({outputs})>"

    def __call__(self, /, *values: ArrayLike, **named: ArrayLike) -> Any:
        """Takes the inputs by position or name. Gives an array, or for several outputs a tuple."""
        given = zip(self.inputs, self._in_order(values, named))
        arrays = [_to_stored(port, np.asarray(value), self._real) for port, value in given]
        arrays = _with_batch_dimension(self.inputs, arrays)
        if self._is_stateful:
            with self._turn:
                results = self._run(arrays)
        else:
            results = self._run_by_rows(arrays) or self._run(arrays)
        if self._real:
            results = [_to_real(port, result) for port, result in zip(self.outputs, results)]
        return results[0] if len(results) == 1 else tuple(results)

    def reset(self) -> None:
        """Restores the state that carries over between calls."""
        with self._turn:
            for runner in self._runners:
                runner.reset()

    def _ports(self, indices: list[int], named: dict[str, int]) -> tuple[Port, ...]:
        names = {index: name for name, index in named.items()}
        return tuple(
            Port(
                names.get(t.index, t.name), t.shape_signature, t.dtype, *t.details()["quantization"]
            )
            for t in (self._file.tensor(self._subgraph, index) for index in indices)
        )

    def _start(self, settings: Settings) -> None:
        self._network, self._turn = Network(self._file, settings), threading.Lock()
        self._runners: list[Runner] = []
        self._idle: list[Runner] = []

    def _add_runner(self) -> Runner:
        runner = Runner(self._network)
        runner.set_deadline(self._deadline)
        self._runners.append(runner)
        return runner

    def _check_after_fork(self) -> None:
        """A call in another thread may have left the network half way through a change."""
        if len(self._idle) < len(self._runners) or self._turn.locked():
            self._start(self._network.settings)

    def _in_order(self, values: tuple[ArrayLike, ...], named: dict[str, ArrayLike]) -> list[Any]:
        rest = [port.name for port in self.inputs[len(values) :]]
        if len(values) > len(self.inputs) or sorted(named) != sorted(rest):
            raise TypeError(
                f"The model takes {[port.name for port in self.inputs]}, but got {len(values)} "
                f"inputs by position and {list(named)} by name"
            )
        return [*values, *(named[name] for name in rest)]

    def _run_by_rows(self, arrays: list[NDArray[Any]]) -> list[NDArray[Any]] | None:
        """Runs a batch that the model can take only row by row. Returns None for any other."""
        sizes = {array.shape[:1] for array in arrays}
        if len(sizes) != 1 or min(sizes) <= (1,):
            return None
        if not all(
            port.shape[:1] == (1,) and _fits(port, (1, *array.shape[1:]))
            for port, array in zip(self.inputs, arrays)
        ):
            return None
        rows = []
        for i in range(len(arrays[0])):
            rows.append(self._run([array[i : i + 1] for array in arrays]))
            if any(result.shape[:1] != (1,) for result in rows[-1]):
                return None
        return [np.concatenate(parts) for parts in zip(*rows)]

    def _run(self, arrays: list[NDArray[Any]]) -> list[NDArray[Any]]:
        for port, array in zip(self.inputs, arrays):
            if not _fits(port, array.shape):
                raise ValueError(
                    f"Input {port.name!r} has shape {list(array.shape)}, "
                    f"but the model takes {list(port.shape)}"
                )
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = self._add_runner()
        try:
            runner.feed(self._subgraph, dict(zip(self._inputs, arrays)), keep_state=True)
            runner.run(self._subgraph)
            return [runner.read(self._subgraph, index) for index in self._outputs]
        finally:
            self._idle.append(runner)


def _is_stateful(file: ModelFile) -> bool:
    for subgraph in range(file.subgraph_count()):
        names = file.operator_names(subgraph)
        if {"VAR_HANDLE", "RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"} & set(names):
            return True
        if file.variables(subgraph):
            return True
    return False


def _fits(port: Port, shape: tuple[int, ...]) -> bool:
    """A file stores an input of unknown rank as it does a scalar."""
    if not port.shape or shape == port.shape:
        return True
    return len(shape) == len(port.shape) and all(s in (-1, n) for s, n in zip(port.shape, shape))


def _with_batch_dimension(
    ports: tuple[Port, ...], arrays: list[NDArray[Any]]
) -> list[NDArray[Any]]:
    """Makes a batch of one from a single example, where the shapes can mean nothing else."""
    for port, array in zip(ports, arrays):
        if array.ndim < len(port.shape):
            break
    else:
        return arrays
    batched = [a[None] if _lacks_batch_dimension(p, a.shape) else a for p, a in zip(ports, arrays)]
    sizes = {a.shape[0] for p, a in zip(ports, batched) if a.ndim and p.shape[:1] in ((1,), (-1,))}
    return batched if sizes == {1} else arrays


def _lacks_batch_dimension(port: Port, shape: tuple[int, ...]) -> bool:
    first, last = (1, *shape), (*shape, 1)
    is_one_short = 0 < len(shape) == len(port.shape) - 1
    return is_one_short and _fits(port, first) and (first == last or not _fits(port, last))


def _to_stored(port: Port, array: NDArray[Any], real: bool) -> NDArray[Any]:
    """Converts only where no more than float precision is lost."""
    wanted, given = port.dtype.kind, array.dtype.kind
    if real and port.scale and wanted in "iu" and given in "fiub":
        if np.isnan(array).any():
            raise ValueError(f"Input {port.name!r} is quantized, and cannot hold a NaN")
        steps = array.astype(np.float64) / port.scale
        rounded = np.trunc(steps + np.copysign(0.5, steps)) + port.zero_point
        limits = np.iinfo(port.dtype)
        return np.asarray(np.clip(rounded, limits.min, limits.max), port.dtype)
    if array.dtype == port.dtype or wanted == "S":
        return array
    if given not in {"c": "cfiub", "f": "fiub", "b": "b"}.get(wanted, "iub"):
        hint = "; load the model with real=True to have it quantized" if port.scale else ""
        raise ValueError(f"Input {port.name!r} takes {port.dtype}, not {array.dtype}{hint}")
    converted = array.astype(port.dtype)
    if wanted in "iu" and not np.array_equal(converted, array):
        raise ValueError(f"Input {port.name!r} has values outside the range of {port.dtype}")
    return converted


def _to_real(port: Port, array: NDArray[Any]) -> NDArray[Any]:
    if not port.scale or array.dtype.kind not in "iu":
        return array
    return np.asarray((array.astype(np.float64) - port.zero_point) * port.scale, np.float32)


_models: weakref.WeakSet[Model] = weakref.WeakSet()


def _after_fork() -> None:
    for model in _models:
        model._check_after_fork()


if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_after_fork)
