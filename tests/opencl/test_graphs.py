"""Networks on the device: fusion, buffers, tiles, partitions and half precision."""

import ctypes

import numpy as np
import pytest

from support import families
from support import random_networks as blocks
from support.cases import SEEDS, assert_close
from support.engines import kernels, on_litert, on_twite, results
from support.graphs import apply, run
from support.layers import RELU, RELU6, Network
from support.opencl import (
    EXTENSIONS,
    HALVES,
    INFINITIES,
    LARGEST_GROUP,
    TO_ZERO,
    answer,
    device_kernels,
    like_cpu,
    on_device,
    partition_count,
)
from support.products import VALID

FAMILIES = ["mixed", "mixed_and_large", "elementwise_chains", "views", "inverted_residuals"]
in_all_types = pytest.mark.parametrize("variant", ["float32", "qint8", "quint8"])


@in_all_types
@pytest.mark.parametrize("family", FAMILIES)
def test_random_networks(family, variant):
    """`ref` differs from `cpu` in the few byte operators that the device lacks."""
    compared = 0
    for seed in range(3 * SEEDS):
        n = families.network(getattr(families, family), variant, seed)
        content = n.build()
        interpreter, host = on_device(content), on_twite(content)
        got, wanted = results(interpreter, n.feeds), results(host, n.feeds)
        if variant == "float32" or "reference" not in kernels(interpreter):
            device_kernels(interpreter)
            assert_close(got, wanted, 2e-4)
            compared += 1
    assert compared >= SEEDS // 2


@in_all_types
def test_random_networks_that_the_cpu_has_a_share_in(variant):
    """Its views and fusions meet the device's copies."""
    shared = 0
    for seed in range(2 * SEEDS):
        n = blocks.RandomNetwork(variant, seed)
        x = families.large_image(n)
        for _ in range(2):
            x = n.conv(n.grow(x, blocks.MOVEMENT, 1), 24, 3)
            images = n.constant("int32", np.arange(x.shape[0])[::-1])
            x = n.layer("GATHER", [x, images], x.shape, quant=x.quant)  # The device lacks it.
        n.finish(n.grow(x, blocks.MOVEMENT, 2))
        shared += partition_count(like_cpu(n, 2e-4, backends="opencl,cpu")) > 1
    assert shared >= SEEDS // 2


@in_all_types
def test_a_layer_takes_the_nodes_after_it(variant):
    n = Network(variant)
    x = n.start(2, 9, 7, 8)
    gate = n.unary("LOGISTIC", n.conv(n.reduce("MEAN", x, [1, 2]), 8))
    y = n.binary("MUL", n.silu(n.depthwise(x)), gate)
    n.unary("HARD_SWISH", n.binary("ADD", x, n.conv(y, 8, 3), RELU))
    assert device_kernels(like_cpu(n)) == ["reduce", "thin_gemm", "depthwise", "gemm"]


@in_all_types
def test_a_convolution_does_the_padding_before_it(variant):
    n = Network(variant)
    x = n.depthwise(n.pad(n.start(2, 9, 7, 8), (0, 1), (3, 2)), 3, 2, padding=VALID)
    n.conv(n.pad(x, (0, 2), (1, 0)), 8)
    assert device_kernels(like_cpu(n)) == ["depthwise", "gemm"]


def test_a_kept_tensor_ends_a_fusion():
    n = Network("float32")
    hidden = n.conv(n.start(1, 5, 5, 4), 8)
    n.unary("TANH", n.unary("RELU", hidden))
    interpreter = like_cpu(n, keep=[hidden.index])
    assert device_kernels(interpreter) == ["gemm", "map"]
    host = on_twite(n.build(), keep=[hidden.index])
    results(host, n.feeds)
    assert_close([interpreter.get_tensor(hidden.index)], [host.get_tensor(hidden.index)])


@in_all_types
@pytest.mark.parametrize("rows", [1, 3, 4, 37])
@pytest.mark.parametrize(("depth", "columns"), [(1, 1), (2100, 3), (1030, 7), (64, 68), (8, 1001)])
def test_edges_of_tiles_and_teams(variant, rows, depth, columns):
    n = Network(variant)
    n.fully_connected(n.start(rows, depth), columns)
    assert device_kernels(like_cpu(n)) == ["thin_gemm" if rows < 4 else "gemm"]


