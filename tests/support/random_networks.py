"""Random networks of images, made of the blocks that real ones have and that `cpu` fuses."""

import numpy as np

from .builder import options
from .layers import NONE, RELU, RELU6, Network
from .products import VALID

UNARY = ["RELU", "RELU6", "RELU_N1_TO_1", "LEAKY_RELU", "HARD_SWISH", "LOGISTIC", "TANH"]
FLOAT_UNARY = ["ABS", "NEG", "ELU", "GELU"]
MOST_ELEMENTS = 60_000  # beyond which a tensor is pooled before the next block


class RandomNetwork(Network):
    """If `resizable`, no constant depends on the batch, the height or the width."""

    def __init__(self, variant, seed, resizable=False):
        super().__init__(variant, seed)
        self.resizable, self.results = resizable, []

    def layer(self, *arguments, **named):
        self.results.append(super().layer(*arguments, **named))
        return self.results[-1]

    def chance(self, probability):
        return self.rng.random() < probability

    def channels(self):
        return self.choice(self.integer(1, 7), 8 * self.integer(1, 5), self.integer(8, 70))

    def clamp(self):
        return self.choice(NONE, NONE, RELU, RELU6)

    def grow(self, x, blocks, count):
        for _ in range(count):
            while np.prod(x.shape) > MOST_ELEMENTS and max(x.shape[1:3]) > 1:
                x = self.pool("MAX_POOL_2D", x, 2, 2)
            x = self.choice(*blocks)(self, x)
        return x

    def finish(self, x):
        """Makes outputs of `x`, and now and then of results on the way, or of a late reader's."""
        outputs = {x.index: x}
        for _ in range(self.choice(0, 0, 1, 2)):
            earlier = self.choice(x, *self.results)
            seen = earlier if self.chance(0.5) else self.unary("RELU", earlier)
            outputs[seen.index] = seen
        self.output(*outputs.values())
        return self


def function(n, x):
    if n.chance(0.25):
        return n.silu(x)
    return n.unary(n.choice(*UNARY, *([] if x.quant else FLOAT_UNARY)), x)


