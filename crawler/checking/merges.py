"""Handing a feed's readers to the feed that it has turned out to be."""

from crawler.entries import merge_queries, merging, queries
from crawler.entries.documents import Document
from crawler.entries.ingest import ingest
from crawler.model import DAY, CheckReason, Feed, Reading
from crawler.policy.check_requests import request_check
from crawler.store.feeds import Editor
from crawler.subscriptions import audiences
from crawler.subscriptions import queries as subscription_queries

# How long a merge waits for a post that only the target has seen. It may have been pulled since.
LONGEST_CATCH_UP = DAY


def merge(editor: Editor, feed: Feed, target: Feed, reading: Reading | None) -> None:
    """Merge the feed now, or leave that to its next check if its readers would miss a post.

    `reading` is the whole document that the feed has just stored, and that the target's address served.
    """
    tx = editor.tx
    if not feed.posts.stored:
        merging.start_pairing(editor, feed.id, target.id, None)
    elif reading is None or merge_queries.is_pairing_into(tx, feed.id):
        return
    else:
        # With both at the same document, whatever the target finds next is new to both sets of readers.
        document = Document(target, reading, queries.load_snapshot(tx, target.id), polled=False)
        ingest(editor, [document])
        if _has_seen_a_newer_document(editor, document):
            return
        merging.start_pairing(editor, feed.id, target.id, document)
    with audiences.counting(tx, [target], None):
        subscription_queries.move_subscriptions(tx, feed.id, target.id)
    if target.health.failures or target.health.gone:
        request_check(target, CheckReason.RECOVERY, editor.now)
    editor.retire(feed, target.id)


def _has_seen_a_newer_document(editor: Editor, document: Document) -> bool:
    """Has the target a later post than any of the document's, and not found it missing since?"""
    tx, target = editor.tx, document.feed
    newest = queries.newest_found_since(tx, target.id, editor.now - LONGEST_CATCH_UP)
    if not document.entry_ids or not newest or newest <= max(document.entry_ids):
        return False
    was_pushed_since_last_poll = queries.newest_found_since(tx, target.id, target.health.succeeded_at or 0)
    return newest in document.last_placed or bool(was_pushed_since_last_poll)
