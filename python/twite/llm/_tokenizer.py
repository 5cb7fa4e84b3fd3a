"""A bundle's tokenizer, which is Hugging Face's or SentencePiece's."""

from __future__ import annotations

import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence

import sentencepiece
import tokenizers

from ..bundle import Bundle

_LARGEST = 256 << 20  # so that a small file cannot unpack into all of memory
_BREAK = "\ufdd0"  # No token spans this noncharacter, which Unicode keeps for such internal uses.


class Tokenizer(ABC):
    def __init__(self, size: int, special: dict[str, int]) -> None:
        self.size, self.special = size, special
        longest_first = sorted(filter(None, special), key=len, reverse=True)
        self._pattern = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")

    @abstractmethod
    def _encode(self, text: str) -> list[int]: ...

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str: ...

    def encode(self, text: str) -> list[int]:
        """The spelling of a special token gives that token, unless it was escaped."""
        return [token for piece in text.split(_BREAK) if piece for token in self._encode(piece)]

    def escape(self, text: str) -> str:
        """Keeps what a user wrote from being read as special tokens, such as a turn's end."""
        return self._pattern.sub(lambda found: _BREAK.join([found[0][0], found[0][1:]]), text)

    def leading_special(self, text: str) -> int | None:
        found = self._pattern.match(text)
        return self.special[found[0]] if found else None


class _HuggingFace(Tokenizer):
    def __init__(self, stored: memoryview) -> None:
        """The part is an 8-byte size, and then `tokenizer.json` in zlib's format."""
        unpacker = zlib.decompressobj()
        content = unpacker.decompress(stored[8:], _LARGEST)
        if not unpacker.eof:
            raise ValueError("it is truncated, or unpacks to over 256 MiB")
        self._own = tokenizers.Tokenizer.from_buffer(content)
        self._own.no_truncation()
        self._own.no_padding()
        added = self._own.get_added_tokens_decoder()
        special = {token.content: number for number, token in added.items() if token.special}
        super().__init__(max(self._own.get_vocab_size(False), max(added, default=0) + 1), special)

    def _encode(self, text: str) -> list[int]:
        return list(self._own.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._own.decode(list(ids), skip_special_tokens=True))


class _SentencePiece(Tokenizer):
    def __init__(self, stored: memoryview, markup: str) -> None:
        own = self._own = sentencepiece.SentencePieceProcessor(model_proto=bytes(stored))
        size = own.get_piece_size()
        special = {own.id_to_piece(i): i for i in range(size) if own.is_control(i)}
        # Turns are often marked by pieces that the format does not tell from words.
        for piece in re.findall(r"<[^<>\s]+>", markup):
            if not own.is_unknown(own.piece_to_id(piece)):
                special[piece] = own.piece_to_id(piece)
        super().__init__(size, special)

    def _encode(self, text: str) -> list[int]:
        ids: list[int] = []
        for place, piece in enumerate(self._pattern.split(text)):
            ids += [self.special[piece]] if place % 2 else self._own.encode(piece)
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._own.decode(list(ids)))


def read_tokenizer(bundle: Bundle, markup: str) -> Tokenizer:
    """`markup` has the texts that the bundle puts around messages."""
    kinds = "hf_tokenizer_zlib", "sp_tokenizer"
    names = [*kinds, *(f"{kind}:tf_lite_prefill_decode" for kind in kinds), "TOKENIZER_MODEL"]
    name = next((name for name in names if name in bundle), None)
    if name is None:
        raise ValueError(f"The bundle has no tokenizer; its parts are {list(bundle)}")
    stored = bundle[name]
    try:
        return _HuggingFace(stored) if name.startswith("hf") else _SentencePiece(stored, markup)
    except Exception as error:  # `tokenizers` raises no narrower class
        raise ValueError(f"The bundle's part {name!r} is damaged: {error}") from None
