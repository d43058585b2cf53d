"""A document on its way into the store, and what is remembered of it afterwards."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from crawler.entries.stored import StoredEntry
from crawler.model import Feed, Reading
from crawler.policy.identity.records import Decision, History, Item
from crawler.policy.news import Span

# In place of an entry id: the slice could not be read.
UNREADABLE = 0


class Placed(NamedTuple):
    """The entry that a slice is, and when it entered the feed (0 if unknown)."""

    entry_id: int
    posted_at: int
    exact_key: int = 0
    unstamped_hash: int = 0


@dataclass(slots=True)
class Snapshot:
    """A feed's last polled document."""

    parser: int
    # By the hash of each slice's bytes, in document order.
    slices: dict[int, Placed]
    # Entries that have gone missing, and may turn out to have been pulled: the `posted_at` of each, by id.
    undecided: dict[int, int] = field(default_factory=dict)
    # How the feed's last few documents changed, as letters of `policy.removals.Change`.
    changes: str = ""


@dataclass(slots=True)
class Match:
    """A parsed item, and the stored entry that it is."""

    item: Item
    # More than one if the document lists it twice.
    slices: list[int]
    decision: Decision
    # None for a new post, and for an entry that retention removed.
    stored: StoredEntry | None = None


@dataclass
class Document:
    """A reading for a locked feed."""

    feed: Feed
    reading: Reading
    previous: Snapshot | None = None
    # One that was not polled, such as a push, says nothing of absent entries.
    polled: bool = True
    # The very bytes of the last document, read again.
    same_body: bool = False
    # A page of the feed's archive: its new entries are old posts, and it edits no stored one.
    archive: bool = False
    # Set after a move, when this may be another list than the last. If it lacks more posts than this,
    # none of them counts as pulled.
    most_pulled: int | None = None
    # It may be another site's, or follow another site's. Two sites may both count their guids from 1.
    from_elsewhere: bool = False
    # For an archive's page that is read to close a gap: the dates listed before it. Later posts are news.
    span_before_gap: Span | None = None
    # If the last document was another feed's, which a redirect led to: the posts listed before that.
    span_before_redirect: Span | None = None

    # Set by `matching.match_documents`.
    matches: list[Match] | None = None
    placed: dict[int, Placed] = field(default_factory=dict)
    history: History = field(default_factory=History)
    shared_keys: set[int] = field(default_factory=set)
    # Set by `ingest`: the new entries, and how many of those were news.
    new_ids: set[int] = field(default_factory=set)
    news: int = 0
    # Set by `removals.track_removals`.
    pulled: list[int] = field(default_factory=list)
    undecided: dict[int, int] = field(default_factory=dict)
    changes: str = ""

    @property
    def created(self) -> int:
        return len(self.new_ids)

    @property
    def entry_ids(self) -> set[int]:
        return {placed.entry_id for placed in self.placed.values()} - {UNREADABLE}

    @cached_property
    def last_placed(self) -> dict[int, Placed]:
        """The last document's entries, by id."""
        slices = self.previous.slices.values() if self.previous else ()
        return {placed.entry_id: placed for placed in slices if placed.entry_id != UNREADABLE}
