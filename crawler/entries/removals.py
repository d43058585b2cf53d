"""Marking the entries that their publisher has pulled, and those that have come back."""

from collections.abc import Sequence

from crawler.entries import queries
from crawler.entries.documents import UNREADABLE, Document
from crawler.policy.identity.keys import SHARED, guid_key
from crawler.policy.identity.records import Reason
from crawler.policy.removals import judge_missing
from crawler.store.dialects import Event, Transaction


def track_removals(tx: Transaction, documents: Sequence[Document], now: float) -> None:
    """For polled documents whose entries have been stored."""
    _restore(tx, [entry_id for document in documents for entry_id in _returned(document)], now)
    for document in documents:
        document.pulled = _missing_from_between(tx, document) + _entombed(tx, document)
    pulled = {entry_id for document in documents for entry_id in document.pulled}
    for entry_id, feed_id in queries.mark_removed(tx, pulled, now):
        tx.events.append(Event("entry.removed", feed_id, now, entry_id))


def _returned(document: Document) -> list[int]:
    matches = [
        match
        for match in document.matches or ()
        if match.stored and match.stored.row.removed_at and match.decision.reason is not Reason.SAME_BYTES
    ]
    if matches and _is_behind(document):
        # Its slices are forgotten, so that a true return is still noticed.
        for match in matches:
            for hashed in match.slices:
                del document.placed[hashed]
        return []
    return [match.stored.id for match in matches if match.stored]


def _is_behind(document: Document) -> bool:
    """Is this an older document than the last, from a server or cache that lags?"""
    newest_before = max((placed.posted_at for placed in document.last_placed.values()), default=0)
    return max(placed.posted_at for placed in document.placed.values()) < newest_before


def _restore(tx: Transaction, ids: Sequence[int], now: float) -> None:
    if not ids:
        return
    edited = {event.entry_id for event in tx.events if event.type == "entry.updated"}
    for entry_id, feed_id in queries.mark_returned(tx, ids, now):
        if entry_id not in edited:
            tx.events.append(Event("entry.updated", feed_id, now, entry_id))


def _missing_from_between(tx: Transaction, document: Document) -> list[int]:
    # While a merge is pending, the document is another feed's, which never had some of these posts.
    if document.previous is None or document.feed.merge.merge_target is not None:
        return []
    listed = document.entry_ids
    posted_at = {entry_id: placed.posted_at for entry_id, placed in document.last_placed.items()}
    oldest_kept = min((at for entry_id, at in posted_at.items() if entry_id in listed), default=None)
    if oldest_kept is None:
        return []
    # What scrolled out is older than all that is still listed, which is settled without a query.
    missing = {
        entry_id: at
        for entry_id, at in (posted_at | document.previous.undecided).items()
        if entry_id not in listed and at > oldest_kept
    }
    in_order = list(dict.fromkeys(placed.entry_id for placed in document.placed.values()))
    if not missing or not document.reading.complete or UNREADABLE in in_order:
        return []
    times = queries.entry_times(tx, listed | posted_at.keys() | missing.keys())
    verdict = judge_missing(list(missing), list(posted_at), in_order, times)
    document.undecided = {entry_id: missing[entry_id] for entry_id in verdict.undecided}
    return verdict.pulled


def _entombed(tx: Transaction, document: Document) -> list[int]:
    info, feed_id = document.reading.info, document.feed.id
    if info is None or not info.tombstones:
        return []
    deleted_at = {guid_key(tombstone.guid): tombstone.at or 0 for tombstone in info.tombstones}
    known = queries.known_keys(tx, [(feed_id, key) for key in deleted_at])[feed_id]
    ids = {entry_id: deleted_at[key] for key, entry_id in known.items() if entry_id != SHARED}
    # An entry that is listed as well was published again, unless its tombstone is the later (RFC 6721).
    for entry_id, stored in queries.load_entries(tx, ids.keys() & document.entry_ids).items():
        row = stored.row
        if ids[entry_id] <= max(row.published_at or 0, row.updated_at or 0, row.announced_at or 0):
            del ids[entry_id]
    return list(ids)