@pytest.mark.parametrize("axes", [[0], [1], [2], [0, 2]])
def test_long_sums(axes):
    for variant in ("float32", "qint8"):
        n = Network(variant)
        n.reduce("MEAN", n.start(3, 301, 67), axes)
        assert device_kernels(like_cpu(n))[-1] == "reduce"


def test_byte_averages_round_as_on_the_cpu():
    """Windows of many sizes, some of whose means are halfway between two bytes."""
    n = Network("quint8")
    n.output(*(n.pool("AVERAGE_POOL_2D", n.start(1, 12, 12, 64), k, 1) for k in range(2, 13)))
    assert set(device_kernels(like_cpu(n))) == {"pool"}


def test_what_is_not_finite_stays_in_its_own_windows():
    """Loads run past rows and into the padding's stand-in, and must drop what they find."""
    n = Network("float32")
    values = n.values("float32", [1, 6, 6, 5])
    values[0, 0, 0, 0], values[0, 3, 5, 4] = np.nan, np.inf
    x = n.input("float32", values.shape, values=values)
    pooled = n.pool("AVERAGE_POOL_2D", x, 2, 2)
    n.output(n.conv(x, 3, 3), n.depthwise(x), n.conv(x, 6), n.reduce("SUM", x, [3]), pooled)
    content = n.build()
    assert_close(results(on_device(content), n.feeds), results(on_twite(content, "ref"), n.feeds))


def test_a_global_max_pool_passes_over_nan_and_a_reduction_does_not():
    n = Network("float32")
    values = n.values("float32", [1, 9, 9, 5])
    values[0, 4, 4, 1] = np.nan
    x = n.input("float32", values.shape, values=values)
    n.output(n.pool("MAX_POOL_2D", x, 9, 9), n.reduce("REDUCE_MAX", x, [1, 2]))
    interpreter = on_device(n.build())
    pooled, reduced = run(interpreter, values)
    assert device_kernels(interpreter) == ["reduce", "reduce"]
    np.testing.assert_array_equal(pooled.ravel(), np.nanmax(values, (0, 1, 2)))
    np.testing.assert_array_equal(reduced.ravel(), np.max(values, (0, 1, 2)))


def test_a_huge_angle_leaves_its_neighbours_alone():
    n = Network("float32")
    angles = np.float32([3.1334, 1e30, 0.007, 1.5697])
    x = n.input("float32", [4], values=angles)
    n.output(apply(n, "SIN", x), apply(n, "COS", x))
    assert_close(run(on_device(n.build()), angles), [np.sin(angles), np.cos(angles)], 1e-6)


def attention(n, x):
    scores = n.unary("SOFTMAX", n.matmul(x, n.fully_connected(x, x.shape[-1]), adj_y=True))
    y = n.binary("ADD", x, n.matmul(scores, x))
    return n.binary("SUB", y, n.reduce("MEAN", y, [3]))


def every_kernel():
    n = Network("float32")
    x = n.depthwise(n.conv(n.start(1, 12, 12, 3), 16, 3, clamp=RELU6))
    x = n.transposed(n.pool("MAX_POOL_2D", n.conv(x, 32), 2, 2), 32, 3, 2)
    x = n.moved("RESIZE_BILINEAR", x, [[7, 40]], [1, 7, 40, 32])
    x = n.transpose(attention(n, x), [0, 2, 1, 3])
    n.output(x, n.fully_connected(n.reduce("MEAN", x, [1, 2]), 10))
    return n


@pytest.mark.parametrize("limited", ["device", "kernel"])
def test_small_work_groups(relay, limited):
    if limited == "device":
        relay.facts[LARGEST_GROUP] = 6
    else:
        relay.overrides["clGetKernelWorkGroupInfo"] = lambda *a: answer(7, *a[3:6])
    n = Network("float32")
    n.unary("SOFTMAX", n.fully_connected(n.start(3, 200), 999))
    interpreter = like_cpu(n)
    sizes = [a[5] for name, a in relay.calls if name == "clEnqueueNDRangeKernel"]
    assert {ctypes.c_size_t.from_address(at).value for at in sizes} == {4}
    assert device_kernels(interpreter) == ["thin_gemm", "softmax"]


