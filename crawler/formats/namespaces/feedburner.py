"""FeedBurner puts its own counting redirects in place of links, and keeps the publisher's beside them."""

from dataclasses import replace

from crawler.formats.xml.nodes import Node
from crawler.model import Enclosure

READ_IN_FEED: set[str] = set()
READ_IN_ENTRY = {"feedburner:origlink", "feedburner:origenclosurelink"}


def original_link(entry: Node) -> str | None:
    element = entry.first("feedburner:origlink")
    return element.base.link(element.text) if element else None


def with_original_enclosure(entry: Node, enclosures: list[Enclosure]) -> list[Enclosure]:
    """It redirects only the first, which Media RSS may repeat."""
    original = enclosures and entry.file("feedburner:origenclosurelink")
    if not original:
        return enclosures
    return [replace(each, url=original) if each.url == enclosures[0].url else each for each in enclosures]
