"""Runs a signature on the caller's buffers, and binds only those that changed since last time."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Mapping, Sequence

from ._library import bind, lib
from ._network import Network
from ._runner import Runner
from ._tensor import Tensor
from .tensor_buffer import TensorBuffer, _Block


class BoundRunner(Runner):
    """`turn` is held from a call's first bind to its end. A long run takes `lock` on another
    thread, so that one cannot serve."""

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.turn = threading.RLock()
        self.slots: dict[tuple[int, int, bool], Slot] = {}  # signatures may share a subgraph
        self.changes: dict[int, int] = {}  # counts a subgraph's binds and resizes

    def check_after_fork(self) -> None:
        super().check_after_fork()
        if self.turn.acquire(blocking=False):
            self.turn.release()
        else:
            self.turn, self._lost_in_fork, self._ready = threading.RLock(), True, None


class Slot:
    """An input or an output, and the memory that is bound to it."""

    def __init__(self, tensor: Tensor, is_bindable: bool) -> None:
        self.tensor, self.handle = tensor, ctypes.c_void_p(tensor.handle)
        self.is_bindable = is_bindable  # a constant, a variable or an echoed input is not
        self.block: _Block | None = None
        self.vetted: tuple[tuple[int, ...], int] | None = None  # a buffer's shape and size

    @property
    def size(self) -> int:
        return int(lib.twite_tensor_bytes(self.handle))


class Signature:
    """Its inputs and outputs are in the order of the subgraph's own, as LiteRT has them."""

    def __init__(
        self, runner: BoundRunner, key: str, subgraph: int, *sides: Mapping[str, int]
    ) -> None:
        self.runner, self.key, self.subgraph = runner, key, subgraph
        self.inputs, self.outputs = sides
        self._latest: tuple[object, ...] = ()  # the arguments of the call that is bound
        self._stamp = (0, 0)
        self._copied_in: list[tuple[Slot, _Block]] = []
        self._copied_out: list[tuple[Slot, _Block]] = []
        self._slots: dict[bool, dict[str, Slot]] = {}

    def slots(self, is_input: bool) -> dict[str, Slot]:
        if is_input not in self._slots:
            found: dict[str, Slot] = {}
            for name, index in (self.inputs if is_input else self.outputs).items():
                slot = self._slot(index, is_input)
                found[name] = Slot(slot.tensor, False) if slot in found.values() else slot
            self._slots[is_input] = found
        return self._slots[is_input]

    def _slot(self, index: int, is_input: bool) -> Slot:
        runner, key = self.runner, (self.subgraph, index, is_input)
        if key not in runner.slots:
            tensor = runner._tensor(self.subgraph, index)
            is_echo = not is_input and index in runner.file.inputs(self.subgraph)
            handles = ctypes.c_void_p(runner._select(self.subgraph)), ctypes.c_void_p(tensor.handle)
            is_bindable = not is_echo and not bind(*handles, None, ctypes.c_size_t(), None)
            runner.slots[key] = Slot(tensor, is_bindable)
        return runner.slots[key]

    def prepared_outputs(self) -> dict[str, Slot]:
        """Their shapes follow from the inputs' present ones."""
        slots = self.slots(False)
        try:
            self.runner.prepare(self.subgraph)
        except RuntimeError:  # The buffers of an earlier call may be too small for these shapes.
            self._note_change()
            for slot in slots.values():
                if slot.block:
                    self._bind(ctypes.c_void_p(self.runner._select(self.subgraph)), slot, None)
            self.runner.prepare(self.subgraph)
        return slots

    def resize(self, name: str, shape: Sequence[int], strict: bool) -> None:
        slot = self.slots(True)[name]
        tensor = slot.tensor
        if strict and not _allows(tensor, shape):
            raise RuntimeError(
                f"Input {name!r} cannot be resized to {list(shape)}, since the model declares "
                f"{list(tensor.shape_signature)}; strict=False lifts that check"
            )
        if tuple(shape) == tensor.shape:
            return
        self._note_change()
        self.runner.resize(self.subgraph, tensor.index, shape)
        slot.block = slot.vetted = None

    def run_by_name(
        self, inputs: Mapping[str, TensorBuffer], outputs: Mapping[str, TensorBuffer]
    ) -> None:
        if (inputs, outputs) != self._latest or self._stamp != self._present_stamp():
            try:
                ordered = [inputs[n] for n in self.inputs], [outputs[n] for n in self.outputs]
            except KeyError as missing:
                raise RuntimeError(
                    f"Signature {self.key!r} got no buffer for {missing}; its inputs are "
                    f"{list(self.inputs)}, and its outputs {list(self.outputs)}"
                ) from None
            self._bind_all(*ordered)
            self._latest = dict(inputs), dict(outputs)
        self._run()

    def run_by_index(self, inputs: list[TensorBuffer], outputs: list[TensorBuffer]) -> None:
        if (inputs, outputs) != self._latest or self._stamp != self._present_stamp():
            if (len(inputs), len(outputs)) != (len(self.inputs), len(self.outputs)):
                raise RuntimeError(
                    f"Signature {self.key!r} has {len(self.inputs)} inputs and {len(self.outputs)} "
                    f"outputs, but got {len(inputs)} and {len(outputs)} buffers"
                )
            self._bind_all(inputs, outputs)
            self._latest = inputs, outputs
        self._run()

    def _present_stamp(self) -> tuple[int, int]:
        return self.runner.changes.get(self.subgraph, 0), TensorBuffer._destroyed

    def _note_change(self) -> None:
        self.runner.changes[self.subgraph] = self.runner.changes.get(self.subgraph, 0) + 1

    def _bind_all(self, inputs: list[TensorBuffer], outputs: list[TensorBuffer]) -> None:
        self._note_change()
        sources, targets = [b._memory() for b in inputs], [b._memory() for b in outputs]
        self._require_apart(sources, targets)
        for (name, slot), buffer, block in zip(self.slots(True).items(), inputs, sources):
            if slot.vetted != (buffer._shape, block.end - block.start):
                self._fit(name, slot, buffer)
        handle = ctypes.c_void_p(self.runner._select(self.subgraph))
        self._copied_in, self._copied_out = [], []
        sides = (True, sources, self._copied_in), (False, targets, self._copied_out)
        for is_input, blocks, copied in sides:
            for slot, block in zip(self.slots(is_input).values(), blocks):
                if not slot.is_bindable:
                    copied.append((slot, block))
                elif slot.block is not block:
                    self._bind(handle, slot, block)
        self._stamp = self._present_stamp()

    def _bind(self, handle: ctypes.c_void_p, slot: Slot, block: _Block | None) -> None:
        if block and slot.tensor.type_name == "string":
            raise RuntimeError(f"{slot.tensor.name!r} holds strings; use twite.Interpreter")
        arguments = block.arguments if block else (None, ctypes.c_size_t())
        if bind(handle, slot.handle, *arguments, ctypes.byref(self.runner.error)):
            raise self.runner.error.as_exception(RuntimeError)
        slot.block = block

    def _fit(self, name: str, slot: Slot, buffer: TensorBuffer) -> None:
        """As in LiteRT, an input with open dimensions takes the shape of its buffer."""
        tensor, size = slot.tensor, buffer._memory().bytes.size
        is_open = -1 in tensor.shape_signature
        if is_open and _allows(tensor, buffer._shape) and buffer._type_name == tensor.type_name:
            self.resize(name, buffer._shape, strict=False)
        if size < slot.size or (is_open and size > slot.size):
            raise RuntimeError(
                f"Input {name!r} is {tensor.type_name} {list(tensor.shape)}, in {slot.size} bytes, "
                f"but its buffer has {size}"
            )
        slot.vetted = buffer._shape, size

    def _require_apart(self, sources: list[_Block], targets: list[_Block]) -> None:
        """An output may be the very memory of an input, but may overlap nothing else."""
        if not all(block.bytes.flags.writeable for block in targets):
            raise RuntimeError(f"An output buffer of signature {self.key!r} is read-only")
        written = [(b.start, b.end) for b in targets if b.start < b.end]
        spans = set(written)
        is_apart = len(spans) == len(written)
        read_to = written_to = 0
        for span in sorted(spans.union((b.start, b.end) for b in sources if b.start < b.end)):
            start, end = span
            is_apart &= start >= written_to and (start >= read_to or span not in spans)
            read_to = max(read_to, end)
            written_to = end if span in spans else written_to
        if not is_apart:
            raise RuntimeError(
                f"An output buffer of signature {self.key!r} overlaps another buffer. Only a whole "
                "input buffer may also be given as one output"
            )

    def _run(self) -> None:
        if not self._copied_in and not self._copied_out:
            self.runner.run(self.subgraph)
            return
        for slot, block in self._copied_in:
            ctypes.memmove(
                slot.tensor.address(lib.twite_tensor_mutable_data), block.start, slot.size
            )
        # Another output may overwrite an input that is echoed, so those are read first.
        echoed = {
            slot: ctypes.string_at(slot.tensor.address(), slot.size)
            for slot, block in self._copied_out
            if slot.tensor.index in self.inputs.values() and slot.tensor.address() != block.start
        }
        self.runner.run(self.subgraph)
        for slot, block in self._copied_out:
            if slot.size > block.bytes.size or slot.tensor.type_name == "string":
                raise RuntimeError(
                    f"Output {slot.tensor.name!r} is {slot.tensor.type_name} "
                    f"{list(slot.tensor.shape)}, which its buffer cannot hold"
                )
            source = echoed[slot] if slot in echoed else slot.tensor.address()
            if source != block.start:
                ctypes.memmove(block.start, source, slot.size)


def _allows(tensor: Tensor, shape: Sequence[int]) -> bool:
    declared = tensor.shape_signature
    return len(shape) == len(declared) and all(d in (-1, n) for d, n in zip(declared, shape))
