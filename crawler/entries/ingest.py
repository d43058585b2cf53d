"""Storing documents' entries: the one path for polls, pushes and merges."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from crawler.entries import queries
from crawler.entries.queries import UNREADABLE, Placed, Revision, Snapshot
from crawler.formats.document import PARSER_VERSION
from crawler.model import DAY, Entry, Feed, Reading
from crawler.policy import identity
from crawler.policy.identity import SHARED, Keys, Match
from crawler.policy.posts import note_posts, plausible
from crawler.policy.words import count
from crawler.store import entry_fields, tables
from crawler.store.dialects import Event
from crawler.store.feeds import Editor

# An entry's first few edits are announced at once. After that, one event a day stands for them all.
FREE_EDITS = 5
RESTLESS_INTERVAL = DAY
# A feed that makes new guids at each build must not add keys for ever.
MOST_RENAMINGS = 20


@dataclass(slots=True)
class Document:
    """A reading for a locked feed. One that was not polled (a push) says nothing of absent entries."""

    feed: Feed
    reading: Reading
    previous: Snapshot | None = None
    polled: bool = True
    # Set by `ingest`.
    created: int = 0
    _placed: dict[int, Placed] = field(default_factory=dict)
    _items: dict[int, "_Item"] = field(default_factory=dict)

    @property
    def entry_ids(self) -> set[int]:
        return {placed.entry_id for placed in self._placed.values()}


@dataclass(slots=True)
class _Item:
    entry: Entry
    keys: Keys
    slices: list[int]
    match: Match = field(default_factory=Match)
    # The same bytes as last time, parsed again: any difference is the parser's, not the publisher's.
    reread: bool = False


def ingest(editor: Editor, documents: Sequence[Document]) -> None:
    """Store what is new or edited, and raise its events. Each feed may appear once."""
    tx = editor.tx
    for document in documents:
        _collect(document)
    known = queries.known_keys(
        tx,
        {
            (document.feed.id, key)
            for document in documents
            if document.feed.posts.stored
            for item in document._items.values()
            for key in identity.each(item.keys)
        },
    )
    writes = _Writes(editor)
    for document in documents:
        writes.keys |= {(document.feed.id, key): SHARED for key in _match(document, known[document.feed.id])}
    items = [item for document in documents for item in document._items.values()]
    revisions = queries.revisions(tx, {item.match.entry_id for item in items if item.match.entry_id})
    ids = iter(tx.next_ids(tables.entries, sum(item.match.entry_id is None for item in items)))
    fresh = not any(document.feed.posts.stored for document in documents)

    for document in documents:
        feed, new = document.feed, []
        for item in document._items.values():
            if item.match.entry_id is None:
                new.append(item)
            else:
                _place(document, item, *writes.revise(feed, item, revisions, known[feed.id]))
        # Oldest first, so that ids and events run in the order of publication.
        new.reverse()
        new.sort(key=lambda item: plausible(item.entry.published_at, editor.now) or editor.now)
        for item in new:
            _place(document, item, *writes.create(feed, item, next(ids), known[feed.id]))
        note_posts(feed, [item.entry.published_at for item in new], editor.policy, editor.now)
        document.created = len(new)
        feed.posts.stored += len(new)
        if document.polled:
            _sum_up(editor, document)

    tx.insert(tables.entries, writes.created)
    tx.update(tables.entries, writes.edited)
    tx.update(tables.entries, writes.renamed)
    tx.counters["entries"] += len(writes.created)
    queries.save_keys(tx, writes.keys, fresh=fresh)
    queries.save_snapshots(
        tx, {d.feed.id: Snapshot(PARSER_VERSION, d._placed) for d in documents if d.polled}
    )


def _collect(document: Document) -> None:
    """Sort a document's slices into those already placed and items to be matched."""
    reading, before = document.reading, document.previous.slices if document.previous else {}
    document._placed, document._items = {}, {}
    for hashed in reading.slices:
        old, entry = before.get(hashed), reading.entries.get(hashed)
        document._placed[hashed] = old or Placed(UNREADABLE, 0)
        if entry is not None:
            keys = identity.keys_of(entry)
            item = document._items.setdefault(keys.exact, _Item(entry, keys, []))
            item.slices.append(hashed)
            if old and old.entry_id != UNREADABLE:
                item.match, item.reread = Match(old.entry_id), True


