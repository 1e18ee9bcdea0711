"""A JSON file read piece by piece, so that its large arrays never become Python objects."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from psro_ro.formats.json_array import CHUNK, streamed_array
from psro_ro.formats.source import opened_text
from psro_ro.support.errors import InputError

MAX_BYTES = 2**29
_ARRAY_KEYS = ("payoffs", "stderr")
_MARK = re.compile(r"[^ \t\r\n]")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class Entries:
    """A list that stays in its file, and is read one entry at a time."""

    path: str | Path
    position: int
    """As `tell` gives it, for the text that follows `start`."""
    start: str

    def __iter__(self) -> Iterator[Any]:
        with opened_text(self.path, MAX_BYTES) as text:
            text.seek(self.position)
            try:
                yield from _Cursor(text, self.start).entries()
            except json.JSONDecodeError:
                raise InputError(f"{self.path}: changed while it was being read") from None


def read_payoffs_object(path: str | Path) -> dict[str, Any]:
    """The file's object, with keys in lower case. Bare nested lists are its `payoffs`.

    If the file is sound, `payoffs` and `stderr` are arrays, and `profiles` is `Entries`.
    """
    with opened_text(path, MAX_BYTES) as text:
        with suppress(ValueError, RecursionError):
            return _streamed(_Cursor(text), path)
        text.seek(0)  # the plain way finds the place of a fault
        whole = text.read()
    try:
        content = json.loads(whole)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: is not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: has a number too long, or lists too deep, to read") from None
    if not isinstance(content, dict):
        return {"payoffs": content}
    return {key.lower(): value for key, value in content.items()}


def _streamed(cursor: "_Cursor", path: str | Path) -> dict[str, Any]:
    """Raises ValueError at anything unusual."""
    content: dict[str, Any] = {}
    if cursor.peek() == "[":
        content["payoffs"] = cursor.array()
    else:
        for _ in cursor.members("{", "}"):
            if not isinstance(key := cursor.value(), str):
                raise ValueError("no key")
            cursor.take(":")
            key, is_list = key.lower(), cursor.peek() == "["
            if is_list and key in _ARRAY_KEYS:
                content[key] = cursor.array()
            elif is_list and key == "profiles":
                # They can be read only once the roles are known, which may stand after them.
                content[key] = Entries(path, cursor.text.tell(), cursor.unread)
                for _ in cursor.entries():
                    pass
            else:
                content[key] = cursor.value()
    if cursor.peek():
        raise ValueError("more follows")
    return content


class _Cursor:
    """A place in JSON text, of which only the next chunk or value is held."""

    def __init__(self, text: TextIO, held: str = "") -> None:
        self.text, self._held, self._at = text, held, 0

    @property
    def unread(self) -> str:
        """What is held beyond this place."""
        return self._held[self._at :]

    def peek(self) -> str:
        """The next character but for white space; nothing at the end."""
        while not (mark := _MARK.search(self._held, self._at)):
            self._at = len(self._held)
            if not self._has_read_more():
                return ""
        self._at = mark.start()
        return mark[0]

    def take(self, mark: str) -> None:
        if self.peek() != mark:
            raise json.JSONDecodeError(f"Expecting {mark!r}", self._held, self._at)
        self._at += 1

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._held, self._at)
            except json.JSONDecodeError:
                if not self._has_read_more():
                    raise
            else:
                # A number may go on in the next chunk, as after `1e+`.
                if end + 2 < len(self._held) or not self._has_read_more():
                    self._at = end
                    return value

    def array(self) -> Any:
        """Nested lists of numbers."""
        array, self._held = streamed_array(self.unread, self.text)
        self._at = 0
        return array

    def members(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each member of an object or list, which the caller reads."""
        self.take(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self._at += 1
                yield
        self.take(closing)

    def entries(self) -> Iterator[Any]:
        return (self.value() for _ in self.members("[", "]"))

    def _has_read_more(self) -> bool:
        """A value that outgrows what is held doubles it, so that it is parsed only a few times."""
        if more := self.text.read(max(CHUNK, len(self._held) - self._at)):
            self._held, self._at = self.unread + more, 0
        return bool(more)
