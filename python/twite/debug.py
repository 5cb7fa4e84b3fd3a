"""Compares twite with LiteRT itself, layer by layer. It needs the ai-edge-litert package."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._file import ModelFile
from ._library import lib
from ._network import Network, Settings
from ._runner import Runner

__all__ = ["Comparison", "Difference", "Layer", "compare_with_litert"]

_RESOLVERS = {
    "ref": "BUILTIN_REF",
    "plain": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
    "xnnpack": "AUTO",
}
# The limits of `twite compare`, in decibels.
_ALIKE_SQNR, _HALF_SQNR, _ROUNDED_SQNR = 60, 40, 15


class Difference(NamedTuple):
    """In real values, with LiteRT's as the signal. A NaN on one side makes them infinite."""

    largest: float
    rmse: float
    byte_rmse: float
    sqnr: float  # in decibels
    largest_steps: float | None  # for a quantized tensor


class Layer(NamedTuple):
    """One result of an operator of the main subgraph."""

    operator_index: int
    operator: str
    tensor_index: int
    name: str
    total: Difference  # with each engine running the whole model
    own: Difference | None  # with twite's layer fed LiteRT's inputs; None if it uses resources
    diverges: bool


class Comparison(NamedTuple):
    layers: list[Layer]
    outputs: list[Difference]  # of an ordinary run, in which twite fuses layers

    @property
    def first_diverging(self) -> Layer | None:
        return next((layer for layer in self.layers if layer.diverges), None)

    def __str__(self) -> str:
        def columns(error: Difference | None) -> str:
            figures = (error.largest, error.rmse, error.sqnr) if error else ()
            return "".join(f"{figure:11.3g}" for figure in figures).ljust(33)

        titles = ("largest", "RMSE", "SQNR", "own largest", "own RMSE", "own SQNR")
        lines = [" " * 31 + "".join(f" {title:>10}" for title in titles)]
        for layer in self.layers:
            label = f"{layer.operator_index:4} {ascii(layer.operator)[1:-1]:26}"
            mark = " !" if layer.diverges else "  "
            lines.append(f"{label}{columns(layer.total)}{columns(layer.own)}{mark} {layer.name!r}")
        lines += [f"{f'output {i}':31}{columns(each)}" for i, each in enumerate(self.outputs)]
        if first := self.first_diverging:
            where = f"{first.operator_index} {ascii(first.operator)[1:-1]} {first.name!r}"
            return "\n".join([*lines, f"The first layer that diverges is {where}."])
        return "\n".join([*lines, "No layer diverges."])


def compare_with_litert(
    model: str | os.PathLike[str] | bytes,
    inputs: Sequence[ArrayLike],
    *,
    kernels: str = "ref",
    **options: Any,
) -> Comparison:
    """Runs both engines on `inputs`, which are in the model's order and types.

    `kernels` chooses LiteRT's: "ref", "plain" or "xnnpack". `options` are twite's, such as
    `backends`, `threads` and `isa`.
    """
    if kernels not in _RESOLVERS:
        raise ValueError(f"kernels must be one of {list(_RESOLVERS)}, not {kernels!r}")
    file, settings = ModelFile.open(model), Settings(**options)
    if isinstance(inputs, np.ndarray) or len(inputs) != len(file.inputs()):
        raise ValueError(f"inputs must be a list of {len(file.inputs())} arrays")
    feeds = {index: np.asarray(value) for index, value in zip(file.inputs(), inputs)}
    fused = _run(file, settings, feeds)
    whole = _run(file, settings._replace(keep_all=True), feeds)
    peer = _run_litert(file, kernels, feeds)

    def measure(runner: Runner, index: int) -> Difference:
        return _difference(_read(peer, index), runner.read(0, index), file, index)

    layers = []
    private: dict[int, NDArray[Any]] = {}  # results that each engine encodes in its own way
    for position in range(len(file.operator_names())):
        operator, alone = file.operator(0, position), file.layer(0, position)
        if alone and not alone.inputs():
            continue  # it only prepares weights
        operands = alone.inputs() if alone else []
        given = {i: private[i] if i in private else _read(peer, i) for i in operands}
        isolated = _run(alone, settings, given) if alone else None
        if isolated and operator.name == "MaxPoolingWithArgmax2D":
            private[operator.outputs[1]] = isolated.read(0, operator.outputs[1])
        for index in operator.outputs:
            tensor = file.tensor(0, index)
            if tensor.is_opaque or index in private:
                continue
            own = measure(isolated, index) if isolated else None
            limit = _limit(file, operator.inputs, index, settings)
            diverges = own is not None and own.sqnr < limit and own.largest_steps not in (0, 1)
            total = measure(whole, index)
            layers.append(Layer(position, operator.name, index, tensor.name, total, own, diverges))
    return Comparison(layers, [measure(fused, index) for index in file.outputs()])


