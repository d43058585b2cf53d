"""Telling a pushed entry from a stub of one. A wrong guess costs a poll, so doubt counts against it."""

from collections.abc import Sequence

from crawler.model import Entry
from crawler.pipeline.ingest import Document
from crawler.policy import identity
from crawler.store import entries, websub
from crawler.store.dialects import Transaction
from crawler.store.websub import Shape

RECENT = 5
# The least text that is believed: of an edit, against the entry; of a new entry, against recent ones.
SHARE_OF_ITSELF = 0.5
SHARE_OF_OTHERS = 0.2


def drop_stubs(tx: Transaction, documents: Sequence[Document]) -> set[int]:
    """Take the stubs out of the documents, which are of different feeds, and say which feeds had any."""
    pushed = {document.feed.id: document.reading.entries for document in documents}
    keys = {feed_id: list(map(identity.keys_of, found.values())) for feed_id, found in pushed.items()}
    known = entries.known_keys(
        tx, {(feed_id, key) for feed_id in keys for each in keys[feed_id] for key in identity.each(each)}
    )
    matches = {feed_id: identity.reconcile(keys[feed_id], known[feed_id], set())[0] for feed_id in keys}
    stored = websub.shapes(tx, {m.entry_id for found in matches.values() for m in found if m.entry_id})
    recent = websub.recent_shapes(tx, pushed.keys(), RECENT)

    thin = set()
    for feed_id, found in pushed.items():
        for (hashed, entry), match in zip(list(found.items()), matches[feed_id], strict=True):
            if not _is_full(entry, stored.get(match.entry_id or 0), recent[feed_id]):
                del found[hashed]
                thin.add(feed_id)
    return thin


def _is_full(entry: Entry, before: Shape | None, recent: Sequence[Shape]) -> bool:
    if before is None:
        return bool(entry.content_html or entry.enclosures) and _is_like(entry, recent, SHARE_OF_OTHERS)
    # Hubs retry, so an old version can arrive after a newer one.
    outdated = entry.updated_at is not None and entry.updated_at < (before.updated_at or 0)
    return not outdated and _is_like(entry, [before], SHARE_OF_ITSELF)


def _is_like(entry: Entry, others: Sequence[Shape], share: float) -> bool:
    """Does it have the parts that all the others have, and a fair share of their text?"""
    if not others:
        return True
    return (
        len(entry.content_html or "") >= share * min(other.length for other in others)
        and (bool(entry.summary_html) or not all(other.has_summary for other in others))
        and (bool(entry.enclosures) or not all(other.has_enclosures for other in others))
    )
