"""What deciding on identity takes, and what it gives."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from crawler.model import Entry
from crawler.policy.identity.keys import Keys, keys_of
from crawler.policy.identity.traits import Traits
from crawler.policy.pages import Page, page_of


class Reason(Enum):
    NEW = auto()
    SAME_BYTES = auto()  # The last document had this very item.
    KEY = auto()  # A stored entry has had its guid, link, title and date.
    LISTED_TWICE = auto()
    RESTAMPED = auto()  # Only a guid or date that each build makes afresh differs.
    ALIKE = auto()  # The comparison found enough in common.
    EXPIRED = auto()  # It has a key of an entry that retention removed.


@dataclass(frozen=True, slots=True)
class Decision:
    reason: Reason
    # None for a new post.
    entry_id: int | None = None
    # For a second copy, the position of the item that it repeats, if that is among the items.
    copy_of: int | None = None
    # For a new post that is like a stored entry: that entry, and why it is another, as a sentence.
    resembles: int | None = None
    why_new: str | None = None


class Item:
    """A parsed item of a document."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.keys: Keys = keys_of(entry)

    @cached_property
    def page(self) -> Page | None:
        return page_of(self.entry.url)

    @cached_property
    def traits(self) -> Traits:
        return Traits(self.entry)


@dataclass(slots=True)
class History:
    """What is known of the feed, as far as it bears on the items."""

    # The entry id that each key stands for.
    keys: Mapping[int, int] = field(default_factory=dict)
    # The entries that an item might be, in the order of the last document, and then the feed's latest.
    entries: Mapping[int, Traits] = field(default_factory=dict)
    # The fingerprint of each of `entries` that an older parser read. It is None for version 1.0's.
    outdated: dict[int, int | None] = field(default_factory=dict)
    # Those of `entries` that have left the document although older ones stay: they did not scroll out.
    vanished: Set[int] = frozenset()
    # The entries that this document lists with the same bytes as before, by exact key.
    unchanged: Mapping[int, int] = field(default_factory=dict)
    # The unstamped hash of each entry in the last document.
    last_listed: Mapping[int, int] = field(default_factory=dict)
    # Entries that retention removed, by lasting key.
    expired: Mapping[int, int] = field(default_factory=dict)
