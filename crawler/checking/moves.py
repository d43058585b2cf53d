"""Feeds that have moved for good: a new URL, or a merge with the feed that is already there."""

from urllib.parse import urlsplit

from crawler.checking.redirects import apply_choices
from crawler.entries.merging import merge_entries
from crawler.model import Answer, CheckReason, Feed, Reading
from crawler.policy import urls
from crawler.policy.check_requests import request_check
from crawler.policy.moves import agrees_to_merge, call_off_merge, leads_to
from crawler.policy.redirects import remember_secret_address
from crawler.policy.secrets import gains_secret, surely_has_secret
from crawler.store import feeds
from crawler.store.dialects import Event
from crawler.store.feeds import Editor
from crawler.subscriptions import audiences, private_feeds
from crawler.subscriptions import queries as subscription_queries


def follow_move(editor: Editor, feed: Feed, answer: Answer) -> Feed | None:
    """Act on where a successful check ended up. Returns the feed to merge into, once it is time."""
    if feed.merge.merge_ordered:
        return _ordered_target(editor, feed, answer)
    url, target = answer.moved_to, None
    if url is not None and url != feed.url:
        owner = feeds.ids_by_url(editor.tx, [url]).get(url, feed.id)
        if feed.private:
            # A page is read for its link only once, so the link has to be remembered.
            if answer.discovered or (owner == feed.id and _keeps_secret(feed, url)):
                _move_private_feed(editor, feed, url)
        elif owner == feed.id:
            _move_public_feed(editor, feed, url)
        else:
            target = next((other for other in editor.lock([owner]) if not other.private), None)
    agreed = agrees_to_merge(feed, target.id if target else None, editor.policy, editor.now)
    return target if agreed else None


def _ordered_target(editor: Editor, feed: Feed, answer: Answer) -> Feed | None:
    """The other feed that this one's URL names, unless things have changed since."""
    owner = feeds.ids_by_url(editor.tx, [feed.url]).get(feed.url, feed.id)
    other = editor.lock_named(owner)
    if other is feed:
        feeds.add_urls(editor.tx, {feed.url: feed.id})
    elif not feed.private and not other.private:
        if leads_to(other, feed.url, answer):
            return other
        # It was only a former URL of the other feed, and is live again.
        feeds.reassign_urls(editor.tx, [feed.url], feed.id)
    call_off_merge(feed, even_if_ordered=True)
    return None


def _move_public_feed(editor: Editor, feed: Feed, url: str) -> None:
    feeds.add_urls(editor.tx, {url: feed.id})
    if not feeds.taken_urls(editor.tx, {url: feed.id}):
        relocate(editor, feed, url)


def _move_private_feed(editor: Editor, feed: Feed, url: str) -> None:
    """Any part of the old URL may have been its secret, so knowing the new one admits nobody."""
    feeds.add_urls(editor.tx, {url: feed.id}, restricted=True)
    relocate(editor, feed, url)


def relocate(editor: Editor, feed: Feed, url: str) -> None:
    detail = {"old_url": urls.masked(feed.url), "new_url": urls.masked(url)}
    editor.tx.events.append(Event("feed.moved", feed.id, editor.now, detail=detail))
    old_url = feed.url
    editor.relocate(feed, url)
    if gains_secret(old_url, url):
        private_feeds.presume(editor, [feed])
    if feed.private and feed.posts.stored:
        remember_secret_address(feed, old_url)
    apply_choices(editor, [feed])


def _keeps_secret(feed: Feed, new: str) -> bool:
    """Does the secret seem to go along? If not, remembering the move would lose it for good."""
    old = feed.url
    if feed.headers and not urls.stays_in_origin(old, new):
        return False
    if urls.has_credentials(old):
        return urls.has_credentials(new)
    before, after = urlsplit(old), urlsplit(new)
    if before.query != after.query:
        return False
    return before.path == after.path or surely_has_secret(old)


def merge(editor: Editor, feed: Feed, target: Feed, reading: Reading | None) -> None:
    """Move a feed's readers to the target. `reading` is the whole document that the feed has just stored."""
    tx = editor.tx
    entry_map: dict[int, int] | None = {}
    if feed.posts.stored:
        entry_map = merge_entries(editor, feed, target, reading) if reading else None
    if entry_map is None:
        return  # The target has seen a newer document. The next check will catch up with it.
    with audiences.counting(tx, [target], None):
        subscription_queries.move_subscriptions(tx, feed.id, target.id)
    if target.health.failures or target.health.gone:
        request_check(target, CheckReason.RECOVERY, editor.now)
    editor.retire(feed, target.id)
    detail = {"merged_into": target.id, "entry_map": entry_map}
    tx.events.append(Event("feed.merged", feed.id, editor.now, detail=detail))
