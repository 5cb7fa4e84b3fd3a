"""Random networks on `cpu`, whose fusions, views and threads must not show in the results."""

import copy
import zlib

import numpy as np
import pytest

from support import random_networks as blocks
from support.builder import Model
from support.cases import SEEDS, assert_close
from support.engines import ISAS, on_twite
from support.graphs import run
from support.random_networks import RandomNetwork

TOLERANCE = 1e-4


def small_image(n):
    return n.start(n.choice(1, 1, 2), n.integer(1, 14), n.integer(1, 14), n.channels())


def large_image(n):
    return n.start(n.choice(1, 1, 2), n.integer(30, 64), n.integer(30, 64), n.choice(3, 8, 16, 20))


def mixed(n):
    return n.grow(small_image(n), blocks.EVERYTHING, n.integer(3, 8))


def mixed_and_large(n):
    return n.grow(large_image(n), blocks.EVERYTHING, n.integer(2, 4))


def elementwise_chains(n):
    """Up to more nodes than one step takes, after each kind of step that takes them."""
    x = n.grow(small_image(n), [*blocks.PRODUCTS, *blocks.MOVEMENT, blocks.attention], 1)
    return n.grow(x, blocks.ELEMENTWISE, n.integer(2, 9))


def views(n):
    choices = [blocks.branches, blocks.cut, blocks.rearrange, blocks.function, blocks.reuse]
    return n.grow(small_image(n), choices, n.integer(4, 10))


def inverted_residuals(n):
    return n.grow(small_image(n), [blocks.inverted_residual], n.integer(1, 3))


def large_inverted_residuals(n):
    """With expansions beyond the second cache, as in the first blocks of a MobileNet."""
    height, width = n.choice((56, 56), (n.integer(40, 90), n.integer(40, 90)), (301, 13), (9, 350))
    x = n.start(n.choice(1, 1, 1, 2), height, width, n.choice(3, 8, 16, 17, 24))
    if x.shape[3] == 3:
        x = blocks.windowed(n, x, lambda x, **fields: n.conv(x, 16, **fields), 3, n.choice(1, 2))
    x = blocks.inverted_residual(n, x)
    return n.grow(x, [blocks.inverted_residual], n.integer(0, 1))


FAMILIES = {
    mixed: 3 * SEEDS,
    mixed_and_large: SEEDS,
    elementwise_chains: 3 * SEEDS,
    views: 2 * SEEDS,
    inverted_residuals: 2 * SEEDS,
    large_inverted_residuals: SEEDS,
}
for_all_networks = pytest.mark.parametrize(
    ("family", "seed"),
    [(family, seed) for family, count in FAMILIES.items() for seed in range(count)],
)


def network(family, variant, seed, **extra):
    n = RandomNetwork(variant, [zlib.crc32(f"{family.__name__} {variant}".encode()), seed], **extra)
    return n.finish(family(n))


def inputs_of(n, number=0):
    return [arrays[number] for arrays in n.feeds.values()]


def settings(n):
    """Every level, and the best one again, each with some number of threads."""
    counts = [1, 2, *n.rng.integers(1, 9, len(ISAS) - 1)]
    return [{"isa": isa, "threads": int(t)} for isa, t in zip([ISAS[-1], *ISAS[::-1]], counts)]


def run_twice(interpreter, n):
    """The outputs for the first inputs, after a run on others. Those inputs must survive."""
    run(interpreter, *inputs_of(n, 1))
    outputs = run(interpreter, *inputs_of(n))
    assert_close([interpreter.get_tensor(index) for index in n.feeds], inputs_of(n), 0)
    return outputs


def nodes_apart(n):
    """A model in which every node reads inputs of its own, and the tensor each one stands for."""
    apart, sources = Model(), []
    apart.file.buffers, apart.file.operatorCodes = n.file.buffers, n.file.operatorCodes
    tensors = apart.record.tensors = list(n.record.tensors)
    for node in map(copy.copy, n.record.operators):
        node.inputs = list(node.inputs)
        for place, index in enumerate(node.inputs):
            if not tensors[index].buffer:
                sources.append(index)
                node.inputs[place] = len(tensors)
                apart.record.inputs.append(len(tensors))
                tensors.append(tensors[index])
        apart.record.operators.append(node)
        apart.record.outputs += node.outputs
    return apart, sources


@for_all_networks
def test_float_networks_agree_with_ref(family, seed):
    n = network(family, "float32", seed)
    content = n.build()
    wanted = run(on_twite(content, "ref"), *inputs_of(n))
    for setting in settings(n):
        assert_close(run_twice(on_twite(content, **setting), n), wanted, TOLERANCE)


@for_all_networks
def test_integer_networks_give_the_same_bytes_however_they_run(family, seed):
    n = network(family, "quint8" if seed % 3 == 2 else "qint8", seed)
    content = n.build()
    unfused = on_twite(content, experimental_preserve_all_tensors=True)
    wanted = run(unfused, *inputs_of(n))

    apart, sources = nodes_apart(n)
    on_ref = run(on_twite(apart.build(), "ref"), *map(unfused.get_tensor, sources))
    assert_close([unfused.get_tensor(index) for index in apart.record.outputs], on_ref, steps=1)

    for setting in settings(n):
        assert_close(run_twice(on_twite(content, **setting), n), wanted)


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("variant", ["float32", "qint8"])
@pytest.mark.parametrize("family", [mixed, inverted_residuals])
def test_resizing_between_runs(family, variant, seed):
    n = network(family, variant, seed, resizable=True)
    content, (first,) = n.build(), inputs_of(n)
    interpreter = on_twite(content, threads=n.integer(1, 4))
    sizes = [first.shape[:3], (1, n.integer(30, 60), n.integer(30, 60)), (3, 1, n.integer(1, 9))]
    for size in [*sizes, sizes[0]]:
        x = n.values(variant, (*size, first.shape[3]))
        if variant == "float32":
            fresh = on_twite(content, "ref")
        else:
            fresh = on_twite(content, experimental_preserve_all_tensors=True)
        assert_close(run(interpreter, x), run(fresh, x), TOLERANCE)


@pytest.mark.parametrize("family", FAMILIES)
def test_most_networks_are_lively_enough_to_show_a_fault(family):
    def moves(n):
        interpreter = on_twite(n.build())
        first, second = (run(interpreter, *inputs_of(n, number))[0] for number in range(2))
        return np.mean(first != second) > 0.2

    assert sum(moves(network(family, "qint8", seed)) for seed in range(8)) >= 5