def _run(file: ModelFile, settings: Settings, feeds: dict[int, NDArray[Any]]) -> Runner:
    runner = Runner(Network(file, settings))
    runner.feed(0, feeds)
    runner.run(0)
    return runner


def _run_litert(file: ModelFile, kernels: str, feeds: dict[int, NDArray[Any]]) -> Any:
    from ai_edge_litert import interpreter as litert

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*experimental_preserve_all_tensors")
        peer = litert.Interpreter(
            model_content=bytes(file.content()),
            experimental_op_resolver_type=litert.OpResolverType[_RESOLVERS[kernels]],
            experimental_preserve_all_tensors=True,
        )
    for index, array in feeds.items():
        if array.shape != file.tensor(0, index).shape:
            peer.resize_tensor_input(index, array.shape)
    peer.allocate_tensors()
    for index, array in feeds.items():
        peer.set_tensor(index, array)
    peer.invoke()
    return peer


def _read(peer: Any, index: int) -> Any:
    """LiteRT refuses to read an empty tensor."""
    details = peer._get_tensor_details(index, 0)
    is_empty = 0 in details["shape"]
    return np.zeros(details["shape"], details["dtype"]) if is_empty else peer.get_tensor(index)


def _limit(file: ModelFile, operands: list[int], result: int, settings: Settings) -> float:
    """A dynamic-range layer rounds as its kernel likes, and a recurrent one many times over."""
    tensors = [file.tensor(0, index) for index in operands if index >= 0]
    weights = [tensor for tensor in tensors if lib.twite_tensor_is_constant(tensor.handle)]
    is_float = file.tensor(0, result).dtype.kind == "f"
    has_state = any(lib.twite_tensor_is_variable(tensor.handle) for tensor in tensors)
    if (is_float or has_state) and any(each.dtype in (np.int8, np.uint8) for each in weights):
        return _ROUNDED_SQNR
    is_half = settings.allow_fp16 or file.tensor(0, result).dtype == np.float16
    return _HALF_SQNR if is_half else _ALIKE_SQNR


def _rms(values: NDArray[Any]) -> float:
    return math.sqrt(np.mean(np.square(np.abs(values)))) if values.size else 0.0


def _difference(wanted: ArrayLike, got: NDArray[Any], file: ModelFile, index: int) -> Difference:
    expected, actual = np.ravel(wanted), got.ravel()
    if expected.size != actual.size or expected.itemsize != actual.itemsize:
        return Difference(math.inf, math.inf, math.inf, -math.inf, None)
    if actual.dtype == object:
        signal, errors, byte_rmse = np.ones(actual.size), (expected != actual) * 1.0, 0.0
    else:
        byte_rmse = _rms(expected.view(np.uint8) - actual.view(np.uint8).astype(float))
        signal = expected.astype(np.result_type(expected, float))
        with np.errstate(invalid="ignore"):
            errors = np.nan_to_num(np.abs(signal - actual), nan=math.inf, posinf=math.inf)
        errors[(expected == actual) | np.isnan(signal) & np.isnan(actual)] = 0
    scale, zero_point = file.tensor(0, index).details()["quantization"]
    largest, steps = float(errors.max(initial=0)), None
    if scale and actual.dtype.kind in "iu":
        steps, largest = largest, largest * scale
        signal, errors = (signal - zero_point) * scale, errors * scale
    size, rmse = _rms(signal[np.isfinite(signal)]), _rms(errors)
    with np.errstate(divide="ignore"):
        sqnr = float(20 * np.log10(size / rmse)) if rmse else math.inf
    return Difference(largest, rmse, byte_rmse, sqnr, steps)
