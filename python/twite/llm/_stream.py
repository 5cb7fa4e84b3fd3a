"""Turns generated tokens into text that is safe to show, and finds where a reply stops."""

from __future__ import annotations

from collections.abc import Sequence

from ._metadata import Token
from ._tokenizer import Tokenizer


class Stops:
    """A reply ends at one of the `ids`, or where its text spells one of the `texts`."""

    def __init__(self, tokenizer: Tokenizer, stops: Sequence[Token]) -> None:
        self.ids: set[int] = set()
        self.texts: list[str] = []
        # Exporters repeat a stop after each punctuation mark, which belongs to the reply.
        written = {stop for stop in stops if isinstance(stop, str)}
        for stop in filter(None, stops):
            if not isinstance(stop, str):
                if len(stop) == 1 or stop[0] in tokenizer.special.values():
                    self.ids.add(stop[0])
                else:
                    self.texts.append(tokenizer.decode(stop))
            elif (special := tokenizer.leading_special(stop)) is not None:
                self.ids.add(special)
            elif len(stop) == 1 or stop[1:] not in written:
                self.texts.append(stop)
        self.texts = list(filter(None, self.texts))


class TextStream:
    """Holds back half a character, and whatever may be the start of a stop."""

    def __init__(self, tokenizer: Tokenizer, stops: Stops) -> None:
        self._tokenizer, self._stops = tokenizer, stops
        # Tokens are decoded after a word, since a tokenizer may drop a text's leading space.
        self._anchor = tokenizer.encode("a")
        self._skipped = len(tokenizer.decode(self._anchor))
        self._pending: list[int] = []
        self._held = ""
        self.has_stopped = False

    def add(self, token: int) -> str:
        """Returns the text that is now certain."""
        if token in self._stops.ids:
            return self.finish()
        self._pending.append(token)
        text = self._decode_pending()
        if text.endswith("\ufffd"):
            return ""
        text, self._pending = self._held + text, []
        if found := [text.find(stop) for stop in self._stops.texts if stop in text]:
            self.has_stopped = True
            return text[: min(found)]
        starts = range(len(text) + 1)
        cut = next(
            (i for i in starts if any(stop.startswith(text[i:]) for stop in self._stops.texts)),
            len(text),
        )
        self._held = text[cut:]
        return text[:cut]

    def finish(self) -> str:
        self.has_stopped = True
        return self._held + self._decode_pending()

    def _decode_pending(self) -> str:
        return self._tokenizer.decode(self._anchor + self._pending)[self._skipped :]
