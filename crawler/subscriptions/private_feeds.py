"""When a feed is private: while it has a password or headers, or while any subscription to it is.

A subscription is private if the app asks for that. If the feed's URL surely holds a secret, it is *presumed*
to be private until the app says `private: false` for it.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from crawler.model import Feed, InvalidInput
from crawler.policy import urls
from crawler.policy.moves import order_merge
from crawler.policy.push import ask_for_review
from crawler.policy.secrets import surely_has_secret
from crawler.store import feeds
from crawler.store.feeds import Editor
from crawler.subscriptions import queries


def has_credentials(feed: Feed) -> bool:
    return feed.headers is not None or urls.has_credentials(feed.url)


def private_unasked(editor: Editor, ids: Collection[int]) -> set[int]:
    """The feeds, of these locked ones, on which a new subscription is private whatever it asks for.

    Such a feed has credentials, or was made private by readers who have all left.
    """
    private = [editor[feed_id] for feed_id in ids if editor[feed_id].private]
    with_credentials = {feed.id for feed in private if has_credentials(feed)}
    # A secret that shows in the URL is the business of `presume`, which the app can overrule.
    asked_for = {feed.id for feed in private if not surely_has_secret(feed.url)}
    return with_credentials | (asked_for - queries.followed(editor.tx, asked_for) if asked_for else set())


def ask_for_privacy(editor: Editor, reader: str, ids: Collection[int]) -> None:
    """Make a reader's subscriptions to these locked feeds private, and so the feeds."""
    queries.change_subscriptions(editor.tx, reader, ids, {"private": True, "privacy_presumed": False})
    for feed_id in ids:
        _make_private(editor, editor[feed_id])


def presume(editor: Editor, locked: Sequence[Feed], reader: str | None = None) -> None:
    """Make private those of the feeds whose URLs surely hold a secret, for one reader or for all."""
    if secret := [feed for feed in locked if surely_has_secret(feed.url)]:
        queries.presume_private(editor.tx, [feed.id for feed in secret], reader)
    for feed in secret:
        _make_private(editor, feed)


def overrule_presumption(editor: Editor, reader: str, locked: Sequence[Feed]) -> None:
    """The app says that these URLs are no secrets. A subscription that it asked to be private stays so."""
    if private := [feed for feed in locked if feed.private and not has_credentials(feed)]:
        with leaving(editor, private, [reader]):
            queries.end_presumption(editor.tx, [feed.id for feed in private], reader)


def give_up_privacy(editor: Editor, reader: str, feed: Feed) -> None:
    if has_credentials(feed):
        raise InvalidInput(f"feed {feed.id} has credentials, so it stays private")
    with leaving(editor, [feed], [reader]):
        queries.change_subscriptions(
            editor.tx, reader, [feed.id], {"private": False, "privacy_presumed": False}
        )


def make_private_for_all(editor: Editor, feed: Feed) -> None:
    """For a feed that is given a secret. It then stays private, whoever leaves."""
    _make_private(editor, feed)
    queries.mark_all_private(editor.tx, feed.id)


def _make_private(editor: Editor, feed: Feed) -> None:
    if not feed.private:
        feed.private = True
        ask_for_review(feed.push, editor.now)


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
    """While it was private, a feed may have moved to a URL that names no feed, or another.

    Its history may be what a secret opened, so a URL that it has only now admits no new reader to it.
    """
    feeds.add_urls(editor.tx, {feed.url: feed.id for feed in locked}, restricted=True)
    owners = feeds.ids_by_url(editor.tx, [feed.url for feed in locked])
    for feed in locked:
        feed.private = False
        ask_for_review(feed.push, editor.now)
        if (owner := owners.get(feed.url, feed.id)) != feed.id:
            order_merge(feed, owner)
