"""A fragment as a list of tags that can be changed, and written out again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from crawler.formats.html import sanitiser
from crawler.formats.limits import VOID_TAGS
from crawler.formats.text import unescape

# These fit only what nh3 writes: quoted values, no comments, and `<` escaped in text.
_TAG = re.compile(r'<(/?)([a-z][a-z0-9-]*)((?: [^ ][^ =]*="[^"]*")*)>([^<]*)')
_ATTRIBUTE = re.compile(r' ([^ ][^ =]*)="([^"]*)"')
_NOSCRIPT = re.compile(r"<(/?)noscript\b", re.IGNORECASE)
_IFRAME = re.compile(r"<iframe(\s[^<>]*)>", re.IGNORECASE)
_IFRAME_END = re.compile(r"</iframe", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class Tag:
    """A start or end tag, and the escaped text that follows it. A tag with no name is only its text."""

    name: str
    is_end: bool
    # Values are escaped.
    attributes: dict[str, str]
    text_after: str

    def get(self, name: str) -> str:
        return unescape(self.attributes.get(name, "")).strip()

    def set(self, name: str, value: str | None) -> None:
        if value:
            self.attributes[name] = escape(value)
        else:
            self.attributes.pop(name, None)

    def remove(self) -> None:
        self.name, self.attributes = "", {}


def split(markup: str) -> list[Tag]:
    """Every element in the result is closed. A frame is given as an `embed`, which has no content."""
    frames_are_closed = bool(_IFRAME_END.search(markup))

    def as_embed(frame: re.Match[str]) -> str:
        has_content = frames_are_closed and not frame[1].endswith(('"/', "'/", " /"))
        return f"<embed{frame[1]}>{'<iframe>' if has_content else ''}"

    markup = _NOSCRIPT.sub(rf"<\1{sanitiser.NOSCRIPT}", _IFRAME.sub(as_embed, markup))
    normal = sanitiser.run(sanitiser.NORMALISER, markup)
    tags = [Tag("", False, {}, normal.partition("<")[0])]
    for slash, name, attributes, text in _TAG.findall(normal):
        tags.append(Tag(name, bool(slash), dict(_ATTRIBUTE.findall(attributes)) if attributes else {}, text))
    return tags


def join(tags: list[Tag]) -> str:
    """Only attributes that the allow-list might keep are worth writing."""
    parts = []
    for tag in tags:
        if tag.attributes:
            written = [f' {name}="{value}"' for name, value in tag.attributes.items() if name.isalpha()]
            parts.append(f"<{tag.name}{''.join(written)}>")
        elif tag.name:
            parts.append(f"</{tag.name}>" if tag.is_end else f"<{tag.name}>")
        # A parser drops one line break after `<pre>`, and the first parse has done so already.
        if tag.name == "pre" and not tag.is_end:
            parts.append("\n")
        parts.append(tag.text_after)
    return "".join(parts)


def skip_element(start: Tag, following: Iterator[Tag]) -> Tag:
    """Advance `following` past the element that `start` opens, and return that element's last tag."""
    if start.name in VOID_TAGS:
        return start
    depth, last = 1, start
    for last in following:
        if last.name == start.name:
            depth += -1 if last.is_end else 1
        if not depth:
            break
    return last
