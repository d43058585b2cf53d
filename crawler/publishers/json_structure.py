"""The structure of a JSON Feed. Python's parser tells no positions, so it is given one value at a time."""

import json
import re
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from crawler.publishers.structure import Kind, Structure, Value

# Of each item. Anyone may ask for a report, so its cost is bounded.
MOST_ATTACHMENTS = 20

_decode = json.JSONDecoder(strict=False, parse_int=str, parse_float=str).raw_decode
_SEPARATORS = re.compile(r"[\s,:]*")
_ITEM_MEMBERS = {
    "date_published": Kind.RFC_3339_DATE,
    "date_modified": Kind.RFC_3339_DATE,
    "url": Kind.LINK,
    "external_url": Kind.LINK,
}


def read(text: str, most_entries: int) -> Structure:
    reader = _Reader(text, most_entries)
    # What stands before a syntax error, or before the end of the text, is kept.
    with suppress(ValueError, RecursionError):
        reader.read_feed(text.index("{"))
    return reader.structure


class _Reader:
    """Every `start` is the position of a value's first character."""

    def __init__(self, text: str, most_entries: int) -> None:
        self.structure = Structure()
        self._text, self._most_entries = text, most_entries
        self._line_ends = [found.start() for found in re.finditer("\n", text)]

    def read_feed(self, feed_start: int) -> None:
        missing = {"version": '"version"', "items": 'an array of "items"'}
        for name, start in self._members(feed_start):
            if name == "version":
                missing.pop(name, None)
            elif name == "home_page_url":
                self._add(Kind.LINK, name, start, self._value(start))
            elif name == "items" and self._text.startswith("[", start):
                missing.pop(name, None)
                for item_start in islice(self._elements(start), self._most_entries):
                    self._read_item(item_start)
        self.structure.missing = list(missing.values())

    def _read_item(self, item_start: int) -> None:
        is_object = isinstance(self._value(item_start), dict)
        self.structure.entry_lines.append(self._line(item_start))
        for name, start in self._members(item_start) if is_object else ():
            if name in _ITEM_MEMBERS:
                self._add(_ITEM_MEMBERS[name], name, start, self._value(start))
            elif name == "attachments" and self._text.startswith("[", start):
                for attachment_start in islice(self._elements(start), MOST_ATTACHMENTS):
                    attachment = self._value(attachment_start)
                    url = attachment.get("url") if isinstance(attachment, dict) else None
                    self._add(Kind.ENCLOSURE, "the attachment", attachment_start, url)

    def _add(self, kind: Kind, name: str, start: int, value: object) -> None:
        text = "" if value is None else str(value).strip()
        if text or kind is Kind.ENCLOSURE:
            self.structure.values.append(Value(kind, f"{name} on line {self._line(start)}", text))

    def _members(self, object_start: int) -> Iterator[tuple[Any, int]]:
        """Each name in an object, and where its value starts."""
        starts = self._elements(object_start)
        return ((self._value(name_start), start) for name_start, start in zip(starts, starts, strict=False))

    def _elements(self, container_start: int) -> Iterator[int]:
        """Where each value of an array starts. In an object, names and values take turns."""
        position = self._after_separators(container_start + 1)
        while not self._text.startswith(("]", "}"), position):
            yield position
            _, end = _decode(self._text, position)
            position = self._after_separators(end)

    def _after_separators(self, position: int) -> int:
        separators = _SEPARATORS.match(self._text, position)
        assert separators  # The pattern also matches nothing.
        return separators.end()

    def _value(self, start: int) -> Any:
        return _decode(self._text, start)[0]

    def _line(self, position: int) -> int:
        return bisect(self._line_ends, position) + 1
