"""Feeds that have moved for good: a new URL, or a merge with the feed that is already there."""

from urllib.parse import urlsplit

from crawler.model import Feed, Reading
from crawler.pipeline.ingest import Document, ingest
from crawler.policy import urls
from crawler.policy.answers import agrees_to_merge
from crawler.policy.schedule import request_check
from crawler.store import audiences, entries, feeds, optouts, readers
from crawler.store.dialects import Event
from crawler.store.feeds import Editor


def follow_move(editor: Editor, feed: Feed, url: str | None) -> Feed | None:
    """Act on where a successful check ended up. Returns the feed to merge into, once it is time."""
    target = None
    if url is not None and url != feed.url:
        owner = feeds.ids_by_url(editor.tx, [url]).get(url, feed.id)
        if owner == feed.id:
            _relocate(editor, feed, url)
        elif not feed.private:
            target = next((other for other in editor.lock([owner]) if not other.private), None)
    agreed = agrees_to_merge(feed, target.id if target else None, editor.policy, editor.now)
    return target if agreed else None


def _relocate(editor: Editor, feed: Feed, url: str) -> None:
    if feed.private and not _keeps_secret(feed.url, url):
        return
    feeds.add_urls(editor.tx, {url: feed.id})
    if feeds.taken_urls(editor.tx, {url: feed.id}):
        return
    detail = {"old_url": urls.masked(feed.url), "new_url": urls.masked(url)}
    editor.tx.events.append(Event("feed.moved", feed.id, editor.now, detail=detail))
    editor.relocate(feed, url)
    optouts.apply(editor.tx, [feed])


def _keeps_secret(old: str, new: str) -> bool:
    """Whoever subscribes to a public URL must not be given a private feed that happens to lead there."""
    if urls.has_credentials(old):
        return urls.has_credentials(new)
    before, after = urlsplit(old), urlsplit(new)
    return before.query == after.query and (bool(before.query) or before.path == after.path)


def merge(editor: Editor, feed: Feed, target: Feed, reading: Reading | None) -> None:
    """Move a feed's readers to the target. `reading` is the whole document that the feed has just stored."""
    tx, after_entry = editor.tx, 0
    if feed.stored:
        # With both at the same document, whatever the target finds next is new to both sets of readers.
        if reading is None:
            return
        document = Document(target, reading, polled=False)
        ingest(editor, [document])
        after_entry = entries.newest_id(tx, target.id)
        if document.entry_ids and after_entry not in document.entry_ids:
            return  # The target has seen a newer document. The next check will catch up with it.
        entries.copy_keys(tx, feed.id, target.id)
        target.stored += feed.stored
    with audiences.counting(tx, [target], None):
        readers.move_subscriptions(tx, feed.id, target.id, after_entry)
    if target.failures or target.gone:
        request_check(target, editor.now)
    editor.retire(feed, target.id, after_entry)
    tx.events.append(Event("feed.merged", feed.id, editor.now, detail={"merged_into": target.id}))
