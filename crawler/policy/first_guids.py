"""What its publisher first called an entry: its guid, or else its link. Feed readers know posts by that.

For nearly every entry that is still its stored `guid` or `url`, so the column `first_guid` is set only where
they differ. It is empty if the entry came with neither.
"""

from typing import Protocol

from crawler.model import Entry


class Stored(Protocol):
    first_guid: str | None
    guid: str | None
    url: str | None


def first_guid(stored: Stored) -> str:
    return _guid_or_url(stored) if stored.first_guid is None else stored.first_guid


def column_for_new(entry: Entry) -> str | None:
    """A link such as `/posts/1` is stored resolved, but a reader knows the post by the link as written."""
    written = entry.guid or entry.written_link or entry.url
    return None if written == (entry.guid or entry.url) else written


def column_for_revised(stored: Stored, entry: Entry) -> str | None:
    """The column's value once the stored entry has taken the guid and link of `entry`."""
    return stored.first_guid if _guid_or_url(stored) == _guid_or_url(entry) else first_guid(stored)


def _guid_or_url(entry: Stored | Entry) -> str:
    return entry.guid or entry.url or ""
