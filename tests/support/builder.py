"""Builds .tflite files in memory, with the schema classes that LiteRT ships.

Types are spelled as in twite's operator signatures: "float32", "int8", or "qint8" for an int8
tensor with a random scale and zero point.
"""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

RUNS = 2  # inputs that each model is fed in a row, so that state carries over
PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}
STAND_INS = {"int4": "int8", "int2": "int8", "uint4": "uint8", "bfloat16": "uint16", "string": "O"}


@dataclass
class Quant:
    scale: object  # a number, or one for each index along `axis`
    zero_point: object = 0
    axis: int = 0


@dataclass
class Tensor:
    index: int
    type: str
    shape: tuple
    quant: Quant | None
    record: schema.TensorT = field(repr=False)


def dtype_of(type):
    type = type.removeprefix("q")
    return np.dtype(STAND_INS.get(type, type))


def integer_range(type):
    type = type.removeprefix("q")
    bits = PACKED_BITS.get(type, 8 * dtype_of(type).itemsize)
    low = 0 if type.startswith("u") else -(2 ** (bits - 1))
    return low, low + 2**bits - 1


def encode(values, type):
    """The bytes of a constant, as the file stores them."""
    if type == "string":
        items = [bytes(item) for item in values.ravel()]
        offsets = 4 * (len(items) + 2) + np.cumsum([0, *map(len, items)])
        return np.array([len(items), *offsets], np.int32).tobytes() + b"".join(items)
    if bits := PACKED_BITS.get(type):
        fields = np.unpackbits(values.view(np.uint8).reshape(-1, 1), axis=1, bitorder="little")
        return np.packbits(fields[:, :bits], bitorder="little").tobytes()
    return values.tobytes()


def options(table, **fields):
    """options("Conv2DOptions", strideW=1, ...), with the fields named as in `schema`."""
    record = getattr(schema, table + "T")()
    for name, value in fields.items():
        assert hasattr(record, name), f"{table} has no {name}"
        setattr(record, name, value)
    return record


def in_blocks(tensor, size, scales, zero_points=None):
    """Gives a tensor a blockwise quantization, and returns it."""
    stored = tensor.record.quantization = schema.QuantizationParametersT()
    stored.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    stored.details = schema.BlockwiseQuantizationT()
    stored.details.blockSize, stored.details.scales = size, scales.index
    stored.details.zeroPoints = zero_points.index if zero_points else -1
    return tensor


