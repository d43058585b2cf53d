"""RFC 6721: a feed's word that it has deleted an entry."""

from crawler.formats import values
from crawler.formats.xml.nodes import Node
from crawler.model import Tombstone

READ_IN_FEED = {"at:deleted-entry"}
READ_IN_ENTRY: set[str] = set()


def read_tombstones(feed: Node) -> tuple[Tombstone, ...]:
    return tuple(
        Tombstone(guid, values.date(element.attrs.get("when", "")))
        for element in feed.all("at:deleted-entry")
        if (guid := values.as_written(element.attrs.get("ref", "")))
    )
