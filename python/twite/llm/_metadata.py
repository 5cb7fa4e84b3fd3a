"""What a bundle says on how to prompt its model. Both formats store that as a protocol buffer."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from typing import Union

from ..bundle import Bundle

Token = Union[str, list[int]]  # a text, or the ids that spell it

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_LARGEST = 4 << 20
_GREEDY, _BYTES_TO_UNICODE = 3, 1


@dataclass
class Metadata:
    start: Token = ""
    stops: list[Token] = field(default_factory=list)
    suppressed: list[int] = field(default_factory=list)
    template: str = ""  # in Jinja
    affixes: dict[str, tuple[str, str]] = field(default_factory=dict)  # by role, in older bundles
    context: int = 0
    cache_value: int = 0  # that fills a new cache
    temperature: float | None = None
    top_k: int = 0
    top_p: float = 1


class _Message:
    """Reads fields by number. Damage raises `IndexError`, `ValueError` or `struct.error`."""

    def __init__(self, content: bytes) -> None:
        self._numbers: dict[int, list[int]] = {}
        self._strings: dict[int, list[bytes]] = {}
        at = 0
        while at < len(content):
            tag, at = _varint(content, at)
            number, kind = divmod(tag, 8)
            if kind == _VARINT:
                value, at = _varint(content, at)
                self._numbers.setdefault(number, []).append(value)
                continue
            size, at = _varint(content, at) if kind == _DELIMITED else (_WIDTHS.get(kind, -1), at)
            if not 0 <= size <= len(content) - at:
                raise ValueError
            self._strings.setdefault(number, []).append(content[at : at + size])
            at += size

    def __contains__(self, number: int) -> bool:
        return number in self._numbers or number in self._strings

    def integers(self, number: int) -> list[int]:
        found = list(self._numbers.get(number, []))
        for packed in self._strings.get(number, []):
            at = 0
            while at < len(packed):
                value, at = _varint(packed, at)
                found.append(value)
        return found

    def integer(self, number: int) -> int:
        return self._numbers.get(number, [0])[-1]

    def real(self, number: int) -> float:
        return float(struct.unpack("<f", self._strings.get(number, [bytes(4)])[-1])[0])

    def texts(self, number: int) -> list[str]:
        return [each.decode() for each in self._strings.get(number, [])]

    def text(self, number: int) -> str:
        return self._strings.get(number, [b""])[-1].decode()

    def children(self, number: int) -> list[_Message]:
        return [_Message(each) for each in self._strings.get(number, [])]

    def child(self, number: int) -> _Message:
        return _Message(b"".join(self._strings.get(number, [])))


_WIDTHS = {_FIXED64: 8, _FIXED32: 4}


def _varint(content: bytes, at: int) -> tuple[int, int]:
    """Gives a signed 64-bit number, and the place after it."""
    value = 0
    for shift in range(0, 70, 7):
        byte, at = content[at], at + 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return (value + 2**63) % 2**64 - 2**63, at
    raise ValueError


def _token(union: _Message) -> Token:
    return union.text(2) or union.child(1).integers(1)


def _affixes(templates: _Message, prefix: int, suffix: int) -> dict[str, tuple[str, str]]:
    roles = enumerate(("user", "assistant", "system"), 1)
    found = {role: templates.child(number) for number, role in roles if number in templates}
    return {role: (each.text(prefix), each.text(suffix)) for role, each in found.items()}


def _from_litertlm(message: _Message) -> Metadata:
    """The numbers are those of LiteRT-LM's `LlmMetadata`."""
    sampler = message.child(4)
    is_greedy = sampler.integer(1) == _GREEDY or 4 not in message
    return Metadata(
        start=_token(message.child(1)),
        stops=[_token(each) for each in message.children(2)],
        affixes=_affixes(message.child(3), 1, 2),
        temperature=None if is_greedy else sampler.real(4) if 4 in sampler else 1,
        top_k=0 if is_greedy else sampler.integer(2),
        top_p=1 if is_greedy else sampler.real(3) or 1,
        context=message.integer(5),
        template=message.text(7),
        suppressed=message.child(9).integers(1),
        cache_value=message.integer(10),
    )


def _from_task(message: _Message) -> Metadata:
    """The numbers are those of MediaPipe's `LlmParameters`."""
    if _BYTES_TO_UNICODE in message.integers(7):
        raise NotImplementedError(
            "The bundle's tokenizer needs MediaPipe's mapping of bytes to Unicode, which twite "
            "lacks; use the model's .litertlm file"
        )
    stops, affixes = message.texts(5), _affixes(message.child(17), 2, 3)
    if not affixes and 8 in message:  # The one template opens the reply too, but never ends it.
        turn = message.child(8)
        affixes = {"user": (turn.text(2), turn.text(3)), "assistant": ("", "".join(stops[-1:]))}
    start = message.text(6) or message.integers(4)
    return Metadata(start=start, stops=list(stops), affixes=affixes)


def read_metadata(bundle: Bundle) -> Metadata:
    for name, read in (("llm_metadata", _from_litertlm), ("METADATA", _from_task)):
        if name in bundle:
            content = bundle[name]
            if len(content) > _LARGEST:
                raise ValueError(f"The bundle's part {name!r} is over the limit of 4 MiB")
            try:
                return read(_Message(bytes(content)))
            except (IndexError, ValueError, struct.error):
                raise ValueError(f"The bundle's part {name!r} is damaged") from None
    raise ValueError(f"The bundle has no language model's metadata; its parts are {list(bundle)}")
