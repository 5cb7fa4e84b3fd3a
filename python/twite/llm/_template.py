"""Turns a conversation into the text that the model was trained to continue."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment

from ._metadata import Metadata

Messages = Sequence[Mapping[str, str]]

_PROBE = "probe 8128"


class ChatTemplate:
    """A template comes with the model, so it runs in Jinja's sandbox."""

    def __init__(self, metadata: Metadata, end_of_text: str, longest: int) -> None:
        if not metadata.template and "user" not in metadata.affixes:
            raise ValueError("The bundle has no chat template, so its model can only complete text")
        self._affixes, self._longest, self._template = metadata.affixes, longest, None
        self._has_typed_content = False
        if not metadata.template:
            return
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = _to_json
        # The start token is added to every prompt, so the template must not add it again.
        environment.globals.update(
            raise_exception=_refuse, strftime_now=time.strftime, bos_token="", eos_token=end_of_text
        )
        try:
            self._template = environment.from_string(metadata.template)
        except Exception as error:
            raise ValueError(f"The bundle's chat template is damaged: {error}") from None
        # Some templates read a message only as a list of texts, pictures and sounds.
        try:
            self._has_typed_content = _PROBE not in self._probe()
        except ValueError:
            self._has_typed_content = True
        if _PROBE not in self._probe():
            raise ValueError("The bundle's chat template leaves out the user's message")

    def _probe(self) -> str:
        return self.render([{"role": "user", "content": _PROBE}])

    def render(self, messages: Messages) -> str:
        """The text ends where the model's reply begins. A very long one is cut, still too long."""
        if self._template is None:
            return self._join_affixes(messages)
        given: Any = messages
        if self._has_typed_content:
            given = [{**m, "content": [{"type": "text", "text": m["content"]}]} for m in messages]
        text = ""
        try:
            for piece in self._template.generate(messages=given, add_generation_prompt=True):
                text += piece
                if len(text) > self._longest:
                    break
        except Exception as error:  # A template can provoke any.
            raise ValueError(f"The bundle's chat template failed: {error}") from None
        return text

    def _join_affixes(self, messages: Messages) -> str:
        text = ""
        for message in messages:
            role = message["role"]
            if role == "system" and role not in self._affixes:
                raise ValueError("The bundle's chat template has no place for a system message")
            prefix, suffix = self._affixes.get(role, ("", ""))
            text += prefix + message["content"] + suffix
        return text + self._affixes.get("assistant", ("", ""))[0]


def _refuse(message: str) -> NoReturn:
    raise ValueError(message)


def _to_json(value: object, indent: int | None = None) -> str:
    """Jinja's own filter escapes for HTML, which models were not trained on."""
    return json.dumps(value, ensure_ascii=False, indent=indent)
