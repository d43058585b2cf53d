"""Telling a pushed entry from a stub of one. A wrong guess costs a poll, so doubt counts against it."""

from collections.abc import Sequence

from crawler.model import Entry
from crawler.policy import identity
from crawler.store import entries, websub
from crawler.store.dialects import Transaction
from crawler.store.websub import Shape

RECENT = 5
# The least text that is believed: of an edit, against the entry; of a new entry, against recent ones.
SHARE_OF_ITSELF = 0.5
SHARE_OF_OTHERS = 0.2


def without_stubs(tx: Transaction, feed_id: int, pushed: dict[int, Entry]) -> dict[int, Entry]:
    if not pushed:
        return {}
    keys = [identity.keys_of(entry) for entry in pushed.values()]
    known = entries.known_keys(tx, {(feed_id, key) for each in keys for key in identity.each(each)})[feed_id]
    matches, _ = identity.reconcile(keys, known, set())
    stored = websub.shapes(tx, {match.entry_id for match in matches if match.entry_id})
    recent = websub.recent_shapes(tx, feed_id, RECENT)

    def is_full(entry: Entry, before: Shape | None) -> bool:
        if before is None:
            return bool(entry.content_html or entry.enclosures) and _is_like(entry, recent, SHARE_OF_OTHERS)
        # Hubs retry, so an old version can arrive after a newer one.
        outdated = entry.updated_at is not None and entry.updated_at < (before.updated_at or 0)
        return not outdated and _is_like(entry, [before], SHARE_OF_ITSELF)

    return {
        hashed: entry
        for (hashed, entry), match in zip(pushed.items(), matches, strict=True)
        if is_full(entry, stored.get(match.entry_id or 0))
    }


def _is_like(entry: Entry, others: Sequence[Shape], share: float) -> bool:
    """Does it have the parts that all the others have, and a fair share of their text?"""
    if not others:
        return True
    return (
        len(entry.content_html or "") >= share * min(other.length for other in others)
        and (bool(entry.summary_html) or not all(other.has_summary for other in others))
        and (bool(entry.enclosures) or not all(other.has_enclosures for other in others))
    )
