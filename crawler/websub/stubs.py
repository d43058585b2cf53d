"""What may be stored of a push: new entries that are not stubs. A wrong guess costs only a poll.

A push never edits. Without the rest of the document, a new post that reuses a guid, a hub's late
retry and an excerpt all look like edits, and polls skip what has not changed and would not undo them.
"""

from collections.abc import Sequence

from crawler.entries.documents import Document, Match
from crawler.entries.matching import match_documents
from crawler.entries.updates import find_edit
from crawler.formats.document import PARSER_VERSION
from crawler.model import Entry
from crawler.policy.identity.keys import SHARED, each
from crawler.policy.identity.records import Reason
from crawler.store.dialects import Transaction
from crawler.websub import queries
from crawler.websub.queries import Shape

RECENT = 5
# A pushed entry is a stub if its text is shorter than this share of the feed's shortest recent one.
SHARE_OF_OTHERS = 0.2


def keep_new(tx: Transaction, documents: Sequence[Document], now: float) -> set[int]:
    """Leave only full, new entries in the documents, which are of different feeds. Returns those to poll."""
    match_documents(tx, documents, now)
    recent = queries.recent_shapes(tx, [document.feed.id for document in documents], RECENT)
    to_poll = set()
    for document in documents:
        feed_id, kept = document.feed.id, []
        for match in document.matches or ():
            if _is_surely_new(document, match) and _is_full(match.item.entry, recent[feed_id]):
                kept.append(match)
            elif not _is_stored_as_it_is(document, match, now):
                to_poll.add(feed_id)
        if feed_id in to_poll:
            document.shared_keys.clear()  # The poll will show which keys are really shared.
        document.matches = kept
    return to_poll


def _is_surely_new(document: Document, match: Match) -> bool:
    known = document.history.keys
    has_known_key = any(known.get(key, SHARED) != SHARED for key in each(match.item.keys))
    return match.decision.entry_id is None and not has_known_key


def _is_stored_as_it_is(document: Document, match: Match, now: float) -> bool:
    # A likeness is not enough: the whole feed may list the stored entry beside this item, as another post.
    if match.stored is None or match.decision.reason not in (Reason.KEY, Reason.SAME_BYTES):
        return False
    return match.stored.row.parser == PARSER_VERSION and not find_edit(document, match, match.stored, now)


def _is_full(entry: Entry, others: Sequence[Shape]) -> bool:
    """Does it have the parts that all the others have, and a fair share of their text?"""
    if not (entry.content_html or entry.enclosures):
        return False
    return not others or (
        len(entry.content_html or "") >= SHARE_OF_OTHERS * min(other.length for other in others)
        and (bool(entry.summary_html) or not all(other.has_summary for other in others))
        and (bool(entry.enclosures) or not all(other.has_enclosures for other in others))
    )
