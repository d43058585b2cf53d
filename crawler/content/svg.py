"""An SVG written afresh with only what draws, so that it runs and loads nothing wherever it is shown."""

import re
from xml.sax.saxutils import escape, quoteattr

from lxml import etree

SVG = "http://www.w3.org/2000/svg"
XLINK = "http://www.w3.org/1999/xlink"
MOST_ELEMENTS = 10_000

# Not `script`, nor `foreignObject`, which holds HTML, nor `set` and `animate`, which can change a link.
_DRAWING = re.compile(
    r"svg|g|defs|symbol|use|switch|style|title|desc|path|rect|circle|ellipse|line|polyline|polygon|image"
    r"|text|tspan|textPath|linearGradient|radialGradient|stop|pattern|clipPath|mask|marker|filter|fe[A-Z]\w+"
)
# If the SVG is pasted into a page, what is inside `title` and `desc` is read as HTML.
_TEXT_ONLY = ("style", "title", "desc")
# Event handlers, such as `onload`, are the only attributes that start with "on".
_PLAIN_ATTRIBUTE = re.compile(r"(?!on|href$|src$)[a-z][a-z0-9-]*", re.IGNORECASE)
_LINK_NAMES = {"href": "href", f"{{{XLINK}}}href": "xlink:href"}
# Another element of the same file, or a bitmap or font that is written out in the address.
_INSIDE = r"(?:#|data:(?:image/(?:png|jpe?g|gif|webp)|(?:application/(?:x-)?)?font[/-][\w-]+)[;,])"
_LEADS_INSIDE = re.compile(_INSIDE, re.IGNORECASE)
# CSS that loads something. A backslash could spell any of these words.
_LOADS = re.compile(
    rf"""url\((?![ \t\r\n]*+["']?{_INSIDE})|@import|(?:image|image-set|src|expression)\(|\\""", re.IGNORECASE
)


def harmless_svg(data: bytes) -> bytes | None:
    """None if `data` is not a well-formed SVG, or has too many elements."""
    # Illustrator names its namespaces by entities. Those that lead to a file or a URL are refused.
    parser = etree.XMLParser(target=_Writer(), resolve_entities="internal", no_network=True)
    try:
        return bytes(etree.fromstring(data.lstrip(), parser))
    except (etree.XMLSyntaxError, _Refused):
        return None


class _Refused(Exception):
    pass


class _Writer:
    """An lxml parser target. It is told of no comment, doctype or processing instruction, so none is kept."""

    def __init__(self) -> None:
        self._written: list[str] = []
        # The name of each open element, or None for one that is left out with all that it holds.
        self._open: list[str | None] = []
        self._css: list[str] = []
        self._elements = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.removeprefix(f"{{{SVG}}}")
        is_root = not self._open
        self._elements += 1
        if self._elements > MOST_ELEMENTS or (is_root and name != "svg"):
            raise _Refused
        if name == "a":  # What a link holds is still drawn.
            name, attributes = "g", {key: attributes[key] for key in attributes if key not in _LINK_NAMES}
        if not _DRAWING.fullmatch(name) or (not is_root and self._open[-1] in (None, *_TEXT_ONLY)):
            self._open.append(None)
            return
        kept = ({"xmlns": SVG} if is_root else {}) | _harmless_attributes(attributes)
        written = "".join(f" {key}={quoteattr(value)}" for key, value in kept.items())
        self._written.append(f"<{name}{written}>")
        self._open.append(name)

    def data(self, text: str) -> None:
        if self._open[-1] == "style":
            self._css.append(text)  # It comes in pieces, and must be judged whole.
        elif self._open[-1]:
            self._written.append(escape(text))

    def end(self, _tag: str) -> None:
        name = self._open.pop()
        if name == "style":
            css, self._css = "".join(self._css), []
            self._written.append("" if _LOADS.search(css) else escape(css))
        if name:
            self._written.append(f"</{name}>")

    def close(self) -> bytes:
        return "".join(self._written).encode()


def _harmless_attributes(attributes: dict[str, str]) -> dict[str, str]:
    kept = {}
    for name, value in attributes.items():
        if name in _LINK_NAMES and _LEADS_INSIDE.match(value):
            kept[_LINK_NAMES[name]] = value
        elif _PLAIN_ATTRIBUTE.fullmatch(name) and not _LOADS.search(value):
            kept[name] = value
    if "xlink:href" in kept:
        kept["xmlns:xlink"] = XLINK
    return kept
