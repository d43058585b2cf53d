"""A feed is private while any subscription asks for that, or while it has credentials."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from crawler.model import Feed
from crawler.policy import urls
from crawler.policy.moves import order_merge
from crawler.policy.push import ask_for_review
from crawler.store import feeds
from crawler.store.feeds import Editor
from crawler.subscriptions import queries


def make_private(editor: Editor, feed: Feed) -> None:
    if not feed.private:
        feed.private = True
        ask_for_review(feed.push, editor.now)


def make_private_for_all(editor: Editor, feed: Feed) -> None:
    """For a feed that is given a secret. It then stays private, whoever leaves."""
    make_private(editor, feed)
    queries.mark_all_private(editor.tx, feed.id)


def has_credentials(feed: Feed) -> bool:
    return feed.headers is not None or urls.has_credentials(feed.url)


@contextmanager
def leaving(editor: Editor, locked: Sequence[Feed], reader_ids: Collection[str]) -> Iterator[None]:
    """Make public again each feed whose last private subscription the block ends, if others follow it.

    One that nobody follows stays private, since its URL may be a secret.
    """
    tx = editor.tx
    could_be_public = [feed.id for feed in locked if feed.private and not has_credentials(feed)]
    if not could_be_public:
        yield
        return
    theirs = queries.feed_ids(tx, reader_ids, among=could_be_public, privately=True)
    yield
    no_longer_private = theirs - queries.followed(tx, theirs, privately=True)
    _make_public(editor, editor.lock(queries.followed(tx, no_longer_private)))


def _make_public(editor: Editor, locked: Sequence[Feed]) -> None:
    """While it was private, a feed may have moved to a URL that names no feed, or another."""
    feeds.add_urls(editor.tx, {feed.url: feed.id for feed in locked})
    owners = feeds.ids_by_url(editor.tx, [feed.url for feed in locked])
    for feed in locked:
        feed.private = False
        ask_for_review(feed.push, editor.now)
        if (owner := owners.get(feed.url, feed.id)) != feed.id:
            order_merge(feed, owner)
