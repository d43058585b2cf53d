"""The hashes that are stored of an entry. Changing one would make every stored entry look new or edited.

No field can be trusted alone: guids are missing, repeated or made afresh at each build, and links are
shared. So an item has several keys, and each is believed only until two entries of the feed have had it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from crawler.model import Entry
from crawler.policy.hashing import digest
from crawler.policy.links import comparable

# In place of an entry id: more than one entry has had this key.
SHARED = 0


class Keys(NamedTuple):
    """An item's keys, in the order in which they are tried."""

    exact: int
    # Only for an item with no guid, whose other keys would all change if a parser read its title better.
    written: int | None
    story: int | None
    guid: int | None
    place: int | None


def keys_of(entry: Entry) -> Keys:
    guid, link = comparable(entry.guid), comparable(entry.written_link)
    title, date, text = entry.title or "", entry.published_at, entry.written_digest
    if link:
        place = None if link == guid else digest("place", guid, link)
    else:
        place = digest("place", guid, title, date) if title else None
    return Keys(
        # Two items that agree in all four names are versions of one post, whatever their texts.
        exact=digest("exact", guid, link, title, date, None if guid and link and title and date else text),
        written=None if guid else digest("written", link, entry.written_title, entry.written_date, text),
        # The same link, title and date are the same story, whatever the guid. Lacking one, the text decides.
        story=digest("story", link, title, date, None if title and date is not None else text),
        guid=guid_key(guid) if guid else None,
        place=place,
    )


def match_key(url: str | None, title: str | None, date: float | None, text: str | None) -> str:
    """What an app matches by when a lost entry is found again. Like `Keys.story`, but from what the app sees.

    The guid is left out, because some feeds repeat one for every post and others make new ones at each build.
    """
    hashed = digest(comparable(url), title, date, None if title and date is not None else text)
    return f"{hashed % 2**64:016x}"


def guid_key(guid: str) -> int:
    # An item with only a link and one whose guid is that link are the same.
    return digest("place", "", comparable(guid))


def each(keys: Keys) -> Iterator[int]:
    return (key for key in keys if key is not None)


def unstamped_hash(entry: Entry) -> int:
    """A hash of an item without what a feed may make afresh at each build: its guid, or else its date."""
    date = entry.published_at if entry.guid else None
    return digest(comparable(entry.written_link), entry.title, date, entry.written_digest)


def fingerprint(entry: Entry) -> int:
    """A hash of the link, title, text and enclosures as written, which no parser or new field changes."""
    return digest(comparable(entry.written_link), entry.written_title, entry.written_digest)
