"""What may be stored of a push: new entries that are not stubs. A wrong guess costs only a poll.

A push never edits. Without the rest of the document, a new post that reuses a guid, a hub's late
retry and an excerpt all look like edits, and polls skip what has not changed and would not undo them.
"""

from collections.abc import Sequence

from crawler.entries import queries as entry_queries
from crawler.entries.ingest import Document
from crawler.model import Entry
from crawler.policy import identity
from crawler.store.dialects import Transaction
from crawler.websub import queries
from crawler.websub.queries import Shape

RECENT = 5
# The least text that is believed of a new entry, against the feed's recent ones.
SHARE_OF_OTHERS = 0.2


def keep_new(tx: Transaction, documents: Sequence[Document]) -> set[int]:
    """Leave only full, new entries in the documents, which are of different feeds. Returns those to poll."""
    pushed = {document.feed.id: document.reading.entries for document in documents}
    keys = {feed_id: list(map(identity.keys_of, found.values())) for feed_id, found in pushed.items()}
    known = entry_queries.known_keys(
        tx, {(feed_id, key) for feed_id in keys for each in keys[feed_id] for key in identity.each(each)}
    )
    revisions = entry_queries.revisions(
        tx, {entry_id for found in known.values() for entry_id in found.values()}
    )
    recent = queries.recent_shapes(tx, pushed.keys(), RECENT)

    to_poll = set()
    for feed_id, found in pushed.items():
        for (hashed, entry), its_keys in zip(list(found.items()), keys[feed_id], strict=True):
            # One at a time, so that what is left matches nothing, whichever others are taken out.
            [match], _ = identity.reconcile([its_keys], known[feed_id], {})
            if match.entry_id is None and _is_full(entry, recent[feed_id]):
                continue
            del found[hashed]
            stored = revisions.get(match.entry_id or 0)
            if stored is None or stored.fingerprint != identity.fingerprint(entry):
                to_poll.add(feed_id)
    return to_poll


def _is_full(entry: Entry, others: Sequence[Shape]) -> bool:
    """Does it have the parts that all the others have, and a fair share of their text?"""
    if not (entry.content_html or entry.enclosures):
        return False
    return not others or (
        len(entry.content_html or "") >= SHARE_OF_OTHERS * min(other.length for other in others)
        and (bool(entry.summary_html) or not all(other.has_summary for other in others))
        and (bool(entry.enclosures) or not all(other.has_enclosures for other in others))
    )
