"""Drives the `prefill` and `decode` signatures that litert-torch exports.

Each takes some tokens, their positions, perhaps a mask, and the caches, and gives the caches back
with those tokens added. `decode` takes one token, and gives the logits too.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._file import ModelFile
from .._network import Settings
from .._tensor import Tensor
from ..bundle import Bundle
from ..compiled_model import CompiledModel, TensorBuffer
from ._metadata import Metadata

# The parts that compute these inputs from tokens, in a model that takes no tokens itself.
_EMBEDDERS = {
    "embeddings": "tf_lite_embedder",
    "per_layer_embeddings": "tf_lite_per_layer_embedder",
}
_FED = {"tokens", "input_pos", "mask", "param_tensor", *_EMBEDDERS}
_CALL_COST = 16  # Reading the weights once takes about as long as computing this many tokens.
_OPEN_CHUNK = 128  # for a prefill of any length


class _Embedder:
    def __init__(self, bundle: Bundle, part: str, settings: Settings) -> None:
        model = self._model = CompiledModel(ModelFile.open(bundle, part), settings)
        for index in range(model.get_num_signatures()):
            inputs = model.create_input_buffers(index)
            if [math.prod(each._shape) for each in inputs] == [1]:
                self._call = index, inputs, model.create_output_buffers(index)
                return
        raise NotImplementedError(f"The part {part!r} has no signature that takes one token")

    def embed(self, tokens: Sequence[int]) -> NDArray[Any]:
        _, (token,), (result, *_) = self._call
        rows = []
        for each in tokens:
            _array(token)[...] = each
            self._model.run_by_index(*self._call)
            rows.append(_array(result).copy())
        return np.stack(rows)


class Decoder:
    """The model, and the buffers that all its caches share. It serves one thread at a time."""

    def __init__(self, bundle: Bundle, metadata: Metadata, settings: Settings) -> None:
        file = ModelFile.open(bundle)
        signatures = file.signatures()
        if "decode" not in signatures or "logits" not in signatures["decode"].outputs:
            raise ValueError(
                f"The model has no signature 'decode' with 'logits'; it has {list(signatures)}"
            )
        declared = {
            key: {name: file.tensor(each.subgraph, index) for name, index in each.inputs.items()}
            for key, each in signatures.items()
            if key == "decode" or key.startswith("prefill")
        }
        inputs = declared["decode"]
        self._caches = [name for name in inputs if name in signatures["decode"].outputs]
        _require_known(inputs, self._caches)
        self.context = _context_of(inputs, self._caches, metadata)
        # A cache that has no place for each position is a running state, which cannot be rewound.
        self.can_rewind = all(
            {-1, self.context} & {*inputs[name].shape_signature} for name in self._caches
        )
        self._cache_value = metadata.cache_value
        self._model = CompiledModel(file, settings)
        self._embedders = {
            name: _Embedder(bundle, part, settings)
            for name, part in _EMBEDDERS.items()
            if name in inputs
        }
        self.lengths: dict[str, int] = {}
        for key, each in declared.items():
            if each.keys() == inputs.keys() and all(
                each[name].shape_signature == inputs[name].shape_signature for name in self._caches
            ):
                self._settle_shapes(key, each)
        self._buffers: dict[str, tuple[dict[str, TensorBuffer], dict[str, TensorBuffer]]] = {}
        self._logits = _array(self._buffers_of("decode")[1]["logits"]).reshape(-1)

    def _settle_shapes(self, key: str, inputs: Mapping[str, Tensor]) -> None:
        """An open dimension is the context in a cache and at a mask's end, and else the length."""
        length = inputs["input_pos"].shape_signature[0]
        if length < 0:
            length = 1 if key == "decode" else min(_OPEN_CHUNK, self.context)
        for name, tensor in inputs.items():
            extent = self.context if name in self._caches else length
            shape = [extent if n < 0 else n for n in tensor.shape_signature]
            if name == "mask":
                shape[-1] = self.context
            self._model.resize_input_tensor_by_name(key, name, shape)
        if 0 < length <= self.context:
            self.lengths[key] = length

    def _buffers_of(self, key: str) -> tuple[dict[str, TensorBuffer], dict[str, TensorBuffer]]:
        if key not in self._buffers:
            model, names = self._model, self._model.get_signature_list()[key]
            inputs, outputs = (
                {name: create(key, name) for name in names[side] if name not in self._caches}
                for side, create in (
                    ("inputs", model.create_input_buffer_by_name),
                    ("outputs", model.create_output_buffer_by_name),
                )
            )
            self._buffers[key] = inputs, outputs
        return self._buffers[key]

    def new_caches(self) -> dict[str, TensorBuffer]:
        caches = {n: self._model.create_input_buffer_by_name("decode", n) for n in self._caches}
        if self._cache_value:
            for buffer in caches.values():
                _array(buffer)[...] = self._cache_value
        return caches

    def run(
        self, key: str, tokens: Sequence[int], start: int, caches: Mapping[str, TensorBuffer]
    ) -> NDArray[Any]:
        """Adds tokens to the caches in place, from position `start`. Too few are padded, which
        spoils only later positions. It gives the latest logits, which the next run overwrites."""
        inputs, outputs = self._buffers_of(key)
        end = start + self.lengths[key]
        positions = np.arange(start, end)
        for name, buffer in inputs.items():
            array = _array(buffer)
            if name == "input_pos":
                array[...] = positions
            elif name == "mask":
                seen = np.arange(self.context) <= positions[:, None]
                is_boolean = array.dtype == bool
                array[...] = (
                    seen if is_boolean else np.where(seen, 0, np.finfo(array.dtype).min / 2)
                )
            elif name == "param_tensor":
                array.flat[:3] = start, end, end
            else:
                values = self._embedders[name].embed(tokens) if name in _EMBEDDERS else tokens
                flat, size = array.reshape(-1), np.size(values)
                flat[:size], flat[size:] = np.ravel(values), 0
        self._model.run_by_name(key, {**inputs, **caches}, {**outputs, **caches})
        return self._logits


