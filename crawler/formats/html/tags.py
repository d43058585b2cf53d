"""A fragment as a list of tags that can be changed, and written out again.

Tags are found by pattern, so very odd markup may be misread. That is no danger: the sanitiser comes after.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from html import escape

from crawler.formats.text import unescape

ANY_NAME = r"[a-z][^\s/<>]*+"
_FLAGS = re.IGNORECASE | re.ASCII | re.DOTALL
_REST_OF_TAG = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?+)*+"""
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|\S*+))?+""")


@dataclass(slots=True, eq=False)
class Tag:
    """A start or end tag, and the markup up to the next Tag. One with no name is only that markup."""

    name: str
    is_end: bool
    # Values as they were written, quotes and all.
    attributes: dict[str, str]
    # Empty once the tag has been changed.
    written: str
    after: str

    def get(self, name: str) -> str:
        value = self.attributes.get(name)
        if not value:
            return ""
        return unescape(value[1:-1] if value[0] in "\"'" else value).strip()

    def set(self, name: str, value: str | None) -> None:
        if value:
            self.attributes[name], self.written = f'"{escape(value)}"', ""
        elif self.attributes.pop(name, None) is not None:
            self.written = ""

    def remove(self) -> None:
        self.name, self.attributes, self.written = "", {}, ""


def tag_pattern(names: str) -> re.Pattern[str]:
    """Its groups are the slash, the name and the attributes. A comment matches too, with no group."""
    return re.compile(rf"<(?:!--.*?(?:-->|\Z)|(/?)({names})(?=[\s/>])({_REST_OF_TAG})>?)", _FLAGS)


def splitter(names: str, having: str = "") -> Callable[[str], list[Tag]]:
    """A function that cuts markup at the tags with these names, whose attributes hold a match of `having`.

    Making a Tag takes far longer than passing over one, so each task asks only for those that it needs.
    """
    pattern = tag_pattern(names)
    is_wanted = re.compile(having, _FLAGS).search

    def split(markup: str) -> list[Tag]:
        tags = [Tag("", False, {}, "", "")]
        position = searched = 0
        for found in pattern.finditer(markup):
            start, searched = searched, found.end()
            if found[2] and is_wanted(found[3]) and not _is_in_a_tag(markup, start, found.start()):
                tags[-1].after, position = markup[position : found.start()], found.end()
                tags.append(Tag(found[2].lower(), bool(found[1]), _attributes(found[3]), found[0], ""))
        tags[-1].after = markup[position:]
        return tags

    return split


def _is_in_a_tag(markup: str, start: int, position: int) -> bool:
    """Galleries keep whole tags in the attributes of others."""
    opening = markup.rfind("<", start, position)
    return opening >= 0 and markup[opening + 1].isalpha() and markup.find(">", opening, position) < 0


def _attributes(written: str) -> dict[str, str]:
    """The first of a repeated attribute counts."""
    attributes: dict[str, str] = {}
    for name, value in _ATTRIBUTE.findall(written):
        attributes.setdefault(name.lower(), value)
    return attributes


def join(tags: list[Tag]) -> str:
    parts = []
    for tag in tags:
        if tag.written or not tag.name:
            parts.append(tag.written)
        else:
            attributes = [f"{name}={value}" if value else name for name, value in tag.attributes.items()]
            parts.append(f"<{tag.name} {' '.join(attributes)}>")
        parts.append(tag.after)
    return "".join(parts)
