"""LiteRT's `CompiledModel` interface, in which the caller owns the inputs' and outputs' memory."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ._binding import BoundRunner, Signature, Slot
from ._file import ModelFile
from ._library import NodeReport, lib, text
from ._network import Network, Settings
from .bundle import Source
from .environment import Environment, EnvironmentOptions
from .hardware_accelerator import HardwareAccelerator
from .options import (
    CpuKernelMode,
    CpuOptions,
    GpuOptions,
    IntelOpenVinoOptions,
    Options,
    QualcommOptions,
)
from .tensor_buffer import TensorBuffer

__all__ = [
    "CompiledModel",
    "CpuKernelMode",
    "CpuOptions",
    "Environment",
    "EnvironmentOptions",
    "GpuOptions",
    "HardwareAccelerator",
    "IntelOpenVinoOptions",
    "Options",
    "QualcommOptions",
    "TensorBuffer",
]

_NO_SIGNATURE = "<placeholder signature>"  # LiteRT's key for the main subgraph of such a model
_HOST_MEMORY = 1


class CompiledModel:
    """Make one with `from_file` or `from_buffer`. Calls from several threads take turns."""

    def __init__(
        self, file: ModelFile, settings: Settings, environment: Environment | None = None
    ) -> None:
        self.environment = environment or Environment.create()
        network = Network(file, settings)
        network.handle()
        self._signatures = _signatures_of(BoundRunner(network))
        self._by_key = {each.key: each for each in reversed(self._signatures)}

    @classmethod
    def from_file(
        cls,
        model_path: str | os.PathLike[str],
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
        *,
        part: str | None = None,
    ) -> CompiledModel:
        """`part` names one of a bundle's models, in place of its main one."""
        return cls._open(os.fsdecode(model_path), part, hardware_accel, environment, options)

    @classmethod
    def from_buffer(
        cls,
        model_data: bytes,
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
        *,
        part: str | None = None,
    ) -> CompiledModel:
        content = model_data if isinstance(model_data, bytes) else bytes(memoryview(model_data))
        return cls._open(content, part, hardware_accel, environment, options)

    @classmethod
    def _open(
        cls,
        source: Source,
        part: str | None,
        accelerators: HardwareAccelerator | None,
        environment: Environment | None,
        options: Options | None,
    ) -> CompiledModel:
        if options is not None and accelerators is not None:
            raise ValueError("Give hardware_accel or options, not both")
        settings = (options or Options(accelerators or HardwareAccelerator.CPU))._as_settings()
        if environment and (folder := environment.options.compiler_cache_dir):
            os.makedirs(folder, exist_ok=True)
            settings = settings._replace(cache_directory=folder)
        try:
            file = ModelFile.open(source, part)
        except ValueError as error:
            raise RuntimeError(error) from None
        return cls(file, settings, environment)

    def close(self) -> None:
        """Releases the model. Its buffers stay usable."""
        self._signatures, self._by_key = [], {}

    def __enter__(self) -> CompiledModel:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def get_num_signatures(self) -> int:
        return len(self._signatures)

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {each.key: _names(each) for each in self._signatures}

    def get_signature_by_index(self, index: int) -> dict[str, Any]:
        signature = self._at(index)
        return {"key": signature.key, **_names(signature)}

    def get_signature_index(self, key: str) -> int:
        """Returns -1 for an unknown key. The empty key stands for the first signature."""
        found = (i for i, each in enumerate(self._signatures) if key in ("", each.key))
        return next(found, -1)

    def get_input_tensor_details(self, signature_key: str) -> dict[str, Any]:
        return {n: _details(s) for n, s in _slots(self._named(signature_key), True).items()}

    def get_output_tensor_details(self, signature_key: str) -> dict[str, Any]:
        return {n: _details(s) for n, s in _slots(self._named(signature_key), False).items()}

    def get_input_buffer_requirements(
        self, input_index: int, signature_index: int = 0
    ) -> dict[str, Any]:
        return _requirements(self._at(signature_index), True, input_index)

    def get_output_buffer_requirements(
        self, output_index: int, signature_index: int = 0
    ) -> dict[str, Any]:
        return _requirements(self._at(signature_index), False, output_index)

    def is_fully_accelerated(self) -> bool:
        """Returns whether the first of the chosen backends has claimed every operator."""
        network, node = self._at(0).runner.network, NodeReport()
        first = str(network.settings.backends).partition(",")[0]
        for subgraph in range(network.file.subgraph_count()):
            position = 0
            while lib.twite_inspect_node(network.handle(), subgraph, position, node):
                if node.backend and text(node.backend) != first:
                    return False
                position += 1
        return True

    def create_input_buffer_by_name(self, signature_key: str, input_name: str) -> TensorBuffer:
        return _buffer_named(self._named(signature_key), True, input_name)

    def create_output_buffer_by_name(self, signature_key: str, output_name: str) -> TensorBuffer:
        return _buffer_named(self._named(signature_key), False, output_name)

    def create_input_buffers(self, signature_index: int) -> list[TensorBuffer]:
        return [_buffer_for(slot) for slot in _slots(self._at(signature_index), True).values()]

    def create_output_buffers(self, signature_index: int) -> list[TensorBuffer]:
        return [_buffer_for(slot) for slot in _slots(self._at(signature_index), False).values()]

    def resize_input_tensor(
        self, input_index: int, dims: Sequence[int], signature_index: int = 0, strict: bool = True
    ) -> None:
        signature = self._at(signature_index)
        name = _name_at(signature, True, input_index)
        with signature.runner.turn:
            signature.resize(name, [int(extent) for extent in dims], strict)

    def resize_input_tensor_by_name(
        self, signature_key: str, input_name: str, dims: Sequence[int], strict: bool = True
    ) -> None:
        index = self.get_signature_index(signature_key)
        if index < 0 or input_name not in self._at(index).inputs:
            raise ValueError(f"There is no input {input_name!r} of a signature {signature_key!r}")
        self.resize_input_tensor(
            list(self._at(index).inputs).index(input_name), dims, index, strict
        )

    def run_by_name(
        self,
        signature_key: str,
        input_map: Mapping[str, TensorBuffer],
        output_map: Mapping[str, TensorBuffer],
    ) -> None:
        """Names that the signature lacks are ignored, so that one map can serve several."""
        signature = self._named(signature_key)
        with signature.runner.turn:
            signature.run_by_name(input_map, output_map)

    def run_by_index(
        self,
        signature_index: int,
        input_buffers: Iterable[TensorBuffer],
        output_buffers: Iterable[TensorBuffer],
    ) -> None:
        signature = self._at(signature_index)
        with signature.runner.turn:
            signature.run_by_index(list(input_buffers), list(output_buffers))

    def _at(self, index: int) -> Signature:
        if not self._signatures:
            raise RuntimeError("The model has been closed")
        if not 0 <= index < len(self._signatures):
            raise RuntimeError(f"There is no signature {index}: it has {len(self._signatures)}")
        return self._signatures[index]

    def _named(self, key: str) -> Signature:
        if key in self._by_key:
            return self._by_key[key]
        if key and self._signatures:
            raise RuntimeError(f"There is no signature {key!r}: the model has {list(self._by_key)}")
        return self._at(0)