class Subgraph:
    def __init__(self, model):
        self.model, self.rng = model, model.rng
        self.index = len(model.file.subgraphs)
        self.record = schema.SubGraphT()
        self.record.tensors, self.record.operators = [], []
        self.record.inputs, self.record.outputs = [], []
        model.file.subgraphs.append(self.record)
        self.feeds = {}  # by input index, one array for each run

    def quant(self, type, span=None):
        """A random quantization that covers about `span` real units; None unless `type` is q."""
        if not type.startswith("q"):
            return None
        low, high = integer_range(type)
        scale = (span or 8) * self.rng.uniform(0.7, 1.4) / (high - low)
        quarter = (high - low) // 4
        zero_point = self.rng.integers(low + quarter, high - quarter) if high < 256 else 0
        return Quant(float(np.float32(scale)), int(zero_point))

    def values(self, type, shape):
        """Random values: the whole range of narrow integers, and small numbers otherwise."""
        dtype, shape = dtype_of(type), tuple(shape)
        if type == "string":
            words = [b"", b"a", b"twite", b"two words", "caf\u00e9".encode()]
            return np.array(self.rng.choice(np.array(words, object), shape), object)
        if dtype.kind == "b":
            return np.asarray(self.rng.random(shape) < 0.5)
        if dtype.kind in "iu" and type != "bfloat16":
            low, high = integer_range(type)
            if dtype.itemsize > 2:
                low, high = max(low, -100), 100
            return np.asarray(self.rng.integers(low, high, shape, dtype, endpoint=True))
        real = np.asarray(self.rng.normal(0, 1.5, shape))
        if type == "bfloat16":
            return np.asarray(real.astype(np.float32).view(np.uint32) >> 16, np.uint16)
        return np.asarray(
            real + 1j * self.rng.normal(0, 1.5, shape) if dtype.kind == "c" else real, dtype
        )

    def tensor(self, type, shape=(), quant=None, *, variable=False, signature=None, name=None):
        """A result. Both engines work out its shape, so the stored one can be left out."""
        quant = quant or self.quant(type)
        record, index = schema.TensorT(), len(self.record.tensors)
        record.name = f"t{index}" if name is None else name
        record.type = getattr(schema.TensorType, type.removeprefix("q").upper())
        record.shape, record.shapeSignature = [int(n) for n in shape], signature
        record.isVariable, record.hasRank = variable, True
        if quant:
            stored = record.quantization = schema.QuantizationParametersT()
            stored.scale = np.atleast_1d(np.float32(quant.scale))
            stored.zeroPoint = np.broadcast_to(
                np.int64(quant.zero_point), stored.scale.shape
            ).copy()
            stored.quantizedDimension = quant.axis
        self.record.tensors.append(record)
        return Tensor(index, type, tuple(record.shape), quant, record)

    def input(self, type, shape, quant=None, *, values=None, **extra):
        """`values` is an array, or a function that gives one for each run."""
        tensor = self.tensor(type, shape, quant, **extra)
        self.record.inputs.append(tensor.index)
        if values is None:
            arrays = [self.values(type, shape) for _ in range(RUNS)]
        else:
            arrays = [values() if callable(values) else values for _ in range(RUNS)]
        self.feeds[tensor.index] = [np.asarray(a, dtype_of(type)).reshape(shape) for a in arrays]
        return tensor

    def constant(self, type, values, quant=None, **extra):
        values = np.array(values, dtype_of(type), order="C")
        tensor = self.tensor(type, values.shape, quant, **extra)
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(encode(values, type.removeprefix("q")), np.uint8)
        tensor.record.buffer = len(self.model.file.buffers)
        self.model.file.buffers.append(buffer)
        return tensor

    def parameter(self, type, values, quant=None):
        """Usually a constant, and sometimes an input, so that run-time shapes are tested too."""
        if self.rng.random() < 0.7:
            return self.constant(type, values, quant)
        return self.input(type, np.shape(values), quant, values=values)

    def op(self, name, inputs, outputs, options=None, *, custom=None, intermediates=(), version=1):
        """Adds an operator and returns `outputs`, a tensor or a list. None is an absent input.

        With `custom`, the bytes of its options, `name` is that of a custom operator.
        """
        code, record = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name if custom is None else "CUSTOM")
        code.deprecatedBuiltinCode, code.version = min(code.builtinCode, 127), version
        if custom is not None:
            code.customCode, record.customOptions = name, np.frombuffer(bytes(custom), np.uint8)
        record.opcodeIndex = len(self.model.file.operatorCodes)
        self.model.file.operatorCodes.append(code)
        record.inputs = [-1 if tensor is None else tensor.index for tensor in inputs]
        record.outputs = [t.index for t in (outputs if isinstance(outputs, list) else [outputs])]
        record.intermediates = [tensor.index for tensor in intermediates]
        if options is not None:
            table = type(options).__name__.removesuffix("T")
            if tag := getattr(schema.BuiltinOptions, table, None):
                record.builtinOptionsType, record.builtinOptions = tag, options
            else:
                record.builtinOptions2Type = getattr(schema.BuiltinOptions2, table)
                record.builtinOptions2 = options
        self.record.operators.append(record)
        return outputs

    def output(self, *tensors):
        self.record.outputs += [tensor.index for tensor in tensors]


class Model(Subgraph):
    """A model, which also stands for its main subgraph. `Subgraph(model)` adds another."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)
        self.file = schema.ModelT()
        self.file.version = 3
        self.file.subgraphs, self.file.operatorCodes = [], []
        self.file.buffers, self.file.signatureDefs = [schema.BufferT()], []
        super().__init__(self)

    def integer(self, low, high):
        """From `low` to `high`, both included."""
        return int(self.rng.integers(low, high, endpoint=True))

    def choice(self, *items):
        return items[self.integer(0, len(items) - 1)]

    def shape(self, lowest_rank=0, highest_rank=4, largest=5):
        return [self.integer(1, largest) for _ in range(self.integer(lowest_rank, highest_rank))]

    def rows(self):
        """A shape whose last dimension crosses every vector width."""
        return [*self.shape(0, 4, 3), self.integer(1, 70)]

    def signature(self, key, subgraph, inputs, outputs):
        """`inputs` and `outputs` map names to tensors."""

        def ports(tensors):
            return [schema.TensorMapT(name, tensor.index) for name, tensor in tensors.items()]

        record = schema.SignatureDefT()
        record.signatureKey, record.subgraphIndex = key, subgraph.index
        record.inputs, record.outputs = ports(inputs), ports(outputs)
        self.file.signatureDefs.append(record)

    def build(self):
        """The file. With no output named, those of the last operator are the outputs."""
        if not self.record.outputs and self.record.operators:
            self.record.outputs = list(self.record.operators[-1].outputs)
        builder = flatbuffers.Builder(1024)
        builder.Finish(self.file.Pack(builder), b"TFL3")
        return bytes(builder.Output())
