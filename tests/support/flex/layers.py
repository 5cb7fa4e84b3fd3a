"""Matrix products, windows and their gradients, images, boxes and sequences."""

import numpy as np

from .calls import NUMBERS, Call, draws

EQUATIONS = """ab,bc->ac abc,cde->abde abcd,aecd->aceb acbe,aecd->abcd ab,ab->a a,b->ab ab,cd->ad
    ...ab,bc->...ac ...ab,...bc->...ac abc->ca ab->"""


@draws("MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", types=NUMBERS, count=4)
def product(d, op):
    batch = d.shape(0, 0 if op == "MatMul" else 3)
    other = d.broadcasting(batch) if "V" in op else batch
    (rows, depth, columns), first, second = d.integers(1, 4, 3), d.flag(), d.flag()
    a = d.values(batch + ([depth, rows] if first else [rows, depth]))
    b = d.values(other + ([columns, depth] if second else [depth, columns]))
    if op == "MatMul":
        return Call(op, a, b, transpose_a=first, transpose_b=second)
    return Call(op, a, b, adj_x=first, adj_y=second, **{"Tout": d.type} if "V3" in op else {})


@draws("Einsum", count=24)
def einsum(d, op):
    equation = d.choice(*EQUATIONS.split())
    extents = dict(zip("abcde.", d.integers(1, 3, 5) + [d.integer(1, 2)]))
    terms = equation.partition("->")[0].split(",")
    operands = tuple(d.values([extents[label] for label in term]) for term in terms)
    return Call(op, operands, equation=equation)


@draws("BiasAdd", "BiasAddGrad", count=5)
def bias(d, op):
    shape, layout = d.shape(2), d.choice("NHWC", "NCHW")
    vector = [d.values([shape[1 if layout == "NCHW" else -1]])] * (op == "BiasAdd")
    return Call(op, d.values(shape), *vector, data_format=layout)


@draws("BiasAddV1")
def old_bias(d, op):
    shape = d.shape(2)
    return Call(op, d.values(shape), d.values(shape[-1:]))


def normalization(d):
    layout = d.choice("NHWC", "NCHW")
    x = d.values([2, 2, 2, 3] if layout == "NHWC" else [2, 3, 2, 2])
    vectors = [d.values([3], 0.5, 2, "float32") for _ in range(4)]
    return x, vectors, {"data_format": layout, "is_training": d.flag(), "epsilon": 0.01}


@draws("FusedBatchNorm", types="float32")
@draws("FusedBatchNormV2", "FusedBatchNormV3", types="float32 float16", count=5)
def batch_norm(d, op):
    x, vectors, attributes = normalization(d)
    factor = d.choice(1.0, 0.25) if attributes["is_training"] else 1.0
    return Call(op, x, *vectors, **attributes, exponential_avg_factor=factor)


@draws("FusedBatchNormGrad", "FusedBatchNormGradV2", types="float32", count=2)
@draws("FusedBatchNormGradV3", types="float32", count=6)
def batch_norm_gradient(d, op):
    x, (scale, mean, variance, spare), attributes = normalization(d)
    if attributes["is_training"]:
        axes = (0, 1, 2) if attributes["data_format"] == "NHWC" else (0, 2, 3)
        # These are rounded, so that the order of NumPy's sums cannot change the case.
        mean, variance = (np.float32(f(np.float64(x), axes).round(7)) for f in (np.mean, np.var))
    return Call(
        op, d.values(x.shape), x, scale, mean, variance, *[spare] * ("V3" in op), **attributes
    )


@draws("LRN", types="float32 float16")
def local_norm(d, op):
    given = {"depth_radius": 1, "bias": 2.0, "alpha": 0.3, "beta": 0.75}
    return Call(op, d.values([1, 2, 1, 8]), **d.choice({}, given))


