"""Families of random networks, each aimed at some of `cpu`'s fusions."""

import zlib

from . import random_networks as blocks
from .random_networks import RandomNetwork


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
    """With expansions beyond L2, as in the first blocks of a MobileNet."""
    height, width = n.choice((56, 56), (n.integer(40, 90), n.integer(40, 90)), (301, 13), (9, 350))
    x = n.start(n.choice(1, 1, 1, 2), height, width, n.choice(3, 8, 16, 17, 24))
    if x.shape[3] == 3:
        x = blocks.windowed(n, x, lambda x, **fields: n.conv(x, 16, **fields), 3, n.choice(1, 2))
    x = blocks.inverted_residual(n, x)
    return n.grow(x, [blocks.inverted_residual], n.integer(0, 1))


def network(family, variant, seed, **extra):
    n = RandomNetwork(variant, [zlib.crc32(f"{family.__name__} {variant}".encode()), seed], **extra)
    return n.finish(family(n))