def _signatures_of(runner: BoundRunner) -> list[Signature]:
    file, found = runner.file, []
    for key, each in file.signatures_in_order():
        orders = file.inputs(each.subgraph), file.outputs(each.subgraph)
        sides = map(_in_order, (each.inputs, each.outputs), orders)
        found.append(Signature(runner, key, each.subgraph, *sides))
    return found or [
        Signature(
            runner,
            _NO_SIGNATURE,
            0,
            *(_by_name(file, side) for side in (file.inputs(), file.outputs())),
        )
    ]


def _in_order(ports: dict[str, int], order: list[int]) -> dict[str, int]:
    places = {index: place for place, index in reversed(list(enumerate(order)))}
    return dict(sorted(ports.items(), key=lambda port: places.get(port[1], len(order))))


def _by_name(file: ModelFile, indices: list[int]) -> dict[str, int]:
    """Tensors need not have distinct names, so a repeated one gets its position added."""
    ports: dict[str, int] = {}
    for position, index in enumerate(indices):
        name = file.tensor(0, index).name
        while name in ports:
            name += f"#{position}"
        ports[name] = index
    return ports


def _names(signature: Signature) -> dict[str, list[str]]:
    return {"inputs": list(signature.inputs), "outputs": list(signature.outputs)}


def _slots(signature: Signature, is_input: bool) -> dict[str, Slot]:
    with signature.runner.turn:
        return signature.slots(True) if is_input else signature.prepared_outputs()


def _name_at(signature: Signature, is_input: bool, index: int) -> str:
    names = list(signature.inputs if is_input else signature.outputs)
    if not 0 <= index < len(names):
        side = "input" if is_input else "output"
        raise RuntimeError(f"Signature {signature.key!r} has no {side} {index}: it has {names}")
    return names[index]


def _details(slot: Slot) -> dict[str, Any]:
    tensor = slot.tensor
    shape = list(tensor.shape)
    return {"name": tensor.name, "index": tensor.index, "dtype": tensor.type_name, "shape": shape}


def _requirements(signature: Signature, is_input: bool, index: int) -> dict[str, Any]:
    slot = _slots(signature, is_input)[_name_at(signature, is_input, index)]
    return {"buffer_size": slot.size, "supported_types": [_HOST_MEMORY]}


def _buffer_for(slot: Slot) -> TensorBuffer:
    return TensorBuffer._allocate(slot.size, slot.tensor.type_name, slot.tensor.shape)


def _buffer_named(signature: Signature, is_input: bool, name: str) -> TensorBuffer:
    slots = _slots(signature, is_input)
    if name not in slots:
        side = "input" if is_input else "output"
        raise RuntimeError(
            f"Signature {signature.key!r} has no {side} {name!r}: it has {list(slots)}"
        )
    return _buffer_for(slots[name])