class Window:
    """A random window over an image, and the attributes that describe it."""

    def __init__(self, d, op, dilates=False, layouts=False):
        axes = 3 if "3D" in op else 2
        self.channels_first = layouts and d.type == "float32" and d.integer(0, 3) == 0
        self.batch, self.sizes = d.integer(1, 4 - axes), d.integers(1, 5 - axes, axes)
        self.strides, self.dilations = d.integers(1, 2, axes), [1] * axes
        if "Depthwise" in op:
            self.strides = self.strides[:1] * 2
        if dilates and d.type == "float32" and d.integer(0, 2) == 0:
            self.strides, self.dilations = [1] * axes, d.integers(1, 2, axes)
        spans = (np.array(self.sizes) - 1) * self.dilations + 1
        self.extents = (spans + d.integers(0, 2, axes)).tolist()
        may_be_explicit = op.startswith("Conv2D") or op == "MaxPool"
        padding = d.choice("SAME", "VALID", *["EXPLICIT"] * may_be_explicit)
        self.attributes = {"padding": padding, "strides": self.around(1, self.strides, 1)}
        amounts = spans - 1 if padding == "SAME" else 0
        if padding == "EXPLICIT":
            pairs = [d.integers(0, size - 1, 2) for size in self.sizes]
            all_pairs = np.ravel(self.around([0, 0], pairs, [0, 0]))
            self.attributes["explicit_paddings"], amounts = all_pairs.tolist(), np.sum(pairs, 1)
        self.places = ((self.extents - spans + amounts) // self.strides + 1).tolist()
        if self.channels_first:
            self.attributes["data_format"] = "NCDHW" if axes == 3 else "NCHW"
        if dilates:
            self.attributes["dilations"] = self.around(1, self.dilations, 1)

    def around(self, batch, spatial, channels):
        return [batch, channels, *spatial] if self.channels_first else [batch, *spatial, channels]

    def image(self, channels):
        return self.around(self.batch, self.extents, channels)

    def result(self, channels):
        return self.around(self.batch, self.places, channels)


@draws("Conv2D", "Conv3D", "DepthwiseConv2dNative", count=10)
def convolution(d, op):
    w = Window(d, op, dilates=True, layouts=True)
    inputs, outputs = d.integers(1, 3, 2)
    groups = d.choice(1, 1, 2) if op == "Conv2D" and d.type == "float32" else 1
    weights = d.values([*w.sizes, inputs, outputs * groups])
    return Call(op, d.values(w.image(inputs * groups)), weights, **w.attributes)


@draws("Conv2DBackpropInput", "Conv2DBackpropFilter", types="float32", count=10)
@draws("Conv3DBackpropInputV2", "Conv3DBackpropFilterV2", types="float32", count=6)
@draws("DepthwiseConv2dNativeBackpropInput", types="float32", count=6)
@draws("DepthwiseConv2dNativeBackpropFilter", types="float32", count=6)
def convolution_gradient(d, op):
    w = Window(d, op, dilates="Depthwise" not in op)
    inputs, outputs = d.integers(1, 3, 2)
    image, weights = w.image(inputs), [*w.sizes, inputs, outputs]
    gradient = d.values(w.result(inputs * outputs if "Depthwise" in op else outputs))
    if "Input" in op:
        return Call(op, image, d.values(weights), gradient, **w.attributes)
    return Call(op, d.values(image), weights, gradient, **w.attributes)


@draws("MaxPool", "AvgPool", count=8)
@draws("MaxPool3D", "AvgPool3D", types="float32", count=8)
def pool(d, op):
    w = Window(d, op, layouts=True)
    x = d.values(w.image(d.integer(1, 2)))
    return Call(op, x, ksize=w.around(1, w.sizes, 1), **w.attributes)


@draws("MaxPoolGrad", "AvgPoolGrad", "MaxPool3DGrad", "AvgPool3DGrad", types="float32", count=5)
def pool_gradient(d, op):
    w = Window(d, op)
    attributes = {"ksize": w.around(1, w.sizes, 1), **w.attributes}
    x, gradient = d.distinct(w.image(2)), d.values(w.result(2))
    if op.startswith("Avg"):
        return Call(op, w.image(2), gradient, **attributes)
    return Call(op, x, Call(op.removesuffix("Grad"), x, **attributes), gradient, **attributes)


@draws("ExtractImagePatches", types=NUMBERS, count=6)
def patches(d, op):
    w = Window(d, op, dilates=True)
    rates = w.attributes.pop("dilations")
    return Call(op, d.values(w.image(2)), ksizes=[1, *w.sizes, 1], rates=rates, **w.attributes)


@draws("ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor", types=NUMBERS, count=8)
def resize(d, op):
    mode = d.choice({}, {"align_corners": True}, {"half_pixel_centers": True})
    return Call(op, d.values([1, *d.integers(1, 5, 2), 2]), d.integers(1, 6, 2), **mode)


@draws("CropAndResize", types=f"{NUMBERS} uint8", count=8)
def crop(d, op):
    boxes = d.values([3, 4], -0.2, 1.2, "float32")
    operands = d.values([2, 4, 5, 2], 0), boxes, d.indices([3], 2), d.integers(1, 3, 2)
    return Call(op, *operands, method=d.choice("bilinear", "nearest"), extrapolation_value=0.5)


def boxes(d, shape):
    """Boxes that often overlap, of which some have their corners swapped."""
    corners = d.values([*shape, 4], -0.2, 0.3) + d.scalar([0, 0, 0.8, 0.8])
    return np.where(d.values([*shape, 1], type="bool"), corners, corners[..., [2, 3, 0, 1]])


@draws(*("NonMaxSuppression" + v for v in ("", "V2", "V3", "V4", "V5")), types="float32", count=6)
def suppression(d, op):
    version, overlap = int(op[-1]) if "V" in op else 1, d.choice(0.4, 0.5, 0.7)
    scalars = [overlap, d.choice(0, 0.3), d.choice(0, 0.5)][: [0, 1, 2, 2, 3][version - 1]]
    attributes = {"pad_to_max_output_size": d.flag()} if version > 3 else {}
    if version == 1:
        attributes["iou_threshold"] = overlap
    operands = boxes(d, [12]), d.values([12], 0, 1), d.integer(1, 9), *map(d.scalar, scalars)
    return Call(op, *operands, **attributes)


@draws("CombinedNonMaxSuppression", types="float32", count=8)
def combined_suppression(d, op):
    operands = boxes(d, [2, 8, d.choice(1, 3)]), d.values([2, 8, 3], 0, 1)
    limits = d.integer(1, 4), d.integer(1, 9), d.scalar(0.5), d.scalar(d.choice(0, 0.6))
    return Call(op, *operands, *limits, pad_per_class=d.flag(), clip_boxes=d.flag())


@draws("CTCGreedyDecoder", types="float32", count=6)
def decode(d, op):
    blank = d.choice({}, {"blank_index": 0})
    return Call(op, d.values([6, 2, 3]), d.indices([2], 7), merge_repeated=d.flag(), **blank)
