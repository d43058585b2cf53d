"""Giving a feed another URL or other headers at the app's word, with no redirect."""

from crawler.checking.moves import relocate
from crawler.model import CheckReason, Feed
from crawler.policy import moves, redirects, urls
from crawler.policy.check_requests import request_check, set_second_try
from crawler.policy.headers import Headers, OriginHeaders, feed_name
from crawler.policy.health import forget_retry_after
from crawler.policy.secrets import gains_secret, surely_has_secret
from crawler.services import Services
from crawler.store import feeds, shapes, views
from crawler.store.feeds import Editor
from crawler.subscriptions import headers, private_feeds


def change_feed(
    services: Services, name: int | str, *, url: str | None, new_headers: Headers | None
) -> shapes.Feed:
    """Change what is given, for all its readers. It keeps its id and entries, and is fetched at once."""
    spellings = None if url is None else urls.spellings(url, services.settings.max_url_bytes)

    def change(editor: Editor) -> shapes.Feed:
        feed = editor.lock_named(name)
        if new_headers:  # First, because a private feed is not merged with the one at its new URL.
            private_feeds.make_private_for_all(editor, feed)
        if spellings:
            _repoint(editor, feed, spellings)
        if new_headers is not None:
            headers.replace(editor, feed, new_headers, for_all_readers=True)
        editor.save()
        return views.feed(editor.tx, feed.id)

    return services.feeds.change(change)


def _repoint(editor: Editor, feed: Feed, spellings: list[str]) -> None:
    owners = feeds.ids_by_url(editor.tx, spellings)
    url = next((url for url in spellings if url in owners), spellings[0])
    if url != feed.url:
        other = editor.lock_named(owners[url]) if owners.get(url, feed.id) != feed.id else None
        if other and not feed.private and _gives_up(editor, other, url):
            other = None
        old_host = urls.budget_host_of(feed.url)
        moves.forget_moves(feed)
        moves.ask_otherwise(feed)
        redirects.forget(feed)
        has_new_secret = urls.has_credentials(url) or gains_secret(feed.url, url)
        if feed.private or has_new_secret or (other and other.private):
            _rename_private_feed(editor, feed, url)
        elif other:
            # Merging needs the document, so that the feed's readers miss no post and get none twice.
            moves.order_merge(feed, other.id)
        else:
            _rename_public_feed(editor, feed, url)
        relocate(editor, feed, url)
        set_second_try(feed, None)
        if feed.host != old_host:
            forget_retry_after(feed.health)
    request_check(feed, CheckReason.REFRESH, editor.now)


def _gives_up(editor: Editor, owner: Feed, url: str) -> bool:
    """A private feed yields its current URL if that admits nobody to it, as it would to a subscriber."""
    return owner.private and owner.url == url and bool(feeds.release_restricted_urls(editor.tx, [url]))


def _rename_public_feed(editor: Editor, feed: Feed, url: str) -> None:
    """Posts that came from another site, or that a secret opened, are kept from newcomers here too."""
    loses_secret = surely_has_secret(feed.url) and not surely_has_secret(url)
    restricted = loses_secret or not feeds.admits_newcomers(editor.tx, feed)
    feeds.add_urls(editor.tx, {url: feed.id}, restricted=restricted)


def _rename_private_feed(editor: Editor, feed: Feed, url: str) -> None:
    """A private feed is never merged: if the URL names another feed, it goes on doing so."""
    tx = editor.tx
    private_feeds.make_private_for_all(editor, feed)
    # The old URL's secret may have leaked. The new one admits readers only if it holds a secret itself.
    if feed.headers is None:
        feeds.restrict_urls(tx, feed.id)
        if feeds.ids_by_url(tx, [url]).get(url) == feed.id:
            feeds.release_urls(tx, [url])
        feeds.add_urls(tx, {url: feed.id}, restricted=not surely_has_secret(url))
        return
    feeds.forget_urls(tx, feed.id)
    feeds.add_urls(tx, {url: feed.id}, restricted=True)
    given = OriginHeaders.parse(feed.headers)
    if given.go_to(url):
        feeds.add_urls(tx, {feed_name(url, given.headers): feed.id})
