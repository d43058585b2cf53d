"""The one scan of a fragment: find the few tags that need mending, and write the fragment out again.

Most tags are plain, such as `<p class="a">` or a link with a whole address. The pattern passes over those,
since making a Tag takes twenty times as long. Very odd markup may be misread, which is no danger: the
sanitiser comes after.
"""

import re
from dataclasses import dataclass
from html import escape

from crawler.formats.text import unescape

PLAYERS = ("audio", "video", "source")
FRAMES = ("iframe", "embed")
# These hold other pictures, so their end tags matter too.
HOLDERS = ("noscript", "picture")

_COMMENT = r"!--(?s:.*?)(?:-->|\Z)"
_NAME = r"[A-Za-z][^\s/<>]*+(?=[\s/>])"
_REST_OF_TAG = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?+)*+"""
# Its groups are the slash and the name. A comment matches too, with no group.
ANY_TAG = re.compile(rf"<(?:{_COMMENT}|(/?)({_NAME}){_REST_OF_TAG}>?)", re.ASCII)
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|\S*+))?+""")

# What makes a tag plain. Whatever these miss, such as a name in capitals, only takes the slower way.
_PLAIN_VALUE = r"""(?:"[^"<]*+"|'[^'<]*+')"""
_WHOLE_LINK = r"""href=(?:"https?://[^"#<]*+"|'https?://[^'#<]*+')"""
_TELLING_STYLE = (
    r"(?i:display\s*+:\s*+none|visibility|max-height|text-decoration(?!:\s*+none)|width\s*+:\s*+[01]\D)"
)
_PLAIN_STYLE = rf'''style="(?:\s*+(?!{_TELLING_STYLE})[^;"<]*+(?:;|(?=")))*+"'''
_PLAIN_TAG = (
    rf"(?!img|amp-img|{'|'.join(PLAYERS + FRAMES + HOLDERS)})[a-z][a-z0-9]*+"
    rf"(?:>|(?:\s++(?:{_WHOLE_LINK}|(?!%s)[a-z][a-z0-9:_-]*+={_PLAIN_VALUE}|{_PLAIN_STYLE}))*+\s*+/?>)"
)
# Most tags are end tags or paragraphs, and are dismissed before anything else is tried.
_PLAINEST = r"/[a-hj-mq-z]|/?(?:p|li)>"
_TELLING_ATTRIBUTES = "href|style|hidden|aria-hidden"
_PLAIN_PICTURE = (
    r'''img(?=[^<>]*?\ssrc="http)(?:\s++(?:src="https?://[^"<]*+"|width="(?:[2-9]|\d\d)[^"<]*+"'''
    r"""|alt="(?:"|[A-Za-z0-9'(\u00c0-\u1fff\u3040-\ud7ff](?![\ufe0f\u20e3])[^"<]*+")"""
    r'''|class="(?![^"]*?(?:emo|smil))[^"<]*+"'''
    rf"|(?:align|border|decoding|height|loading|title)={_PLAIN_VALUE}|{_PLAIN_STYLE}))*+\s*+/?>"
)


def _all_but(plain: str) -> re.Pattern[str]:
    """Its groups are the slash, the name and the attributes. A comment matches too, with no group."""
    ends = "|".join((*HOLDERS, "iframe"))
    opening = rf"(?:(?=[A-Za-z])(?!{plain})|(/)(?=(?i:{ends})))"
    return re.compile(rf"<(?!{_PLAINEST})(?:{opening}({_NAME})({_REST_OF_TAG})>?|{_COMMENT})", re.ASCII)


_ODD_TAGS = _all_but(f"{_PLAIN_TAG % _TELLING_ATTRIBUTES}|{_PLAIN_PICTURE}")
_ODD_TAGS_AND_NEIGHBOURS = _all_but(_PLAIN_TAG % f"{_TELLING_ATTRIBUTES}|id=|name=")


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
        if value[0] in "\"'":
            value = value[1:-1]
        return (unescape(value) if "&" in value else value).strip()

    def set(self, name: str, value: str | None) -> None:
        if value:
            self.attributes[name], self.written = f'"{escape(value)}"', ""
        elif self.attributes.pop(name, None) is not None:
            self.written = ""

    def replace_with(self, markup: str) -> None:
        self.name, self.attributes, self.written, self.after = "", {}, "", markup + self.after

    def remove(self) -> None:
        self.replace_with("")

    def style(self) -> dict[str, str]:
        """The declarations of its `style`, less spaces. The last for each property counts."""
        if "style" not in self.attributes:
            return {}
        style = "".join(self.get("style").lower().split()).replace("!important", "")
        declarations = (declaration.partition(":") for declaration in style.split(";"))
        return {name: value for name, _, value in declarations}


def scan(markup: str, *, with_neighbours: bool = False) -> list[Tag]:
    """Cut markup at each tag that is not plain. The first Tag has no name, and holds what comes before.

    `with_neighbours` adds the plain tags that others may refer to: pictures, and whatever has an id.
    """
    last = Tag("", False, {}, "", "")
    tags, position = [last], 0
    for found in (_ODD_TAGS_AND_NEIGHBOURS if with_neighbours else _ODD_TAGS).finditer(markup):
        slash, name, rest = found.groups()
        if name:
            last.after, position = markup[position : found.start()], found.end()
            last = Tag(name.lower(), bool(slash), _attributes(rest), found[0], "")
            tags.append(last)
    last.after = markup[position:]
    return tags


def _attributes(written: str) -> dict[str, str]:
    """The first of a repeated attribute counts."""
    found = _ATTRIBUTE.findall(written)
    attributes = dict(found)
    if len(attributes) == len(found) and "".join(attributes).islower():
        return attributes
    attributes = {}
    for name, value in found:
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
