"""Models of a few megabytes that would run for long, mostly within one operator."""

import numpy as np
from flatbuffers import flexbuffers

from .builder import Model, options
from .graphs import apply, function, like
from .layers import window_fields

LONG_WORK = {}
M = 2**20


def long_work(fill):
    def build():
        m = Model()
        fill(m)
        return m.build()

    LONG_WORK[fill.__name__] = build
    return fill


def given(m, *shape, type="float32"):
    """An input that stays all zeros."""
    tensor = m.tensor(type, shape)
    m.record.inputs.append(tensor.index)
    return tensor


def spread(m, tensor, *shape):
    return apply(m, "BROADCAST_TO", tensor, m.constant("int32", shape))


def ones(m, *shape):
    return m.constant("float32", np.ones(shape))


def loop(m, values, body):
    option = options(
        "WhileOptions",
        condSubgraphIndex=function(m, values, lambda g, *_: [g.constant("bool", True)]),
        bodySubgraphIndex=function(m, values, body),
    )
    m.op("WHILE", values, [like(m, each) for each in values], option)


def window(width):
    return options("Pool2DOptions", filterHeight=1, filterWidth=width, strideH=1, strideW=1)


@long_work
def endless_loop(m):
    loop(m, [given(m, 1)], lambda g, x: [apply(g, "NEG", x)])


@long_work
def endless_loop_with_no_operator(m):
    loop(m, [given(m, 1)], lambda g, x: [x])


@long_work
def convolution(m):
    option = options("Conv2DOptions", **window_fields([1, 1], [1, 1]))
    apply(m, "CONV_2D", given(m, 1, 4096, 4096, 1), ones(m, 1, 512, 512, 1), None, option=option)


@long_work
def convolution_of_one_line(m):
    option = options("Conv2DOptions", **window_fields([1, 1], [1, 1]))
    apply(m, "CONV_2D", given(m, 1, 1, 8 * M, 2), ones(m, 2, 1, M // 4, 2), None, option=option)


@long_work
def convolution_while_planning(m):
    option = options("Conv2DOptions", **window_fields([1, 1], [1, 1]))
    image = spread(m, ones(m), 1, 1024, 1024, 1)
    apply(m, "CONV_2D", image, ones(m, 1, 512, 512, 1), None, option=option)


@long_work
def depthwise_convolution(m):
    option = options("DepthwiseConv2DOptions", **window_fields([1, 1], [1, 1]))
    operands = given(m, 1, 2048, 1024, 8), ones(m, 1, 512, 256, 8), None
    apply(m, "DEPTHWISE_CONV_2D", *operands, option=option)


@long_work
def depthwise_convolution_of_one_line(m):
    option = options("DepthwiseConv2DOptions", **window_fields([1, 1], [1, 1]))
    operands = given(m, 1, 1, 2 * M, 8), ones(m, 1, 1, M // 8, 8), None
    apply(m, "DEPTHWISE_CONV_2D", *operands, option=option)


@long_work
def matrix_product(m):
    apply(m, "BATCH_MATMUL", given(m, 64, 1, 512, 2048), given(m, 1, 16, 2048, 256))


@long_work
def attention(m):
    x = given(m, 1, M // 4, 16)
    scores = apply(m, "BATCH_MATMUL", x, x, option=options("BatchMatMulOptions", adjY=True))
    weights = apply(m, "SOFTMAX", scores, option=options("SoftmaxOptions", beta=1))
    apply(m, "BATCH_MATMUL", weights, x)


@long_work
def pool(m):
    apply(m, "AVERAGE_POOL_2D", given(m, 1, 1024, 16384, 1), option=window(16384))


@long_work
def pool_of_one_line(m):
    apply(m, "MAX_POOL_2D", given(m, 1, 1, 4 * M, 1), option=window(M))


@long_work
def pool_with_indices(m):
    words = np.int32([1, 1, 1, M, 1, 0, 0, 0, 0, 0]).tobytes()
    results = [m.tensor("float32"), m.tensor("float32")]
    m.op("MaxPoolingWithArgmax2D", [given(m, 1, 1, 4 * M, 1)], results, custom=words)


@long_work
def reduced_window(m):
    lists = [m.constant("int64", [n]) for n in (2 * M, 1, 1)]
    option = options("ReduceWindowOptions", reduceFunction=1)
    apply(m, "REDUCE_WINDOW", given(m, 4 * M), ones(m), *lists, option=option)


@long_work
def response_normalization(m):
    option = options("LocalResponseNormalizationOptions", radius=4 * M, bias=1)
    apply(m, "LOCAL_RESPONSE_NORMALIZATION", given(m, 1, 1, 1, 4 * M), option=option)


@long_work
def sum_of_many(m):
    apply(m, "ADD_N", *[given(m, 16 * M)] * 20_000)


@long_work
def recurrent_layer(m):
    state = m.tensor("float32", [1, 4096], variable=True)
    operands = given(m, 1, 4096, 1), given(m, 4096, 1), given(m, 4096, 4096), given(m, 4096), state
    apply(m, "UNIDIRECTIONAL_SEQUENCE_RNN", *operands, option=options("SequenceRNNOptions"))


@long_work
def recurrent_layer_of_many_batches(m):
    state = m.tensor("float32", [8192, 2048], variable=True)
    operands = given(m, 8192, 1), given(m, 2048, 1), given(m, 2048, 2048), given(m, 2048), state
    apply(m, "RNN", *operands, option=options("RNNOptions"))


@long_work
def suppression(m):
    limits = m.constant("int32", M), ones(m), m.constant("float32", -1)
    results = [m.tensor("int32"), m.tensor("int32")]
    m.op("NON_MAX_SUPPRESSION_V4", [given(m, M, 4), given(m, M), *limits], results)


@long_work
def projection(m):
    option = options("LSHProjectionOptions", type=2)
    operands = given(m, M // 32, 32), given(m, M, type="int32")
    apply(m, "LSH_PROJECTION", *operands, type="int32", option=option)


@long_work
def sparse_embedding(m):
    ids, places = given(m, M, type="int32"), given(m, M, 1, type="int32")
    operands = ids, places, m.constant("int32", [M]), given(m, M), given(m, 1, 4 * M)
    option = options("EmbeddingLookupSparseOptions")
    apply(m, "EMBEDDING_LOOKUP_SPARSE", *operands, type="float32", option=option)


@long_work
def cepstrum(m):
    settings = {"lower_frequency_limit": 20, "upper_frequency_limit": 4000}
    settings |= {"filterbank_channel_count": M // 4, "dct_coefficient_count": 1}
    operands = [given(m, 1, 4 * M, 2), m.constant("int32", [16000])]
    m.op("Mfcc", operands, m.tensor("float32"), custom=flexbuffers.Dumps(settings))


@long_work
def comparison_of_long_strings(m):
    sides = [spread(m, m.constant("string", [bytes(2 * M)]), 2 * M) for _ in range(2)]
    apply(m, "EQUAL", *sides, type="bool")
