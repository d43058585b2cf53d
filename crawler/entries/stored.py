"""A stored entry, as matching and revising need it."""

from typing import Any

from crawler.model import Enclosure, Entry
from crawler.store import entry_fields


class StoredEntry:
    """A row of `entries`."""

    def __init__(self, row: Any) -> None:
        self.row = row
        self.id: int = row.id
        self.parser: int = row.parser

    def as_entry(self) -> Entry:
        """The fields that tell one post from another. What the publisher wrote is not kept."""
        row = self.row
        has_files = '"enclosures"' in row.details
        files = entry_fields.read_details(row.details)["enclosures"] if has_files else ()
        return Entry(
            guid=row.guid,
            url=row.url,
            title=row.title,
            content_html=row.content_html,
            published_at=row.published_at,
            enclosures=tuple(Enclosure(file["url"], file["type"], file["length"]) for file in files),
            written_link=row.url,
        )
