"""The rows and events that matched items come to, gathered so that each kind is written in one statement."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from crawler.entries import queries, updates
from crawler.entries.documents import Document, Match
from crawler.entries.links import Links
from crawler.entries.stored import StoredEntry
from crawler.formats.document import PARSER_VERSION
from crawler.model import BackfillReason, Entry
from crawler.model.jobs import Job
from crawler.policy import first_guids
from crawler.policy.identity.keys import SHARED, each, fingerprint
from crawler.policy.identity.records import Reason
from crawler.policy.posts import plausible
from crawler.store import entry_fields, jobs, tables
from crawler.store.dialects import Event, Transaction

# A feed that makes new dates or guids at each build must not add keys for ever. After this many versions
# an entry gains keys only for a new guid or link, and after the second number not even for those.
MOST_VERSIONS = 20
MOST_RENAMINGS = 40


class Writes:
    def __init__(self, tx: Transaction, now: float) -> None:
        self._tx, self._now = tx, now
        self._created: list[dict[str, Any]] = []
        # The columns that change, by entry id.
        self._revised: dict[int, dict[str, Any]] = {}
        self._held: list[Job] = []
        self._edits: list[updates.Edit] = []
        self._links = Links()
        self._keys: dict[tuple[int, int], int] = {}

    def mark_shared(self, document: Document) -> None:
        self._keys |= {(document.feed.id, key): SHARED for key in document.shared_keys}

    def create(self, document: Document, match: Match, entry_id: int, why_old: BackfillReason | None) -> int:
        """Returns when the entry is believed to have entered the feed."""
        feed_id, entry, now = document.feed.id, match.item.entry, self._now
        backfill = why_old is not None
        posted_at = int(plausible(entry.published_at, now) or (0 if backfill else now))
        row: dict[str, Any] = {
            "id": entry_id,
            "feed_id": feed_id,
            "first_seen_at": now,
            "posted_at": posted_at,
        }
        row |= {"backfill": backfill, "first_guid": first_guids.column_for_new(entry)}
        row |= _reading_columns(entry)
        self._links.add(document, entry_id, match.item.page, row)
        self._created.append(row)
        self._learn_keys(document, each(match.item.keys), entry_id)
        # It may have stood for an entry that was since rewritten into another post.
        self._keys[feed_id, match.item.keys.exact] = entry_id
        decision = match.decision
        reasons = {
            "backfill_reason": why_old,
            "resembles": decision.resembles,
            "new_reason": decision.why_new,
        }
        detail = {name: value for name, value in reasons.items() if value}
        self._tx.events.append(Event("entry.created", feed_id, now, entry_id, backfill, detail or None))
        return posted_at

    def revise(self, document: Document, match: Match, stored: StoredEntry) -> int:
        """Store the item's values in its entry. Returns when that is believed to have entered the feed."""
        row = stored.row
        if document.archive or match.decision.reason is Reason.LISTED_TWICE or stored.id in self._revised:
            return int(row.posted_at)
        changes = self._revised[stored.id] = {}
        keys = match.item.keys
        wanted = each(keys) if row.renamings < MOST_VERSIONS else filter(None, (keys.guid, keys.place))
        if row.renamings < MOST_RENAMINGS and self._learn_keys(document, wanted, stored.id):
            changes["renamings"] = row.renamings + 1
        # A worker that has not been upgraded yet leaves a newer parser's reading alone.
        if stored.parser <= PARSER_VERSION:
            changes |= self._new_values(stored, match.item.entry)
            self._links.revise(document, row, match.item.page, changes)
            if edit := updates.find_edit(document, match, stored, self._now):
                self._edits.append(edit)
        return int(changes.get("posted_at", row.posted_at))

    def announce_edits(self, document: Document) -> None:
        """Once all of a document's entries have been revised."""
        for entry_id, columns in updates.announce(document, self._edits, self._tx.events, self._now).items():
            self._revised[entry_id] |= columns
            if held_until := columns.get("announce_at"):
                self._held.append(Job("announce_edit", str(entry_id), held_until, feed_id=document.feed.id))
        self._edits.clear()

    def remember_expired(self, document: Document, match: Match, entry_id: int) -> None:
        """Version 1.0's retention left no key by which an entry is known after its site has moved."""
        if match.decision.reason is Reason.SAME_BYTES and (key := match.item.traits.lasting_key):
            self._keys.setdefault((document.feed.id, key), entry_id)

    def save(self, *, first_of_their_feeds: bool) -> None:
        jobs.add(self._tx, self._held, self._now, replacing=True)
        self._links.save(self._tx, first_of_their_feeds=first_of_their_feeds)
        self._tx.insert(tables.entries, self._created)
        self._tx.counters["entries"] += len(self._created)
        by_columns = defaultdict[tuple[str, ...], list[dict[str, Any]]](list)
        for entry_id, changes in self._revised.items():
            if changes:
                by_columns[tuple(changes)].append({"id": entry_id, **changes})
        for rows in by_columns.values():
            self._tx.update(tables.entries, rows)
        queries.save_keys(self._tx, self._keys, fresh=first_of_their_feeds)

    def _learn_keys(self, document: Document, keys: Iterable[int], entry_id: int) -> bool:
        """Let the keys that stand for no entry stand for this one. Were there any?

        A key that two entries once shared is learnt again, unless this document shows that they still do.
        """
        known = document.history.keys
        unknown = [
            key for key in keys if known.get(key, SHARED) == SHARED and key not in document.shared_keys
        ]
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


def _reading_columns(entry: Entry) -> dict[str, Any]:
    return {"parser": PARSER_VERSION, "fingerprint": fingerprint(entry), **entry_fields.to_columns(entry)}
