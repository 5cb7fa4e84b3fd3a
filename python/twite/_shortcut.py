"""Lets `invoke` run without the runner's lock, which would cost as much as the call into C."""

from __future__ import annotations

import time
from collections.abc import Callable


class Shortcut:
    """While `is_open`, whoever deletes `token` may `call()`, and must then put the token back.

    Deleting an attribute is atomic. Only the holder of the runner's lock opens or closes it.
    """

    __slots__ = ("_is_issued", "call", "is_open", "token")
    call: Callable[[], int]
    token: bool

    def __init__(self) -> None:
        self.is_open = self._is_issued = False

    def open(self) -> None:
        self._is_issued = self.token = self.is_open = True

    def close(self) -> bool:
        """Waits for a call in progress. True if it was open."""
        was_open, self.is_open = self.is_open, False
        while self._is_issued:
            try:
                del self.token
                self._is_issued = False
            except AttributeError:
                time.sleep(0.0002)
        return was_open

    def is_in_use(self) -> bool:
        return self._is_issued and not hasattr(self, "token")

    def abandon(self) -> None:
        """For a forked child, in which the call in progress will never end."""
        self.is_open = self._is_issued = False
