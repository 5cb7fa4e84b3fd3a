"""Standard networks with random weights, written with no converter and no generated schema."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from numpy.typing import NDArray

# A table maps the slots of its fields to their values. A NumPy scalar or array is stored as it is.
Table = dict[int, Any]

# The schema's numbers: each operator's code and its options' type, and then the tensors' types.
ADD, POOL, CONV, DEPTHWISE, DENSE = (0, 11), (1, 5), (3, 1), (4, 2), (9, 8)
TYPES = {"float32": 0, "int32": 2, "int8": 9}
SAME, VALID, NONE, RELU6 = np.int8(0), np.int8(1), np.int8(0), np.int8(3)
SCALE = 6 / 127  # of every activation


def pack(builder: Any, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        builder.Prep(16, value.nbytes)
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [pack(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    children = {k: pack(builder, v) for k, v in value.items() if not isinstance(v, np.generic)}
    builder.StartObject(max(value, default=-1) + 1)
    for slot, field in value.items():
        if slot in children:
            builder.PrependUOffsetTRelativeSlot(slot, children[slot], 0)
        else:
            getattr(builder, f"Prepend{field.dtype.name.title()}Slot")(slot, field.item(), None)
    return builder.EndObject()


def integers(values: Sequence[int]) -> NDArray[np.int32]:
    return np.array(values, np.int32)


@dataclass
class Tensor:
    number: int
    shape: Sequence[int]


class Network:
    def __init__(self, type: str) -> None:
        self.type, self.rng = type, np.random.default_rng(0)
        self.tensors: list[Table] = []
        self.operators: list[Table] = []
        self.buffers: list[Table] = [{}]

    def tensor(self, shape: Sequence[int], scale: float = SCALE, data: Any = None) -> Tensor:
        type = self.type if data is None else data.dtype.name
        table: Table = {0: integers(shape), 1: np.int8(TYPES[type])}
        if data is not None:
            table[2] = np.uint32(len(self.buffers))
            self.buffers.append({0: data.ravel().view(np.uint8)})
        if self.type == "int8":
            table[4] = {2: np.array([scale], np.float32), 3: np.zeros(1, np.int64)}
        self.tensors.append(table)
        return Tensor(len(self.tensors) - 1, shape)

    def add(
        self, op: tuple[int, int], inputs: list[Tensor], shape: Sequence[int], options: Table
    ) -> Tensor:
        output = self.tensor(shape)
        operands = {1: integers([x.number for x in inputs]), 2: integers([output.number])}
        code = np.uint32([ADD, POOL, CONV, DEPTHWISE, DENSE].index(op))
        self.operators.append({0: code, **operands, 3: np.uint8(op[1]), 4: options})
        return output

    def weights(self, shape: Sequence[int], outputs: int) -> list[Tensor]:
        """A filter and a bias that keep activations about 1 in size."""
        values = self.rng.integers(-127, 128, shape, np.int8)
        scale = 1 / (60 * math.sqrt(values.size / outputs))
        is_int8 = self.type == "int8"
        bias = np.zeros(outputs, np.int32 if is_int8 else np.float32)
        filter = self.tensor(shape, scale, values if is_int8 else values * np.float32(scale))
        return [filter, self.tensor([outputs], scale * SCALE, bias)]

    def conv(self, x: Tensor, outputs: int, size: int, stride: int, clamp: Any = RELU6) -> Tensor:
        """It is depthwise if `outputs` is 0."""
        _, side, _, channels = x.shape
        shape = [1, *[math.ceil(side / stride)] * 2, outputs or channels]
        options = {0: SAME, 1: np.int32(stride), 2: np.int32(stride)}
        if not outputs:
            operands = [x, *self.weights([1, size, size, channels], channels)]
            return self.add(DEPTHWISE, operands, shape, {**options, 3: np.int32(1), 4: clamp})
        operands = [x, *self.weights([outputs, size, size, channels], outputs)]
        return self.add(CONV, operands, shape, {**options, 3: clamp})

    def classify(self, x: Tensor, classes: int) -> bytes:
        _, side, _, channels = x.shape
        window = {0: VALID} | dict.fromkeys(range(1, 5), np.int32(side))
        x = self.add(POOL, [x], [1, 1, 1, channels], window)
        x = self.add(DENSE, [x, *self.weights([classes, channels], classes)], [1, classes], {})
        graph = {0: self.tensors, 1: integers([0]), 2: integers([x.number]), 3: self.operators}
        codes = [{0: np.int8(code)} for code, _ in (ADD, POOL, CONV, DEPTHWISE, DENSE)]
        builder = flatbuffers.Builder()
        model = {0: np.uint32(3), 1: codes, 2: [graph], 4: self.buffers}
        builder.Finish(pack(builder, model), b"TFL3")
        return bytes(builder.Output())


def mobilenet_v1(n: Network, side: int = 224, width: int = 32) -> bytes:
    x = n.conv(n.tensor([1, side, side, 3]), width, 3, 2)
    for i, times in enumerate([2, 4, 4, 8, 8, 16, 16, 16, 16, 16, 16, 32, 32]):
        x = n.conv(n.conv(x, 0, 3, 2 if i in (1, 3, 5, 11) else 1), times * width, 1, 1)
    return n.classify(x, 1000)


def mobilenet_v2(n: Network) -> bytes:
    x = n.conv(n.conv(n.conv(n.tensor([1, 224, 224, 3]), 32, 3, 2), 0, 3, 1), 16, 1, 1, NONE)
    stages = (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for channels, count, stride in stages:
        for i in range(count):
            y = n.conv(n.conv(x, 6 * x.shape[3], 1, 1), 0, 3, 1 if i else stride)
            y = n.conv(y, channels, 1, 1, NONE)
            x = n.add(ADD, [x, y], y.shape, {}) if i else y
    return n.classify(n.conv(x, 1280, 1, 1), 1000)


def resnet_8(n: Network) -> bytes:
    x = n.conv(n.tensor([1, 32, 32, 3]), 16, 3, 1)
    for channels, stride in (16, 1), (32, 2), (64, 2):
        y = n.conv(n.conv(x, channels, 3, stride), channels, 3, 1, NONE)
        shortcut = x if stride == 1 else n.conv(x, channels, 1, stride, NONE)
        x = n.add(ADD, [shortcut, y], y.shape, {0: RELU6})
    return n.classify(x, 10)


NETWORKS: dict[str, Callable[[Network], bytes]] = {
    "resnet_8": resnet_8,
    "mobilenet_v1_025_96": lambda n: mobilenet_v1(n, 96, 8),
    "mobilenet_v1": mobilenet_v1,
    "mobilenet_v2": mobilenet_v2,
}
