"""Bounds on a web page, past which building its tree would cost far more than its size."""

from lxml import etree

from crawler.formats.errors import Unreadable
from crawler.formats.limits import MAX_DEPTH

# Drawings and formulas count here, so this is far more than an article is looked for in.
_MAX_ELEMENTS = 200_000
# lxml's time grows with the square of one element's attributes.
_MAX_ATTRIBUTES = 1_000
# Finding the article costs each element as much as it has ancestors.
_MAX_ANCESTORS = 4_000_000
# An end tag that matches nothing is compared with every open element.
_MAX_END_TAGS = 400_000


def refuse_costly_page(markup: bytes) -> None:
    """Reads the page without building it, so scripts and omitted end tags count as in the tree."""
    if markup.count(b"</") > _MAX_END_TAGS:
        raise Unreadable(f"the page has more than {_MAX_END_TAGS:,} end tags")
    etree.fromstring(markup, etree.HTMLParser(target=_ElementCounter(), encoding="utf-8", huge_tree=True))


class _ElementCounter:
    """An lxml parser target."""

    def __init__(self) -> None:
        self.elements = 0
        self.depth = 0
        self.ancestors = 0

    def start(self, _tag: str, attributes: dict[str, str]) -> None:
        self.elements += 1
        self.ancestors += self.depth
        self.depth += 1
        if self.elements > _MAX_ELEMENTS:
            raise Unreadable(f"the page has more than {_MAX_ELEMENTS:,} elements")
        if self.depth > MAX_DEPTH or self.ancestors > _MAX_ANCESTORS:
            raise Unreadable("the page is nested too deeply")
        if len(attributes) > _MAX_ATTRIBUTES:
            raise Unreadable("a tag in the page has too many attributes")

    def end(self, _tag: str) -> None:
        self.depth -= 1

    def close(self) -> None:
        """lxml requires this method."""
