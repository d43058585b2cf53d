"""What the reader parsed, in one shape for XML and JSON, with the place of each part in the document."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from crawler.formats.limits import MAX_TAGS_AT_ONCE
from crawler.formats.xml.names import ATOM
from crawler.formats.xml.tree import Element

_XML_NAME = re.compile(rb"<(?:!\[CDATA\[.*?(?:\]\]>|\Z)|!--.*?(?:-->|\Z)|([^\s/<>!?]++))", re.DOTALL)
_JSON_NAME = re.compile(rb'"(?:([\w-]*+)"\s*+:|(?:[^"\\]++|\\.)*+"?)|(\{)', re.DOTALL)
_DEEPEST_JSON = 3  # An item's attachments, one of them, and its members.


@dataclass(slots=True, eq=False)
class Field:
    """An XML element, or a member or object in JSON."""

    # The name that the reader knows it by, as in `pubdate`, `itunes:image`, `atom:link` or `json:tags`.
    # An object in an array is `json:attachments[]`.
    name: str
    # As in `pubDate` or `it:image`.
    written_name: str
    # As a message names it.
    label: str
    # The element or value that the reader had.
    source: object
    text: str = ""
    attrs: dict[str, str] = field(default_factory=dict)
    children: list["Field"] = field(default_factory=list)
    # In bytes, from the start of the document.
    offset: int = 0

    def walk(self) -> Iterator["Field"]:
        """Itself and everything in it, in document order."""
        waiting = [self]
        while waiting:
            each = waiting.pop()
            yield each
            waiting += reversed(each.children)

    def child(self, name: str) -> "Field | None":
        return next((each for each in self.children if each.name == name), None)


def outline(tree: object, written: bytes, offset: int, *, name: str, is_atom: bool) -> Field:
    """`tree` was parsed from `written`, which starts at `offset`. `name` is for JSON, which gives none."""
    if isinstance(tree, Element):
        root = _of_xml(tree, is_atom)
    else:
        root = _of_json(f"json:{name}", "{", f"the {name}", tree, _DEEPEST_JSON)
    _locate(root, _XML_NAME if isinstance(tree, Element) else _JSON_NAME, written, offset)
    return root


def _of_xml(root: Element, is_atom: bool) -> Field:
    fields: dict[int, Field] = {}
    for element in reversed(list(root.walk())):
        name, written = element.name, element.written_name
        if element.is_foreign:
            name = f"other:{name}"
        elif ":" not in name and (is_atom or written.namespace in ATOM or written.prefix == "atom"):
            name = f"atom:{name}"
        tag = f"{written.prefix}:{written.local}" if written.prefix else written.local
        children = [fields.pop(id(child)) for child in element.children]
        attrs = element.attrs | {"xmlns": written.namespace or ""} if element is root else element.attrs
        fields[id(element)] = Field(name, tag, f"<{tag[:80]}>", element, element.text, attrs, children)
    return fields[id(root)]


def _of_json(name: str, written_name: str, label: str, value: object, levels: int) -> Field:
    children = []
    if levels and isinstance(value, dict):
        children = [_of_json(f"json:{key}", key, key[:80], each, levels - 1) for key, each in value.items()]
    elif levels and isinstance(value, list):
        objects = (each for each in value if isinstance(each, dict))
        children = [_of_json(f"{name}[]", "{", f"one of the {label}", each, levels - 1) for each in objects]
    return Field(
        name, written_name, label, value, value.strip() if isinstance(value, str) else "", {}, children
    )


def _locate(root: Field, names: re.Pattern[bytes], written: bytes, offset: int) -> None:
    """Each field stands where its name next occurs. So the parsers need record no positions for a check."""
    positions = defaultdict(list)
    for found in islice(names.finditer(written), MAX_TAGS_AT_ONCE):  # A cut may leave any amount unparsed.
        if found.lastindex:
            positions[found[found.lastindex].lower()].append(found.start())
    position = -1
    for each in root.walk():
        candidates = positions[each.written_name.encode("utf-8", "replace").lower()]
        index = bisect_left(candidates, position + 1)
        if index < len(candidates):
            position = candidates[index]
        each.offset = offset + max(position, 0)
