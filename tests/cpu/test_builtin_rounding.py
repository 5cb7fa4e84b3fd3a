"""`builtin_rounding`, which must give the very bytes of LiteRT's kernels without XNNPACK."""

import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.cases import SEEDS, assert_close, generated_model, generators
from support.command import needs_shared
from support.engines import HAS_AVX, ISAS, RESOLVERS, SHARED, kernels, on_litert, on_twite, results
from support.families import elementwise_chains, large_inverted_residuals, mixed, network
from support.graphs import run

pytestmark = pytest.mark.skipif(not HAS_AVX, reason="LiteRT rounds otherwise without AVX")

EXACT = [
    *("ADD", "SUB", "MUL", "PRELU", "QUANTIZE", "MEAN", "AVERAGE_POOL_2D", "SOFTMAX"),
    *("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL"),
    "RESIZE_BILINEAR",
]
WITHIN_A_STEP = {("TRANSPOSE_CONV", "quint8"), ("RESIZE_BILINEAR", "quint8")}
MODELS = [
    *("deeplabv3_mnv2_dm05_uint8", "dcgan_generator_int8", "dtln_micro_int8", "rnnoise_int8"),
    *("mlperf_tiny_ad01_int8", "mlperf_tiny_kws_int8", "mlperf_tiny_resnet8_int8"),
    *("mobilenet_v2_224_inat_bird_uint8", "mobilenet_v2_224_pytorch_int8"),
    *("mww_v2_okay_nabu_int8", "yolo_fastest_face_320_int8"),
]


def as_builtin(content, **extra):
    return on_twite(content, experimental_op_resolver_type=RESOLVERS["plain"], **extra)


def assert_same_on_every_level(model, steps=0):
    content = model.build()
    wanted = results(on_litert(content, "plain"), model.feeds)
    for threads, isa in enumerate(ISAS, 1):
        got = results(as_builtin(content, threads=threads, isa=isa), model.feeds)
        assert_close(got, wanted, steps=steps)


def is_in_bytes(variant):
    return str(variant).startswith(("qint8", "quint8")) and not any(
        other in str(variant) for other in ("16", "32", "shuffled")
    )


def has_an_oracle(generator, op, variant):
    check = generated_model(generator, op, variant, 0)[1]
    return not (check and check.expected)


@pytest.mark.parametrize(
    ("generator", "op", "variant"),
    [
        (generator, op, variant)
        for op in EXACT
        for generator, variant in generators()[op]
        if is_in_bytes(variant) and has_an_oracle(generator, op, variant)
    ],
)
def test_an_operator(generator, op, variant):
    for seed in range(2 * SEEDS):
        model, _ = generated_model(generator, op, variant, seed)
        planned = as_builtin(model.build())
        results(planned, model.feeds)
        is_exact = (op, variant) not in WITHIN_A_STEP and "reference" not in kernels(planned)
        assert_same_on_every_level(model, steps=not is_exact)


@pytest.mark.parametrize("type", ["qint8", "quint8"])
@pytest.mark.parametrize("op", ["ADD", "MUL", "PRELU"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_pair_of_bytes(op, type, seed):
    m = Model(seed)
    a, b = np.indices([256, 256]) - 128 * (type == "qint8")
    operands = [
        m.input(type, [256, 256], m.quant(type, 2 ** m.integer(0, 4)), values=v) for v in (a, b)
    ]
    table = None if op == "PRELU" else options(op.title() + "Options")
    m.op(op, operands, m.tensor(type, quant=m.quant(type, 16)), table)
    assert_same_on_every_level(m)


@pytest.mark.parametrize("type", ["qint8", "quint8"])
@pytest.mark.parametrize("channels", [5, 16, 41])
@pytest.mark.parametrize("keep_dims", [False, True])
def test_the_mean_of_an_image_has_rules_of_its_own(type, channels, keep_dims):
    m = Model(channels)
    x = m.input(type, [50, 2, 2, channels], Quant(0.5, 7))
    axes, y = m.constant("int32", [1, 2]), m.tensor(type, quant=Quant(0.75, 20))
    m.op("MEAN", [x, axes], y, options("ReducerOptions", keepDims=keep_dims))
    assert_same_on_every_level(m)


@pytest.mark.parametrize("count", [15, 16, 24, 63])
def test_quantize_sends_ties_away_from_zero_only_in_its_last_elements(count):
    m = Model()
    x = m.input("qint8", [count], Quant(1.0), values=np.full(count, -6))
    m.op("QUANTIZE", [x], m.tensor("qint8", quant=Quant(4.0)))
    assert results(as_builtin(m.build()), m.feeds)[0].tolist() == [
        -1 if i < count // 16 * 16 else -2 for i in range(count)
    ]
    assert_same_on_every_level(m)


@pytest.mark.parametrize("variant", ["qint8", "quint8"])
@pytest.mark.parametrize("family", [mixed, elementwise_chains, large_inverted_residuals])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_fusion_changes_no_byte(family, variant, seed):
    n = network(family, variant, seed)
    content = n.build()
    wanted = results(as_builtin(content, isa="c", experimental_preserve_all_tensors=True), n.feeds)
    for threads, isa in enumerate(ISAS, 1):
        assert_close(results(as_builtin(content, threads=threads, isa=isa), n.feeds), wanted, 0)


@needs_shared
@pytest.mark.parametrize("name", MODELS)
def test_a_real_model(name):
    content = (SHARED / "models" / f"{name}.tflite").read_bytes()
    litert, ours, rng = on_litert(content, "plain"), as_builtin(content), np.random.default_rng(0)
    litert.allocate_tensors()
    for _ in range(3):
        inputs = [
            rng.integers(0, 256, detail["shape"]).astype(detail["dtype"])
            for detail in litert.get_input_details()
        ]
        assert_close(run(ours, *inputs), run(litert, *inputs), 1e-6)
