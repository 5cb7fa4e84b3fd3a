"""What a model says of itself, which needs no runner."""

from __future__ import annotations

import ctypes
from typing import Any, NamedTuple

from ._library import UNSUPPORTED, Error, lib, own, text
from ._tensor import Tensor, Values
from .bundle import Bundle, Source, open_source


class SignatureInfo(NamedTuple):
    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class Operator(NamedTuple):
    name: str
    inputs: list[int]  # -1 for one that is absent
    outputs: list[int]


class ModelFile:
    """Owns a `twite_model`, and keeps alive whatever it borrows its bytes from."""

    def __init__(self, handle: int, lender: object) -> None:
        self.handle, self._lender = handle, lender
        own(self, lib.twite_model_release, handle)
        size = ctypes.c_size_t()
        start = lib.twite_inspect_file(handle, size) or 0
        self.addresses = range(start, start + size.value)
        self._variables: dict[int, list[int]] = {}

    @classmethod
    def open(cls, source: Source | Bundle, part: str | None = None) -> ModelFile:
        """`part` names one of a bundle's models, in place of its main one."""
        if part is None and not isinstance(source, Bundle):
            handle = open_source(source, lib.twite_model_from_file, lib.twite_model_from_memory)
            return cls(handle, source)
        bundle = source if isinstance(source, Bundle) else Bundle(source)
        return cls(bundle._open_model(part), bundle)

    def layer(self, subgraph: int, index: int) -> ModelFile | None:
        """Cuts out a model of one operator, unless that depends on resources."""
        error = Error()
        handle = lib.twite_inspect_layer(self.handle, subgraph, index, error)
        if not handle and error.status != UNSUPPORTED:
            raise error.as_exception(ValueError)
        return ModelFile(handle, self) if handle else None

    def with_constants(self, constants: dict[int, Values]) -> ModelFile:
        """The same model, with other values for some constants of the main subgraph."""
        count, error = len(constants), Error()
        indices = (ctypes.c_int32 * count)(*constants)
        addresses = (ctypes.c_void_p * count)(*(each.address for each in constants.values()))
        handle = lib.twite_inspect_with_constants(self.handle, count, indices, addresses, error)
        if not handle:
            raise error.as_exception(ValueError)
        return ModelFile(handle, (self, *constants.values()))

    def content(self) -> memoryview:
        """Returns the file's bytes, which are valid while this object lives."""
        if self.addresses and not lib.twite_inspect_file(self.handle, ctypes.c_size_t()):
            raise OSError("The model's file was overwritten while it was loaded; load it again")
        return memoryview((ctypes.c_char * len(self.addresses)).from_address(self.addresses.start))

    def subgraph_count(self) -> int:
        return int(lib.twite_model_subgraph_count(self.handle))

    def tensor_count(self, subgraph: int) -> int:
        if not 0 <= subgraph < self.subgraph_count():
            raise ValueError(f"Invalid subgraph index {subgraph}")
        return int(lib.twite_model_tensor_count(self.handle, subgraph))

    def tensor(self, subgraph: int, index: int) -> Tensor:
        self.require_tensor(subgraph, index)
        return Tensor(lib.twite_model_tensor(self.handle, subgraph, index))

    def require_tensor(self, subgraph: int, index: int) -> None:
        count = self.tensor_count(subgraph)
        if not 0 <= index < count:
            raise ValueError(f"Invalid tensor index {index}: there are {count} tensors")

    def _ports(self, subgraph: int, count: Any, item: Any) -> list[int]:
        positions = range(count(self.handle, subgraph))
        return [lib.twite_tensor_index(item(self.handle, subgraph, i)) for i in positions]

    def inputs(self, subgraph: int = 0) -> list[int]:
        return self._ports(subgraph, lib.twite_model_input_count, lib.twite_model_input)

    def outputs(self, subgraph: int = 0) -> list[int]:
        return self._ports(subgraph, lib.twite_model_output_count, lib.twite_model_output)

    def variables(self, subgraph: int) -> list[int]:
        if subgraph not in self._variables:
            self._variables[subgraph] = [
                index
                for index in range(self.tensor_count(subgraph))
                if lib.twite_tensor_is_variable(
                    lib.twite_model_tensor(self.handle, subgraph, index)
                )
            ]
        return self._variables[subgraph]

    def operator_names(self, subgraph: int = 0) -> list[str]:
        indices = range(lib.twite_model_operator_count(self.handle, subgraph))
        return [text(lib.twite_model_operator_name(self.handle, subgraph, i)) for i in indices]

    def operator(self, subgraph: int, index: int) -> Operator:
        if not 0 <= index < lib.twite_model_operator_count(self.handle, subgraph):
            raise ValueError(f"Invalid node index {index}")
        count = ctypes.c_int()
        inputs, outputs = (
            operands(self.handle, subgraph, index, count)[: count.value]
            for operands in (lib.twite_model_operator_inputs, lib.twite_model_operator_outputs)
        )
        name = text(lib.twite_model_operator_name(self.handle, subgraph, index))
        return Operator(name, inputs, outputs)

    def computes(self, subgraph: int, index: int) -> bool:
        """Returns whether an operator writes that tensor."""
        positions = range(lib.twite_model_operator_count(self.handle, subgraph))
        return any(index in self.operator(subgraph, position).outputs for position in positions)

    def signatures(self) -> dict[str, SignatureInfo]:
        """Lists them in the order of their keys, as are the inputs and outputs of each."""
        return dict(sorted(dict(self.signatures_in_order()).items()))

    def signatures_in_order(self) -> list[tuple[str, SignatureInfo]]:
        """Lists them in the file's order."""
        found = []
        for i in range(lib.twite_model_signature_count(self.handle)):
            each = lib.twite_model_signature(self.handle, i).contents
            inputs, outputs = (
                dict(sorted((text(port.name), port.tensor) for port in ports))
                for ports in (each.inputs[: each.input_count], each.outputs[: each.output_count])
            )
            found.append((text(each.key), SignatureInfo(each.subgraph, inputs, outputs)))
        return found

    def signature(self, key: str | None) -> SignatureInfo:
        """The key may be None if the model has exactly one signature."""
        signatures = self.signatures()
        if key is None and len(signatures) == 1:
            (key,) = signatures
        if key not in signatures:
            raise ValueError(f"Invalid signature_key {key!r}: the model has {list(signatures)}")
        return signatures[key]
