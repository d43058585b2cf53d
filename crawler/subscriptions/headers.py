"""Feeds with headers of their own. The URL and the headers together name such a feed.

Its bare URL finds it too, as in `feedwright feed URL`, until another feed needs that URL. But subscribing to
the bare URL never gives this feed.
"""

from collections.abc import Sequence

from sqlalchemy import func, select

from crawler.model import CheckReason, Feed, InvalidInput, Raced
from crawler.policy import privacy
from crawler.policy.check_requests import request_check
from crawler.policy.headers import Headers, OriginHeaders, feed_name
from crawler.policy.moves import ask_otherwise
from crawler.policy.push import ask_for_review
from crawler.politeness import optouts
from crawler.store import feeds, tables
from crawler.store.dialects import Transaction
from crawler.store.feeds import Editor


def find_or_create(editor: Editor, wanted: Sequence[tuple[str, Headers]]) -> list[int]:
    """A locked feed for each URL with its headers. Raises `Raced` if another transaction got there first."""
    tx = editor.tx
    named = {feed_name(*each): each for each in wanted}
    known = feeds.ids_by_url(tx, named)
    editor.lock(set(known.values()))
    # Whoever held a feed's lock before us may have replaced its headers.
    if feeds.ids_by_url(tx, named) != known:
        raise Raced
    unknown = [name for name in named if name not in known]
    new = dict(zip(unknown, tx.next_ids(tables.feeds, len(unknown)), strict=True))
    for name, feed_id in new.items():
        url, headers = named[name]
        _give(editor.create(feed_id, url), headers)
    feeds.add_urls(tx, new)
    if feeds.taken_urls(tx, new):
        raise Raced
    feeds.add_urls(tx, {editor[feed_id].url: feed_id for feed_id in new.values()}, restricted=True)
    optouts.apply(tx, [editor[feed_id] for feed_id in new.values()])
    known |= new
    return [known[feed_name(*each)] for each in wanted]


def replace(editor: Editor, feed: Feed, headers: Headers, *, for_all_readers: bool) -> None:
    """Give a locked feed other headers, or none. It keeps its id and entries, and is fetched at once."""
    old = OriginHeaders.parse(feed.headers) if feed.headers else None
    if old == (OriginHeaders(privacy.origin_of(feed.url), headers) if headers else None):
        return
    if _count_readers(editor.tx, feed.id) > 1:
        if old is None:
            raise InvalidInput(
                f"others read feed {feed.id} without headers: subscribe with them, for a feed of your own"
            )
        if not for_all_readers:
            raise InvalidInput(
                f"others read feed {feed.id} with the same headers: "
                "change the feed to replace them for all, or subscribe with the new ones"
            )
    _give(feed, headers)
    # The old headers may have leaked, and must no longer admit anyone. Nor must a URL alone.
    feeds.forget_urls(editor.tx, feed.id)
    if headers:
        feeds.add_urls(editor.tx, {feed_name(feed.url, headers): feed.id})
    feeds.add_urls(editor.tx, {feed.url: feed.id}, restricted=True)
    ask_otherwise(feed)
    ask_for_review(feed.push, editor.now)
    request_check(feed, CheckReason.SUBSCRIPTION, editor.now)


def _give(feed: Feed, headers: Headers) -> None:
    feed.private = True
    feed.headers = OriginHeaders(privacy.origin_of(feed.url), headers).stored() if headers else None


def _count_readers(tx: Transaction, feed_id: int) -> int:
    return int(tx.execute(select(func.count()).where(tables.subscriptions.c.feed_id == feed_id)).scalar_one())