def test_one_wait_and_one_copy_each_way(relay):
    n = every_kernel()
    interpreter = like_cpu(n)
    assert len(set(device_kernels(interpreter))) == 9
    relay.calls.clear()
    interpreter.invoke()
    counts = [relay.count(f"cl{f}") for f in ("Finish", "EnqueueWriteBuffer", "EnqueueReadBuffer")]
    assert counts == [1, 1, 2]
    assert not any(name.startswith(("clCreate", "clSet")) for name, _ in relay.calls)
    assert not any(a[2] & 1 for name, a in relay.calls if name.endswith("Buffer"))  # none blocks


def test_results_share_buffers(relay):
    n = Network("float32")
    x = n.start(1, 8, 8, 8)
    for _ in range(12):
        x = n.conv(x, 8)
    like_cpu(n)
    writable = [a for name, a in relay.calls if name == "clCreateBuffer" and not a[3]]
    assert len(writable) == 2


def errors_in_f16(n):
    interpreter = on_device(n.build(), allow_fp16=True)
    got, wanted = results(interpreter, n.feeds), results(on_litert(n.build()), n.feeds)
    device_kernels(interpreter)
    return [np.abs(a - b).max() / np.abs(b).max() for a, b in zip(got, wanted)]


def test_half_precision(relay):
    """A compiler without cl_khr_fp16, such as PoCL's, gives half storage and float products."""
    relay.facts[EXTENSIONS] = b"cl_khr_icd cl_khr_fp16"
    assert all(1e-5 < error < 2e-2 for error in errors_in_f16(every_kernel()))


def test_a_device_without_f16_stays_in_floats(relay):
    relay.facts[EXTENSIONS] = b"cl_khr_icd cl_khr_fp64"
    assert max(errors_in_f16(every_kernel())) < 1e-5


def test_a_device_that_truncates_halves_stays_in_floats(relay):
    relay.facts |= {EXTENSIONS: b"cl_khr_fp16", HALVES: INFINITIES | TO_ZERO}
    assert max(errors_in_f16(every_kernel())) < 1e-5


def test_the_ends_of_a_quantized_model_stay_in_floats(relay):
    relay.facts[EXTENSIONS] = b"cl_khr_fp16"
    n = Network("qint8")
    x = n.op("QUANTIZE", [n.input("float32", [1, 9, 9, 8])], n.tensor("qint8", [1, 9, 9, 8]))
    n.op("DEQUANTIZE", [n.conv(x, 8)], n.tensor("float32"))
    assert device_kernels(like_cpu(n, 0, allow_fp16=True)) == ["map", "gemm", "map"]


def layers_around(op):
    n = Network("float32")
    x = n.conv(n.input("float32", [1, 2, 2, 32], signature=[1, -1, -1, 32]), 32, 3)
    n.conv(n.binary("ADD", x, apply(n, op, x) if op else x), 32, 3)
    return n


def run_at(interpreter, n, size):
    image = n.values("float32", [1, size, size, 32])
    assert_close(run(interpreter, image), run(on_twite(n.build()), image), 1e-4)
    return partition_count(interpreter)


def test_a_partition_goes_to_the_device_once_it_is_large_enough():
    n = layers_around(None)
    interpreter = on_device(n.build(), "opencl,cpu")
    assert [run_at(interpreter, n, size) for size in (2, 40, 3, 33)] == [0, 1, 0, 1]
    assert run_at(on_device(n.build()), n, 2) == 1
    assert run_at(on_device(n.build(), "cpu,opencl"), n, 40) == 0


def test_a_node_without_a_kernel_splits_the_partition():
    n = layers_around("SIGN")
    assert run_at(on_device(n.build(), "opencl,cpu"), n, 40) == 2
    with pytest.raises(RuntimeError, match="SIGN.*backend opencl declines it"):
        on_device(n.build(), fallback=False).allocate_tensors()


def test_copying_a_large_tensor_for_one_addition_does_not_pay():
    n = Network("float32")
    n.binary("ADD", n.start(1000, 1000), n.start(1000, 1000))
    assert kernels(like_cpu(n, backends="opencl,cpu")) == ["map"]


def test_a_byte_sum_too_long_for_floats_goes_to_the_next_backend():
    n = Network("qint8")
    n.reduce("MEAN", n.start(1, 300, 300, 1), [1, 2])
    assert kernels(like_cpu(n, backends="opencl,cpu")) == ["reduce"]
    assert kernels(like_cpu(n)) == ["reference"]
