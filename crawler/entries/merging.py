"""Making one set of entries out of two feeds', when one is merged into the other."""

from collections.abc import Mapping

from crawler.entries import queries
from crawler.entries.documents import Document
from crawler.entries.ingest import ingest
from crawler.model import DAY, Feed, Reading
from crawler.policy.identity.decide import identify
from crawler.policy.identity.keys import each
from crawler.policy.identity.records import History, Item, Reason
from crawler.policy.identity.traits import Traits
from crawler.store import former_entries
from crawler.store.dialects import Transaction
from crawler.store.feeds import Editor

# How long a merge waits for a post that only the target has seen. It may have been pulled since.
LONGEST_CATCH_UP = DAY


def merge_entries(editor: Editor, feed: Feed, target: Feed, reading: Reading) -> dict[int, int] | None:
    """Give a feed's entries to the target. `reading` is the whole document that the feed has just stored.

    Returns the target's entry id for each of the feed's that is the same post, or None if it is too soon.
    """
    tx = editor.tx
    # With both at the same document, whatever the target finds next is new to both sets of readers.
    document = Document(target, reading, queries.load_snapshot(tx, target.id), polled=False)
    ingest(editor, [document])
    newest = queries.newest_found_since(tx, target.id, editor.now - LONGEST_CATCH_UP)
    if document.entry_ids and newest and newest > max(document.entry_ids):
        return None

    listed_by_both = _listed_by_both(tx, feed, document)
    entry_map: dict[int, int] = {}
    # Version 1.0 left entries with the feeds that it merged, so those are gathered too.
    for source in (feed.id, *queries.feeds_merged_into(tx, feed.id)):
        same = _same_posts(tx, source, target.id, listed_by_both)
        queries.copy_keys(tx, source, target.id, same)
        former_entries.replace(tx, source, same)
        target.posts.stored += queries.move_entries(tx, source, target.id)
        entry_map |= same
    # Even if it gained no entry, the target now has keys.
    target.posts.stored = max(target.posts.stored, 1)
    return entry_map


def _listed_by_both(tx: Transaction, feed: Feed, document: Document) -> dict[int, int]:
    snapshot = queries.load_snapshot(tx, feed.id)
    ours = snapshot.slices if snapshot else {}
    return {
        ours[hashed].entry_id: placed.entry_id
        for hashed, placed in document.placed.items()
        if placed.entry_id and hashed in ours and ours[hashed].entry_id
    }


def _same_posts(tx: Transaction, source: int, target: int, settled: Mapping[int, int]) -> dict[int, int]:
    """Take the source's stored entries for a document, and ask which of the target's they are."""
    ours, theirs = queries.entries_of_feed(tx, source), queries.entries_of_feed(tx, target)
    same = {old: new for old, new in settled.items() if old in ours and new in theirs}
    items = {old: Item(stored.as_entry()) for old, stored in ours.items() if old not in same}
    taken = set(same.values())
    others = {new: Traits(stored.as_entry()) for new, stored in theirs.items() if new not in taken}
    known = queries.known_keys(tx, {(target, key) for item in items.values() for key in each(item.keys)})
    keys = {key: entry_id for key, entry_id in known[target].items() if entry_id in others}
    decisions = identify(list(items.values()), History(keys, others, listed=len(ours)))
    for (old, item), decision in zip(items.items(), decisions, strict=True):
        new = decision.entry_id
        if new and (decision.reason is not Reason.KEY or _has_more_in_common(item.traits, others[new])):
            same[old] = new
    return same


def _has_more_in_common(one: Traits, other: Traits) -> bool:
    """Two feeds may both count their guids from 1, so a guid alone is not enough."""
    return (
        one.title == other.title or bool(one.link and one.link == other.link) or one.text == other.text != ""
    )
