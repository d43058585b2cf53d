"""Pairing the posts of a feed that was merged away with the same posts in its target.

A redirect is only the merged feed's word, so the target gains nothing by it. The merged feed keeps its
entries, and its former readers list those beside the target's. For a post that both have, the merged feed's
entry gives way to the target's, and `feed.merged` tells apps so in its `entry_map`.
"""

import time
from collections.abc import Collection, Mapping

from crawler.entries import merge_queries, queries
from crawler.entries.documents import Document, Match
from crawler.entries.matching import match_documents
from crawler.entries.stored import StoredEntry
from crawler.model import Entry, Feed, PostHistory, Reading
from crawler.model.jobs import Job
from crawler.policy.identity import keys
from crawler.policy.links import comparable
from crawler.services import Services
from crawler.store import former_entries, jobs
from crawler.store.dialects import Event, Transaction
from crawler.store.feeds import Editor

# How many entries one transaction compares, and the most pairs in one event's `entry_map`.
BATCH = 1000


def start_pairing(editor: Editor, feed_id: int, target_id: int, document: Document | None) -> None:
    """For a feed that is merged just now. Unless it has no entries, its target has stored the same document.

    The document's posts and the newest others are paired at once, and the rest by `pair_older_entries`.
    """
    tx = editor.tx
    listed_by_both = _listed_by_both(editor, feed_id, document) if document else {}
    former_entries.replace(tx, feed_id, listed_by_both)
    # Feeds that were merged into this one earlier now have a new target too.
    earlier = merge_queries.merged_into(tx, [feed_id])
    merge_queries.queue_for_pairing(tx, [feed_id, *earlier])
    entry_map, compared = _pair_batch(editor, feed_id, target_id, BATCH)
    _announce_merge(editor, feed_id, target_id, listed_by_both | entry_map)
    for source_id in earlier:
        if compared >= BATCH:
            break
        entry_map, count = _pair_batch(editor, source_id, target_id, BATCH - compared)
        compared += max(count, 1)
        if entry_map:
            _announce_merge(editor, source_id, target_id, entry_map)
    if merge_queries.next_to_pair(tx) is not None:
        _queue_next_batch(tx, editor.now)


def pair_long_histories(services: Services, job: Job) -> None:
    """The job: pair one batch, and queue itself again until none is left."""
    if services.feeds.change(pair_older_entries):
        with services.db.write() as tx:
            _queue_next_batch(tx, time.time())


def _queue_next_batch(tx: Transaction, now: float) -> None:
    jobs.add(tx, [Job("pair_merged", "", now)], now, replacing=True)


def pair_older_entries(editor: Editor) -> int:
    """Go on with one batch of any long history. Returns 0 when none is left."""
    source_id = merge_queries.next_to_pair(editor.tx)
    if source_id is None:
        return 0
    target = editor.lock_named(source_id)
    entry_map, compared = _pair_batch(editor, source_id, target.id, BATCH)
    if entry_map:
        _announce_merge(editor, source_id, target.id, entry_map)
    return max(compared, 1)


def pair_new_entries(editor: Editor, documents: Collection[Document]) -> None:
    """A target may serve a post for the first time long after a feed that was merged into it did."""
    tx = editor.tx
    with_new_entries = {document.feed.id: document for document in documents if document.created}
    targets = merge_queries.merged_into(tx, with_new_entries)
    new_matches = {
        target_id: [each for each in with_new_entries[target_id].matches or () if not each.decision.entry_id]
        for target_id in set(targets.values())
    }
    for source_id in _may_have_any(tx, {source: new_matches[target] for source, target in targets.items()}):
        target_id = targets[source_id]
        placed = with_new_entries[target_id].placed
        new = {placed[match.slices[0]].entry_id: match.item.entry for match in new_matches[target_id]}
        entry_map = {old: entry_id for entry_id, old in _same_posts(editor, new, source_id).items()}
        if entry_map:
            former_entries.replace(tx, source_id, entry_map)
            _announce_merge(editor, source_id, target_id, entry_map)


def _may_have_any(tx: Transaction, by_source: Mapping[int, list[Match]]) -> list[int]:
    """The merged feeds that have a key or a date of one of their items: no other could hold the same post.

    A site that has closed its blogs may have sent thousands to one feed, too many to compare one by one.
    """
    items = [(source_id, match.item) for source_id, matches in by_source.items() for match in matches]
    if not items:
        return []
    known = queries.known_keys(
        tx, ((source_id, key) for source_id, item in items for key in keys.each(item.keys))
    )
    dates = {(source_id, at) for source_id, item in items if (at := item.entry.published_at) is not None}
    return sorted({*known, *(row.feed_id for row in queries.published_at(tx, dates))})


def _announce_merge(editor: Editor, source_id: int, target_id: int, entry_map: Mapping[int, int]) -> None:
    """Raise `feed.merged`: once, or as often as a large map needs."""
    pairs = sorted(entry_map.items(), reverse=True)
    for start in range(0, len(pairs) or 1, BATCH):
        detail = {"merged_into": target_id, "entry_map": dict(pairs[start : start + BATCH])}
        editor.tx.events.append(Event("feed.merged", source_id, editor.now, detail=detail))


def _listed_by_both(editor: Editor, feed_id: int, target: Document) -> dict[int, int]:
    snapshot = queries.load_snapshot(editor.tx, feed_id)
    ours = snapshot.slices if snapshot else {}
    pairs = {
        ours[hashed].entry_id: placed.entry_id for hashed, placed in target.placed.items() if hashed in ours
    }
    # A slice may have been unreadable, and retention may have removed either entry.
    own = merge_queries.held_by(editor.tx, feed_id, pairs.keys())
    theirs = merge_queries.held_by(editor.tx, target.feed.id, pairs.values())
    return {old: new for old, new in pairs.items() if old in own and new in theirs}


def _pair_batch(editor: Editor, source_id: int, target_id: int, limit: int) -> tuple[dict[int, int], int]:
    """Pair the newest entries that have not been compared yet. Returns the pairs, and how many were."""
    batch = merge_queries.take_batch(editor.tx, source_id, limit)
    entry_map = _same_posts(editor, {stored.id: stored.as_entry() for stored in batch}, target_id)
    former_entries.replace(editor.tx, source_id, entry_map)
    return entry_map, len(batch)


def _same_posts(editor: Editor, entries: Mapping[int, Entry], other_id: int) -> dict[int, int]:
    """Which of another feed's entries these are, by id: judged as if that feed had listed them itself."""
    other = Feed(other_id, "", "", posts=PostHistory(stored=1))
    # Each entry's id stands in for the hash of its slice.
    document = Document(other, Reading(list(entries), dict(entries), head_hash=0, info=None), polled=False)
    match_documents(editor.tx, [document], editor.now)
    same: dict[int, int] = {}
    for match in document.matches or ():
        # A key may stand for an entry that has since become a third feed's.
        stored = match.stored if match.stored and match.stored.row.feed_id == other_id else None
        if stored and share_more_than_a_guid(match.item.entry, stored):
            same |= dict.fromkeys(match.slices, stored.id)
    return same


def share_more_than_a_guid(entry: Entry, stored: StoredEntry) -> bool:
    """Two feeds may both count their guids from 1."""
    ours = (comparable(entry.url), entry.title, entry.content_html)
    theirs = (comparable(stored.row.url), stored.row.title, stored.row.content_html)
    return any(one and one == other for one, other in zip(ours, theirs, strict=True))
