"""Marking the entries that their publisher has pulled, and those that have come back."""

from collections.abc import Sequence

from crawler.entries import queries
from crawler.entries.documents import UNREADABLE, Document
from crawler.policy.identity.keys import SHARED, guid_key
from crawler.policy.identity.records import Reason
from crawler.policy.removals import MOST_UNDECIDED, Lists, judge_missing, plain_change, remember
from crawler.store.dialects import Event, Transaction

# A post that has come back this often is missing from one of several caches, and stays live from then on.
MOST_RETURNS = 2


def track_removals(tx: Transaction, documents: Sequence[Document], now: float) -> None:
    """For polled documents whose entries have been stored."""
    _restore(tx, [entry_id for document in documents for entry_id in _returned(document)], now)
    for document in documents:
        missing = queries.seldom_returned(tx, _missing(tx, document, now), MOST_RETURNS)
        document.pulled = missing + _entombed(tx, document)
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
    edited = {event.entry_id: event.detail for event in tx.events if event.type == "entry.updated"}
    for entry_id, feed_id in queries.mark_returned(tx, ids, now):
        if detail := edited.get(entry_id):
            detail["changed"] = sorted([*detail["changed"], "removed_at"])
        else:
            tx.events.append(
                Event("entry.updated", feed_id, now, entry_id, detail={"changed": ["removed_at"]})
            )


def _missing(tx: Transaction, document: Document, now: float) -> list[int]:
    """The entries that the document shows to have been pulled, by leaving them out."""
    previous, listed = document.previous, document.entry_ids
    if previous is None:
        return []
    document.changes = previous.changes
    posted_at = {entry_id: placed.posted_at for entry_id, placed in document.last_placed.items()}
    undecided = {entry_id: at for entry_id, at in previous.undecided.items() if entry_id not in listed}
    new = document.new_ids
    if document.feed.push.pushed_at is not None:
        pushed = queries.found_after(tx, document.feed.id, max(posted_at, default=0), MOST_UNDECIDED)
        new = new | (listed & pushed.keys())
        undecided |= {entry_id: at for entry_id, at in pushed.items() if entry_id not in listed}
    in_order = list(dict.fromkeys(placed.entry_id for placed in document.placed.values()))
    if not document.reading.complete or UNREADABLE in in_order:
        document.undecided = undecided
        return []
    lists = Lists(list(posted_at), in_order, new, list(undecided), document.changes)
    # What scrolled out is older than all that is still listed, which is settled without a query.
    oldest_kept = min((at for entry_id, at in posted_at.items() if entry_id in listed), default=now)
    posted_at |= undecided
    if all(at <= oldest_kept for entry_id, at in posted_at.items() if entry_id not in listed):
        document.changes = remember(document.changes, plain_change(lists))
        return []
    verdict = judge_missing(lists, queries.entry_times(tx, listed | posted_at.keys()))
    if (
        document.most_pulled is not None
        and len(verdict.pulled) + len(verdict.undecided) > document.most_pulled
    ):
        return []
    document.changes = remember(document.changes, verdict.change)
    if document.feed.request.is_forced and not lists.new:
        # Whoever forces a refresh knows that the newest post is gone, and cannot wait for a newer one.
        return [*verdict.pulled, *verdict.undecided]
    document.undecided = {entry_id: posted_at[entry_id] for entry_id in verdict.undecided[:MOST_UNDECIDED]}
    return list(verdict.pulled)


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