def broadcast(n, x):
    """With a constant or an input that spans any subset of the axes."""
    op = n.choice("ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "PRELU", "ADD" if x.quant else "DIV")
    shape = [extent if n.chance(0.5) else 1 for extent in x.shape]
    if n.resizable or n.chance(0.3):
        shape = [1, 1, 1, n.choice(1, x.shape[3])]
    while shape and shape[0] == 1 and n.chance(0.6):
        shape = shape[1:]
    quant = x.quant if op in ("MAXIMUM", "MINIMUM") else None
    if op != "DIV" and not n.resizable and n.chance(0.3):
        other = n.input(x.type, shape, quant)
    else:
        other = n.operand(x, shape, quant)
    swapped = op not in ("DIV", "PRELU") and n.chance(0.4)
    return n.binary(op, *((other, x) if swapped else (x, other)), n.choice(NONE, NONE, n.clamp()))


def hard_swish_by_hand(n, x):
    gate = n.binary("ADD", x, n.operand(x, []), RELU6)
    return n.binary("MUL", n.binary("MUL", x, gate), n.operand(x, []))


def requantize(n, x):
    if not x.quant:
        return n.unary("SQRT", n.binary("ADD", n.unary("SQUARE", x), n.constant(x.type, 1)))
    return n.alike(x, n.tensor(n.choice("qint8", "quint8")))


def reuse(n, x):
    """With any earlier result that fits, which may be `x` itself."""
    fitting = [
        t
        for t in ([] if n.resizable else n.results)
        if t.type == x.type and all(a in (1, b) for a, b in zip(t.shape[::-1], x.shape[::-1]))
        if len(t.shape) <= 4
    ]
    pair = [x, n.choice(x, *fitting, *fitting)]
    if n.chance(0.3):
        return n.binary("MUL", n.unary("TANH", pair[0]), pair[1])
    return n.binary(n.choice("ADD", "ADD", "SUB"), *n.choice(pair, pair[::-1]), n.clamp())


def gate(n, x):
    """With a reduction of itself, as in squeeze-and-excitation and in normalization."""
    axes = n.choice([1, 2], [1, 2], [3], [1], [2])
    summary = n.reduce(n.choice("MEAN", "MEAN", "REDUCE_MAX"), x, axes)
    if axes == [1, 2] and n.chance(0.7):
        summary = n.conv(n.conv(summary, n.channels(), clamp=RELU), x.shape[3])
    pair = [x, n.unary("LOGISTIC", summary)]
    return n.binary(n.choice("MUL", "MUL", "SUB"), *n.choice(pair, pair[::-1]))


def activated(n, make):
    """`make` takes the fused activation."""
    if n.chance(0.5):
        return make(clamp=n.choice(RELU, RELU6, RELU6, NONE))
    x = make(clamp=NONE)
    return n.choice(function, function, function, broadcast, hard_swish_by_hand)(n, x)


def windowed(n, x, make, size, stride, dilation=1):
    """Padded by the layer itself, or by a PAD. `make` takes the input and the layer's options."""
    fields = {"size": size, "stride": stride, "dilation": dilation}
    if size > 1 and n.chance(0.35):
        reach = (size - 1) * dilation
        before = n.choice(reach // 2, max(reach // 2 - 1, 0), n.integer(0, reach))
        x, fields["padding"] = n.pad(x, *[(before, reach - before)] * 2), VALID
    return activated(n, lambda clamp: make(x, clamp=clamp, **fields))


def convolution(n, x):
    groups = 2 if x.shape[3] % 2 == 0 and n.chance(0.15) else 1
    outputs = groups * n.channels()

    def make(x, **fields):
        return n.conv(x, outputs, groups=groups, **fields)

    return windowed(n, x, make, n.choice(1, 1, 2, 3, 3), n.choice(1, 1, 2), n.choice(1, 1, 1, 2))


def depthwise(n, x, stride=None):
    size, dilation = n.choice(3, 3, 3, 3, 5, 5, 7, 2, 1), n.choice(1, 1, 1, 1, 1, 2)
    return windowed(n, x, n.depthwise, size, stride or n.choice(1, 1, 2), dilation)


def fully_connected(n, x):
    return activated(n, lambda clamp: n.fully_connected(x, n.channels(), clamp=clamp))


def inverted_residual(n, x):
    """Expand, depthwise and project, any of the first and last of which may be missing."""
    channels, stride, y = x.shape[3], n.choice(1, 1, 2), x
    if n.chance(0.85):
        wide = min(channels * n.choice(1, 2, 3, 4, 6), n.choice(72, 96, 144, 150))
        y = activated(n, lambda clamp: n.conv(x, wide, n.choice(*[1] * 7, 3), clamp=clamp))
    y = depthwise(n, y, stride)
    if n.chance(0.12):
        y = gate(n, y)
    if n.chance(0.1):
        return y
    if stride > 1 or n.chance(0.25):
        return n.conv(y, n.channels(), clamp=n.clamp())
    pair = [x, n.conv(y, channels)]
    return n.binary("ADD", *n.choice(pair, pair[::-1]), n.choice(NONE, NONE, RELU))


def residual(n, x):
    """Either branch may come first, so that the other is or is not ready to be added."""
    outputs = n.channels()
    first = n.conv(x, outputs, n.choice(1, 3))
    second = n.conv(n.conv(x, n.channels(), 3, clamp=RELU), outputs, n.choice(1, 3))
    return n.binary("ADD", *n.choice((first, second), (second, first)), n.clamp())


def pool(n, x):
    op = n.choice("MAX_POOL_2D", "AVERAGE_POOL_2D")
    return n.pool(op, x, n.choice(2, 3), n.choice(1, 2))


def enlarge(n, x):
    if n.resizable:
        return n.pad(x, (n.integer(0, 2), n.integer(0, 2)), (n.integer(0, 2), 1))
    if n.chance(0.5) and x.type != "quint8":
        return n.transposed(x, n.channels(), n.choice(2, 3, 4), 2)
    size = [2 * x.shape[1], 2 * x.shape[2]]
    option = options("ResizeNearestNeighborOptions")
    return n.moved("RESIZE_NEAREST_NEIGHBOR", x, [size], [x.shape[0], *size, x.shape[3]], option)


def branches(n, x):
    """Results that are joined, and may be written straight into their places."""
    makers = [lambda: x, lambda: function(n, x), lambda: n.depthwise(x, clamp=n.clamp())]
    axis = n.choice(0, 1, 2, 3, 3, 3)
    outputs = n.channels if axis == 3 else lambda: x.shape[3]
    makers += [lambda: n.conv(x, outputs(), n.choice(1, 3), clamp=n.clamp())] * 2
    parts = [n.choice(*makers)() for _ in range(n.integer(2, 3))]
    for part in parts[1:]:
        if part is not x and part.quant and not is_fixed(part) and n.chance(0.7):
            part.quant, part.record.quantization = parts[0].quant, parts[0].record.quantization
    return n.concatenate([*parts, parts[0]] if n.chance(0.15) else parts, axis)


def is_fixed(tensor):
    """Whether the tensor's quantization is dictated by its operator."""
    return tensor.quant.scale in (1 / 256, 1 / 128)


def cut(n, x):
    axis = 3 if n.resizable else n.integer(0, 3)
    extent = x.shape[axis]
    if extent % 2 == 0 and n.chance(0.6):
        first, second = n.split(x, axis)
        changed = n.choice(function, broadcast)(n, second)
        if n.chance(0.5):
            return n.binary("ADD", first, changed)
        return n.concatenate(n.choice([first, changed], [changed, first]), axis)
    count = n.integer(-(-extent // 2), extent)
    return n.slice(x, axis, n.integer(0, extent - count), count)


def rearrange(n, x):
    if n.resizable:
        return n.transpose(x, n.choice([0, 2, 1, 3], [1, 0, 2, 3]))
    batch, height, width, channels = x.shape
    if n.chance(0.4):
        return n.transpose(x, [0, *(1 + n.rng.permutation(3))])
    flat = n.reshape(x, n.choice([-1], [batch, -1], [-1, channels], [batch, -1, channels]))
    flat = n.choice(function, lambda n, x: x)(n, flat)
    return n.reshape(
        flat, n.choice(x.shape, [batch, width, height, channels], [1, -1, width, channels])
    )


def attention(n, x):
    if x.type == "quint8" or n.resizable or x.shape[2] > 64:
        return x
    scores = n.matmul(x, n.fully_connected(x, x.shape[3]), adj_y=True, span=8 * x.shape[3] ** 0.5)
    return n.matmul(n.unary("TANH", broadcast(n, scores)), n.unary("TANH", x))


ELEMENTWISE = [
    function,
    function,
    broadcast,
    broadcast,
    hard_swish_by_hand,
    requantize,
    reuse,
    gate,
]
MOVEMENT = [branches, cut, rearrange, pool, enlarge]
PRODUCTS = [convolution, convolution, depthwise, fully_connected, residual, inverted_residual]
EVERYTHING = [*ELEMENTWISE, *MOVEMENT, *PRODUCTS, attention]