def _match(document: Document, known: dict[int, int]) -> set[int]:
    unseen = [item for item in document._items.values() if not item.reread]
    present = {placed.exact: placed.entry_id for placed in document._placed.values()}
    matches, shared = identity.reconcile([item.keys for item in unseen], known, present)
    for item, match in zip(unseen, matches, strict=True):
        item.match = match
    strangers = [(item.entry, item.match) for item in unseen if not item.match.entry_id]
    if strangers and document.polled and document.previous:
        before = {placed.entry_id: placed.likeness for placed in document.previous.slices.values()}
        listed = document.entry_ids | {match.entry_id for match in matches}
        identity.match_lookalikes(strangers, before, listed)
    return shared


def _place(document: Document, item: _Item, entry_id: int, posted_at: int) -> None:
    placed = Placed(entry_id, posted_at, item.keys.exact, identity.likeness(item.entry))
    for hashed in item.slices:
        document._placed[hashed] = placed


def _sum_up(editor: Editor, document: Document) -> None:
    """Note what the scheduler and the operator need to know of the document as a whole."""
    feed, reading = document.feed, document.reading
    placed = [each for each in document._placed.values() if each.entry_id != UNREADABLE]
    if reading.info:
        feed.document.head_hash = reading.head_hash
        feed.document.suggested_interval = reading.info.suggested_interval
    feed.document.listed = len(placed)
    feed.document.oldest_listed_at = min((each.posted_at for each in placed), default=0) or None

    warnings = [] if reading.complete else ["the document was cut short"]
    if unreadable := len(document._placed) - len(placed):
        why = next(iter(reading.unreadable.values()), None)
        warnings.append(
            f"{count(unreadable, 'entry', 'entries')} could not be read" + (f": {why}" if why else "")
        )
    feed.document.warning = "; ".join(warnings) or None

    before = {each.entry_id for each in document.previous.slices.values()} if document.previous else set()
    unrelated = before - {UNREADABLE} and before.isdisjoint(document.entry_ids - {UNREADABLE})
    if unrelated and document.created and feed.document.listed >= editor.policy.scroll_entries:
        editor.tx.events.append(Event("feed.gap", feed.id, editor.now))


class _Writes:
    def __init__(self, editor: Editor) -> None:
        self._events, self._now = editor.tx.events, editor.now
        self.created: list[dict[str, Any]] = []
        self.edited: list[dict[str, Any]] = []
        self.renamed: list[dict[str, Any]] = []
        self.keys: dict[tuple[int, int], int] = {}

    def create(self, feed: Feed, item: _Item, entry_id: int, known: dict[int, int]) -> tuple[int, int]:
        now, entry = self._now, item.entry
        posted_at = int(plausible(entry.published_at, now) or (0 if feed.posts.backfill else now))
        self.created.append(
            {
                "id": entry_id,
                "feed_id": feed.id,
                "first_seen_at": now,
                "posted_at": posted_at,
                "fingerprint": identity.fingerprint(entry),
                **entry_fields.to_columns(entry),
            }
        )
        self._learn(feed, item, entry_id, known)
        # It may have stood for an entry that was since rewritten into another post.
        self.keys[feed.id, item.keys.exact] = entry_id
        self._events.append(Event("entry.created", feed.id, now, entry_id, feed.posts.backfill))
        return entry_id, posted_at

    def revise(
        self, feed: Feed, item: _Item, revisions: dict[int, Revision], known: dict[int, int]
    ) -> tuple[int, int]:
        entry_id = item.match.entry_id or UNREADABLE
        stored = revisions.get(entry_id)
        if stored is None:  # Retention removed it, and it stays removed.
            return entry_id, 0
        if not item.match.repeat:
            if stored.renamings < MOST_RENAMINGS and self._learn(feed, item, entry_id, known):
                self.renamed.append({"id": entry_id, "renamings": stored.renamings + 1})
            if identity.fingerprint(item.entry) != stored.fingerprint:
                self._edit(stored, item)
        return entry_id, stored.posted_at

    def _learn(self, feed: Feed, item: _Item, entry_id: int, known: dict[int, int]) -> bool:
        """Let the keys that no entry has had stand for this one. Were there any?"""
        unknown = [key for key in identity.each(item.keys) if key not in known]
        for key in unknown:
            self.keys.setdefault((feed.id, key), entry_id)
        return bool(unknown)

    def _edit(self, stored: Revision, item: _Item) -> None:
        if not item.reread:
            stored.edits += 1
            stored.announce_at = (stored.announced_at or 0) + RESTLESS_INTERVAL
            if stored.edits <= FREE_EDITS or stored.announce_at <= self._now:
                stored.announced_at, stored.announce_at = self._now, None
                self._events.append(Event("entry.updated", stored.feed_id, self._now, stored.id))
        self.edited.append(
            {
                **{name: getattr(stored, name) for name in ("id", "edits", "announced_at", "announce_at")},
                "fingerprint": identity.fingerprint(item.entry),
                **entry_fields.to_columns(item.entry),
            }
        )