class Cache:
    """The keys and values of one text, which the next text reuses as far as the two agree."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self._buffers = decoder, decoder.new_caches()
        self._tokens: list[int] = []
        self._is_spoilt = False  # by a run that did not finish

    def fill(self, tokens: list[int]) -> int:
        """Makes it hold exactly these tokens, and returns how many of them it had to compute."""
        decoder, held = self._decoder, self._tokens
        if held != tokens[: len(held)] or self._is_spoilt:
            differing = (i for i, pair in enumerate(zip(held, tokens)) if pair[0] != pair[1])
            del held[next(differing, len(tokens)) if decoder.can_rewind else 0 :]
            if not decoder.can_rewind:
                self._buffers = decoder.new_caches()
            self._is_spoilt = False
        count = len(tokens) - len(held)
        while left := len(tokens) - len(held):
            key, length = self._cheapest(left)
            # A chunk that would pass the cache's end starts earlier, and repeats some tokens.
            del held[decoder.context - length :]
            self._extend(key, tokens[len(held) : len(held) + length])
        return count

    def decode(self, token: int) -> NDArray[Any]:
        """Adds a token, and gives the logits of the one after it."""
        return self._extend("decode", [token])

    def _cheapest(self, count: int) -> tuple[str, int]:
        decoder = self._decoder
        usable = [
            each for each in decoder.lengths.items() if decoder.can_rewind or each[1] <= count
        ]
        return min(usable, key=lambda each: math.ceil(count / each[1]) * (each[1] + _CALL_COST))

    def _extend(self, key: str, tokens: list[int]) -> NDArray[Any]:
        self._is_spoilt = True
        logits = self._decoder.run(key, tokens, len(self._tokens), self._buffers)
        self._tokens += tokens
        self._is_spoilt = False
        return logits


def _array(buffer: TensorBuffer) -> NDArray[Any]:
    return buffer._memory().bytes.view(buffer._type_name).reshape(buffer._shape)


def _require_known(inputs: Mapping[str, Tensor], caches: Sequence[str]) -> None:
    others = sorted(inputs.keys() - caches)
    has_text = "tokens" in inputs or "embeddings" in inputs
    if not (caches and has_text and "input_pos" in inputs and _FED.issuperset(others)):
        raise NotImplementedError(
            f"The model's 'decode' takes {others} and {len(caches)} caches, but twite.llm feeds "
            f"only {sorted(_FED)} and caches; drive it through twite.compiled_model"
        )
    text = inputs.get("tokens") or inputs["embeddings"]
    if text.shape[:2] != (1, 1) or inputs["input_pos"].shape != (1,):
        raise NotImplementedError("The model's 'decode' takes more than one token at a time")


def _context_of(inputs: Mapping[str, Tensor], caches: Sequence[str], metadata: Metadata) -> int:
    """Without a mask, the keys tell: they end in positions, heads and features, in one of two
    orders, and there are more positions than heads."""
    if "mask" in inputs:
        context = inputs["mask"].shape_signature[-1]
    else:
        extents = inputs[caches[0]].shape_signature[1:3]
        context = -1 if -1 in extents else max(extents, default=0)
    context = metadata.context if context < 0 else context
    if context <= 0:
        raise ValueError("The bundle does not say how many tokens the model's cache holds")
    return context
