"""The rows and events that matched items come to, gathered so that each kind is written in one statement."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from crawler.entries import queries
from crawler.entries.documents import Document, Match
from crawler.entries.stored import StoredEntry
from crawler.formats.document import PARSER_VERSION
from crawler.model import DAY, Entry
from crawler.policy import edits, first_guids
from crawler.policy.identity.keys import SHARED, each, fingerprint, unstamped_hash
from crawler.policy.identity.records import Reason
from crawler.policy.posts import plausible
from crawler.store import entry_fields, tables
from crawler.store.dialects import Event, Transaction

# An entry's first few edits are announced at once. After that, one event a day stands for them all.
FREE_EDITS = 5
RESTLESS_INTERVAL = DAY
# A feed that makes new guids at each build must not add keys for ever.
MOST_RENAMINGS = 20


class Writes:
    def __init__(self, tx: Transaction, now: float) -> None:
        self._tx, self._now = tx, now
        self._created: list[dict[str, Any]] = []
        # Changed rows, by the columns that changed.
        self._changed = defaultdict[tuple[str, ...], list[dict[str, Any]]](list)
        self._keys: dict[tuple[int, int], int] = {}
        self._revised: set[int] = set()

    def mark_shared(self, document: Document) -> None:
        self._keys |= {(document.feed.id, key): SHARED for key in document.shared_keys}

    def create(self, document: Document, match: Match, entry_id: int, *, backfill: bool) -> int:
        """Returns when the entry is believed to have entered the feed."""
        feed_id, entry, now = document.feed.id, match.item.entry, self._now
        posted_at = int(plausible(entry.published_at, now) or (0 if backfill else now))
        row: dict[str, Any] = {
            "id": entry_id,
            "feed_id": feed_id,
            "first_seen_at": now,
            "posted_at": posted_at,
        }
        row |= {"backfill": backfill, "first_guid": first_guids.column_for_new(entry)}
        self._created.append(row | _reading_columns(entry))
        self._learn_keys(document, match, entry_id)
        # It may have stood for an entry that was since rewritten into another post.
        self._keys[feed_id, match.item.keys.exact] = entry_id
        self._tx.events.append(Event("entry.created", feed_id, now, entry_id, backfill))
        return posted_at

    def revise(self, document: Document, match: Match, stored: StoredEntry) -> int:
        """Store the item's values in its entry. Returns when that is believed to have entered the feed."""
        row = stored.row
        if document.archive or match.decision.reason is Reason.LISTED_TWICE or stored.id in self._revised:
            return int(row.posted_at)
        self._revised.add(stored.id)
        changes: dict[str, Any] = {}
        if row.renamings < MOST_RENAMINGS and self._learn_keys(document, match, stored.id):
            changes["renamings"] = row.renamings + 1
        # A worker that has not been upgraded yet leaves a newer parser's reading alone.
        if stored.parser <= PARSER_VERSION:
            changes |= self._new_values(stored, match.item.entry)
            if is_edit(document, match, stored, self._now):
                changes |= self._announce_edit(stored)
        if changes:
            self._changed[tuple(changes)].append({"id": stored.id, **changes})
        return int(changes.get("posted_at", row.posted_at))

    def remember_expired(self, document: Document, match: Match, entry_id: int) -> None:
        """Version 1.0's retention left no key by which an entry is known after its site has moved."""
        if match.decision.reason is Reason.SAME_BYTES and (key := match.item.traits.lasting_key):
            self._keys.setdefault((document.feed.id, key), entry_id)

    def save(self, *, first_of_their_feeds: bool) -> None:
        self._tx.insert(tables.entries, self._created)
        self._tx.counters["entries"] += len(self._created)
        for rows in self._changed.values():
            self._tx.update(tables.entries, rows)
        queries.save_keys(self._tx, self._keys, fresh=first_of_their_feeds)

    def _learn_keys(self, document: Document, match: Match, entry_id: int) -> bool:
        """Let the keys that no entry has had stand for this one. Were there any?"""
        unknown = [key for key in each(match.item.keys) if key not in document.history.keys]
        for key in unknown:
            self._keys.setdefault((document.feed.id, key), entry_id)
        return bool(unknown)

    def _new_values(self, stored: StoredEntry, entry: Entry) -> dict[str, Any]:
        columns = _reading_columns(entry) | {"first_guid": first_guids.column_for_revised(stored.row, entry)}
        changes = {name: value for name, value in columns.items() if value != getattr(stored.row, name)}
        date = plausible(entry.published_at, self._now)
        if date is not None and plausible(stored.row.published_at, self._now) is None:
            changes["posted_at"] = int(date)
        return changes

    def _announce_edit(self, stored: StoredEntry) -> dict[str, Any]:
        row = stored.row
        held_until = (row.announced_at or 0) + RESTLESS_INTERVAL
        if row.edits >= FREE_EDITS and held_until > self._now:
            return {"edits": row.edits + 1, "announce_at": held_until}
        self._tx.events.append(Event("entry.updated", row.feed_id, self._now, stored.id))
        return {"edits": row.edits + 1, "announced_at": self._now, "announce_at": None}


def is_edit(document: Document, match: Match, stored: StoredEntry, now: float) -> bool:
    """Did the publisher change what a reader would notice? A better parser's changes are no edit."""
    entry, new_inheritance = match.item.entry, _inherits_anew(document)
    if _is_same_reading(document, match, stored) and not new_inheritance:
        return False
    old, new = _values(stored.row._mapping), _values(entry_fields.to_columns(entry))
    if stored.parser >= PARSER_VERSION:
        rewritten = new_inheritance or fingerprint(entry) != stored.row.fingerprint
        return edits.is_edit(old, new, rewritten=rewritten, now=now)
    if stored.parser > 1 and fingerprint(entry) == stored.row.fingerprint:
        return False
    if edits.is_retitled(old["title"], entry):
        return True
    return _has_new_text(document, stored, entry) and edits.is_edit_across_parsers(old, new)


def _is_same_reading(document: Document, match: Match, stored: StoredEntry) -> bool:
    """Were these bytes stored already? An older worker that saw them could not store them."""
    if match.decision.reason is not Reason.SAME_BYTES and not document.same_body:
        return False
    return document.previous is None or document.previous.parser >= stored.parser


def _inherits_anew(document: Document) -> bool:
    """Has the publisher changed the `xml:base` or the authors that entries take from the feed?"""
    last, inherited = document.feed.document, document.reading.inherited_hash
    is_comparable = document.polled and last.parser == PARSER_VERSION and inherited is not None
    return is_comparable and last.inherited_hash not in (None, inherited)


def _has_new_text(document: Document, stored: StoredEntry, entry: Entry) -> bool:
    """Parser 1 stored no hash of what was written, but its snapshot has one that includes it."""
    if stored.parser > 1:
        return True
    if (placed := document.last_placed.get(stored.id)) is None:
        return False
    dates = (stored.row.published_at, entry.published_at)
    as_stored = (replace(entry, title=stored.row.title, published_at=date) for date in dates)
    return placed.unstamped_hash not in map(unstamped_hash, as_stored)


def _reading_columns(entry: Entry) -> dict[str, Any]:
    return {"parser": PARSER_VERSION, "fingerprint": fingerprint(entry), **entry_fields.to_columns(entry)}


def _values(columns: Mapping[str, Any]) -> edits.Values:
    values = {name: columns[name] for name in entry_fields.COLUMNS}
    return values | entry_fields.read_details(columns["details"])
