"""What deciding on identity takes, and what it gives."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from crawler.model import Entry
from crawler.policy.identity.keys import Keys, keys_of
from crawler.policy.identity.traits import Traits


class Reason(StrEnum):
    NEW = "nothing stored is like it"
    REUSED_NAME = "it has a stored entry's guid or link, but is another post"
    SAME_BYTES = "the last document had the same bytes"
    KEY = "a stored entry has had one of its keys"
    LISTED_TWICE = "the document lists it twice"
    RESTAMPED = "only a guid or date that each build makes afresh differs"
    SAME_PATH = "the same path, title, date and text"
    SAME_CONTENT = "the same title, date and text"
    SAME_PAGE = "the same address but for a session or a slash, the same date, and its title or wording"
    SAME_OPENING = "the same title and date, and one text begins with the other"
    TIME_DROPPED = "the same link, title, text and day, without the time"
    TITLE_MENDED = "the same date and long text, under a mended title"
    SAME_RECORDING = "the same title, date and recording"
    SAME_PLACE = "no guid, and the same link and date"
    READ_BETTER = "an older parser read its title or date otherwise"
    MOVED_TOGETHER = "it moved along with the document's other posts"
    EXPIRED = "the same title, date and text as an entry that retention removed"


@dataclass(frozen=True, slots=True)
class Decision:
    reason: Reason
    # None for a new post.
    entry_id: int | None = None
    # For a second copy, the position of the item that it repeats, if that is among the items.
    copy_of: int | None = None


class Item:
    """A parsed item of a document."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.keys: Keys = keys_of(entry)

    @cached_property
    def traits(self) -> Traits:
        return Traits(self.entry)


@dataclass(slots=True)
class History:
    """What is known of the feed, as far as it bears on the items."""

    # The entry id that each key stands for.
    keys: Mapping[int, int] = field(default_factory=dict)
    # Stored entries that an item might be, in the order of the last document.
    entries: Mapping[int, Traits] = field(default_factory=dict)
    # Those of `entries` that an older parser read.
    outdated: Set[int] = frozenset()
    # The entries that this document lists with the same bytes as before, by exact key.
    unchanged: Mapping[int, int] = field(default_factory=dict)
    # The unstamped hash of each entry in the last document.
    last_listed: Mapping[int, int] = field(default_factory=dict)
    # Entries that retention removed, by lasting key.
    expired: Mapping[int, int] = field(default_factory=dict)
    # How many entries the document lists, changed or not.
    listed: int = 0
