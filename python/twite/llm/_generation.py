"""A language model, its conversations, and their replies."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator

from .._network import Settings
from ..bundle import Bundle
from ._decoder import Cache, Decoder
from ._metadata import read_metadata
from ._sampling import Sampler
from ._stream import Stops, TextStream
from ._template import ChatTemplate
from ._tokenizer import read_tokenizer

_LONGEST_TOKEN = 256  # in characters; a text that cannot fit even so is refused untokenized


class ContextFullError(RuntimeError):
    """The prompt and the reply need more tokens than the model's cache holds."""


def load(
    model: str | os.PathLike[str] | bytes,
    *,
    threads: int = 1,
    backends: str | None = None,
    allow_fp16: bool = False,
    memory_budget: int | None = None,
) -> LanguageModel:
    """Opens a `.litertlm` or `.task` bundle. The options are those of `twite.load`."""
    settings = Settings(threads, backends, allow_fp16=allow_fp16, memory_budget=memory_budget)
    return LanguageModel(Bundle(model), settings)


class LanguageModel:
    """What `load` returns. Its chats and completions have a cache each, and share the weights.

    Where sampling options are left out, they are the bundle's; if it has none, the likeliest token
    is taken. `context` is the most tokens that a prompt and its reply can have together.
    """

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        metadata = self._metadata = read_metadata(bundle)
        written = [each for each in (metadata.start, *metadata.stops) if isinstance(each, str)]
        affixes = [text for pair in metadata.affixes.values() for text in pair]
        self._tokenizer = read_tokenizer(bundle, " ".join([metadata.template, *written, *affixes]))
        listed = [each for each in (metadata.start, *metadata.stops) if isinstance(each, list)]
        if not all(0 <= n < self._tokenizer.size for ids in listed for n in ids):
            raise ValueError("The bundle's metadata names a token that its tokenizer lacks")
        start = metadata.start
        self._start = self._tokenizer.encode(start) if isinstance(start, str) else start
        self._stops = Stops(self._tokenizer, metadata.stops)
        self._suppressed = [n for n in metadata.suppressed if 0 <= n < self._tokenizer.size]
        self._decoder, self._turn = Decoder(bundle, metadata, settings), threading.Lock()
        self.context = self._decoder.context

    def chat(
        self,
        system: str | None = None,
        *,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
    ) -> Chat:
        """Starts a conversation."""
        return Chat(self, system, self._sampler(temperature, top_k, top_p, seed))

    def complete(
        self,
        prompt: str,
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
    ) -> Reply:
        """Continues a text as it is, with no chat template. It may spell special tokens."""
        sampler = self._sampler(temperature, top_k, top_p, seed)
        return Reply(self, Cache(self._decoder), self._encode(prompt), sampler, max_tokens, {})

    def _sampler(
        self, temperature: float | None, top_k: int | None, top_p: float | None, seed: int | None
    ) -> Sampler:
        own = self._metadata
        if temperature is None:
            temperature = own.temperature
        if temperature is None:
            temperature = 0 if top_k is None and top_p is None else 1
        top_k = own.top_k if top_k is None else top_k
        return Sampler(temperature, top_k, own.top_p if top_p is None else top_p, seed)

    def _require_room(self, characters: int) -> None:
        if characters > self.context * _LONGEST_TOKEN:
            raise ContextFullError(
                f"The prompt is far longer than the model's context of {self.context} tokens"
            )

    def _encode(self, prompt: str) -> list[int]:
        self._require_room(len(prompt))
        prompt.encode()  # A lone surrogate gets a clearer error here than from a tokenizer.
        tokens = self._tokenizer.encode(prompt)
        if tokens[: len(self._start)] != self._start:
            tokens = self._start + tokens
        if not tokens:
            raise ValueError("The prompt is empty")
        if len(tokens) > self.context:
            raise ContextFullError(
                f"The prompt has {len(tokens)} tokens, but the model's context holds "
                f"{self.context}; shorten it, or start a new conversation"
            )
        return tokens


class Chat:
    """A conversation. `messages` is a list of {"role": ..., "content": ...}, which may be edited
    between turns: only the tokens from the first change on are computed again."""

    def __init__(self, model: LanguageModel, system: str | None, sampler: Sampler) -> None:
        special, stops = model._tokenizer.special, model._stops.ids
        end = next((text for text, number in special.items() if number in stops), "")
        self._template = ChatTemplate(model._metadata, end, model.context * _LONGEST_TOKEN)
        self._model, self._sampler, self._cache = model, sampler, Cache(model._decoder)
        self.messages = [] if system is None else [{"role": "system", "content": system}]

    def send(self, message: str, *, max_tokens: int | None = None) -> Reply:
        """Adds the message and its reply to `messages`. If it raises, it has added nothing."""
        model, asked = self._model, {"role": "user", "content": message}
        model._require_room(len(message))
        escaped = [
            {**each, "content": model._tokenizer.escape(each["content"])}
            if each["role"] != "assistant"
            else each
            for each in (*self.messages, asked)
        ]
        tokens, answer = model._encode(self._template.render(escaped)), {"role": "assistant"}
        reply = Reply(model, self._cache, tokens, self._sampler, max_tokens, answer)
        self.messages += [asked, answer]
        return reply


class Reply(Iterator[str]):
    """Yields text as the model writes it, and `str(reply)` is the whole. It ends at a stop token
    or after `max_tokens`, and raises `ContextFullError` if the context fills first.

    `prefill_tokens` and `decode_tokens` count those computed so far, and the `_seconds` time them.
    """

    def __init__(
        self,
        model: LanguageModel,
        cache: Cache,
        tokens: list[int],
        sampler: Sampler,
        max_tokens: int | None,
        message: dict[str, str],
    ) -> None:
        if max_tokens is not None and max_tokens < 1:
            raise ValueError(f"max_tokens must be at least 1, not {max_tokens!r}")
        self._model, self._cache, self._tokens, self._sampler = model, cache, tokens, sampler
        self._max_tokens, self._message = max_tokens, message
        self._stream = TextStream(model._tokenizer, model._stops)
        self._is_full = False
        message["content"] = ""
        self.prefill_tokens = self.decode_tokens = 0
        self.prefill_seconds = self.decode_seconds = 0.0

    def __str__(self) -> str:
        for _ in self:
            pass
        return self._message["content"]

    def __next__(self) -> str:
        stream = self._stream
        while not stream.has_stopped:
            if self._max_tokens is not None and self.decode_tokens >= self._max_tokens:
                text = stream.finish()
            elif len(self._tokens) > self._model.context:
                text, self._is_full = stream.finish(), True
            else:
                text = self._step()
            if text:
                self._message["content"] += text
                return text
        if self._is_full:
            self._is_full = False
            raise ContextFullError(
                f"The model's context of {self._model.context} tokens is full, so the reply is cut "
                "short; start a new conversation"
            )
        raise StopIteration

    def _step(self) -> str:
        model, tokens = self._model, self._tokens
        with model._turn:
            start = time.perf_counter()
            if computed := self._cache.fill(tokens[:-1]):
                self.prefill_tokens += computed
                self.prefill_seconds += time.perf_counter() - start
                start = time.perf_counter()
            # A model may pad its vocabulary beyond the tokenizer's.
            logits = self._cache.decode(tokens[-1])[: model._tokenizer.size]
            logits[[n for n in model._suppressed if n < logits.size]] = -float("inf")
            tokens.append(self._sampler.choose(logits))
        text = self._stream.add(tokens[-1])
        self.decode_tokens += 1
        self.decode_seconds += time.perf_counter() - start
        return text
