"""Talk to a language model in a .litertlm or .task bundle.

In a terminal, each line is a message; /new starts over, Ctrl-C stops a reply, and Ctrl-D quits.
From a pipe, all of the input is one message. Replies go to standard output, and speeds to standard
error. The exit status is 1 if the context fills, and 2 for bad usage or a bad model.
"""

from __future__ import annotations

import argparse
import codecs
import contextlib
import importlib
import os
import re
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .llm import Chat, Reply

_LARGEST_INPUT = 64 << 20
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m twite.chat",
        description=__doc__,
        epilog="Sampling defaults to the bundle's settings, or else to the likeliest token.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("--system", metavar="TEXT", help="a system message")
    add("--temperature", type=float, metavar="T", help="0 takes the likeliest token")
    add("--top-k", type=int, metavar="K", help="draw from the K likeliest tokens; 0 means all")
    add("--top-p", type=float, metavar="P", help="draw from the fewest whose share reaches P")
    add("--seed", type=int, metavar="N", help="makes the draws repeatable")
    add("--max-tokens", type=int, metavar="N", help="end each reply after N tokens")
    add("--threads", type=int, default=1, metavar="N", help="threads to run on (default: 1)")
    return parser


def _printable(text: str) -> str:
    """A model's text must not drive the terminal."""
    return _CONTROLS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def _note(text: str) -> None:
    print(_printable(text), file=sys.stderr)


def _read_pipe() -> str:
    content = sys.stdin.buffer.read(_LARGEST_INPUT + 1)
    if len(content) > _LARGEST_INPUT:
        raise ValueError("The input is over the limit of 64 MiB")
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError("The input is not UTF-8 text; save it as UTF-8")
    if not text.strip():
        raise ValueError("The input is empty; pipe a message in, or run this in a terminal")
    return re.sub("\r\n?", "\n", text).strip()


def _speeds(reply: Reply) -> str:
    phases = (
        ("prefill", reply.prefill_tokens, reply.prefill_seconds),
        ("decode", reply.decode_tokens, reply.decode_seconds),
    )
    return "; ".join(f"{name}: {n} tokens, {n / t:.1f} tokens/s" for name, n, t in phases if n)


def _answer(chat: Chat, message: str, max_tokens: int | None) -> None:
    reply = chat.send(message, max_tokens=max_tokens)
    try:
        for text in reply:
            print(_printable(text), end="", flush=True)
    finally:
        print(flush=True)
        _note(f"[{_speeds(reply)}]")


def _converse(chat: Chat, max_tokens: int | None) -> None:
    from .llm import ContextFullError

    with contextlib.suppress(ImportError):  # Importing it gives `input` editing and a history.
        importlib.import_module("readline")
    opening = list(chat.messages)
    _note("/new starts over, Ctrl-C stops a reply, and Ctrl-D quits.")
    while True:
        try:
            message = input("> ").strip()
        except EOFError:
            print()
            return
        if message == "/new":
            chat.messages = list(opening)
        elif message:
            try:
                _answer(chat, message, max_tokens)
            except ContextFullError as error:
                _note(f"{error} with /new")
            except KeyboardInterrupt:
                continue


def main(arguments: list[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    try:
        from . import llm
    except ModuleNotFoundError as error:
        _note(f"twite.chat: {error}")
        return 2
    try:
        chat = llm.load(given.model, threads=given.threads).chat(
            given.system,
            temperature=given.temperature,
            top_k=given.top_k,
            top_p=given.top_p,
            seed=given.seed,
        )
        if sys.stdin.isatty():
            _converse(chat, given.max_tokens)
        else:
            _answer(chat, _read_pipe(), given.max_tokens)
    except BrokenPipeError:  # The reader has had enough, and Python must not flush to it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    except (ValueError, RuntimeError, MemoryError, OSError) as error:
        _note(f"twite.chat: {error}")
        return 1 if isinstance(error, llm.ContextFullError) else 2
    return 0


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    sys.exit(main())
