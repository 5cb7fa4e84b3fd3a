"""Random networks on `cpu`, whose fusions, views and threads must not show in the results."""

import copy

import numpy as np
import pytest

from support.builder import Model
from support.cases import SEEDS, assert_close
from support.engines import ISAS, on_twite
from support.families import (
    elementwise_chains,
    inverted_residuals,
    large_inverted_residuals,
    mixed,
    mixed_and_large,
    network,
    views,
)
from support.graphs import run

TOLERANCE = 1e-4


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
