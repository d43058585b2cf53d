"""Which feed a subscriber's URL names. One is made if there is none that they may join."""

from crawler.model import CheckReason, Feed, Listed, Raced
from crawler.policy import urls
from crawler.policy.check_requests import request_check
from crawler.policy.moves import order_merge
from crawler.politeness import optouts
from crawler.store import feeds, tables
from crawler.store.feeds import Editor
from crawler.subscriptions import headers, queries


def lock_feeds(editor: Editor, reader: str, wanted: list[tuple[Listed, list[str]]]) -> list[int]:
    """The id of a locked feed for each item, which comes with the spellings of its URL."""
    plain = _find_or_create(editor, reader, [spellings for item, spellings in wanted if not item.headers])
    with_headers = [(spellings[0], item.headers) for item, spellings in wanted if item.headers]
    others = headers.find_or_create(editor, with_headers) if with_headers else []
    plain_ids, other_ids = iter(plain), iter(others)
    return [next(other_ids if item.headers else plain_ids) for item, _ in wanted]


def _find_or_create(editor: Editor, reader: str, wanted: list[list[str]]) -> list[int]:
    """A locked feed for each list of spellings."""
    tx = editor.tx
    known = feeds.ids_by_url(tx, (url for spellings in wanted for url in spellings))
    # A private feed may have moved to a URL that names another feed. To its readers it still means theirs.
    own = queries.private_feeds_at(tx, reader, known)
    found = {*known.values(), *own.values()}
    if len(editor.lock(found)) < len(found):
        raise Raced
    # Whoever held a feed's lock before us may have released one of its URLs, or given it to another feed.
    if known and feeds.ids_by_url(tx, known) != known:
        raise Raced
    shared = {url: feed_id for url, feed_id in known.items() if url not in own}
    secret_urls = _withhold_private_feeds(editor, reader, shared)
    with_other_histories = _withhold_other_histories(editor, reader, shared)
    known = shared | own
    claimed, unknown = set(known), []
    for spellings in wanted:
        if claimed.isdisjoint(spellings):
            claimed.update(spellings)
            unknown.append(spellings)
    for spellings, feed in zip(unknown, create_feeds(editor, unknown), strict=True):
        feed.private = feed.private or not secret_urls.isdisjoint(spellings)
        known |= dict.fromkeys(spellings, feed.id)
    for feed in with_other_histories:
        if successor := known.get(feed.url):
            order_merge(feed, successor)
    ids = [next(known[url] for url in spellings if url in known) for spellings in wanted]
    for (url, *others), feed_id in zip(wanted, ids, strict=True):
        # `example.com/feed` was guessed to be https, and has not worked yet. This subscriber says http.
        feed = editor[feed_id]
        states_scheme = not others
        differs_in_scheme = url != feed.url and url in urls.with_either_scheme(feed.url)
        if states_scheme and differs_in_scheme and not feed.health.succeeded_at:
            editor.relocate(feed, url)
            request_check(feed, CheckReason.SUBSCRIPTION, editor.now)
    return ids


def create_feeds(editor: Editor, wanted: list[list[str]]) -> list[Feed]:
    """A new feed for each list of spellings, none of which names a feed yet."""
    tx = editor.tx
    created = []
    names: dict[str, int] = {}
    for spellings, feed_id in zip(wanted, tx.next_ids(tables.feeds, len(wanted)), strict=True):
        created.append(editor.create(feed_id, spellings[0]))
        names |= dict.fromkeys(spellings, feed_id)
    feeds.add_urls(tx, names)
    if names and feeds.taken_urls(tx, names):
        raise Raced
    optouts.apply(tx, created)
    return created


def _withhold_other_histories(editor: Editor, reader: str, known: dict[str, int]) -> list[Feed]:
    """Take out of `known` each URL whose public feed holds posts from elsewhere. Returns those feeds.

    A blog that redirects to a newspaper is one, and so is a members' feed that has given up its key. The
    reader gets a new feed. The old one merges into it, and so keeps its history for its own readers.
    """
    public = {url: editor[feed_id] for url, feed_id in known.items() if not editor[feed_id].private}
    if not public:
        return []
    subscribed = queries.feed_ids(editor.tx, [reader], among={feed.id for feed in public.values()})
    new_to_reader = [url for url, feed in public.items() if feed.id not in subscribed]
    released = feeds.release_restricted_urls(editor.tx, new_to_reader)
    for url in released:
        del known[url]
    return [public[url] for url in released if public[url].url == url]


def _withhold_private_feeds(editor: Editor, reader: str, known: dict[str, int]) -> set[str]:
    """Take out of `known` each URL that would admit the reader to a private feed without its secret.

    Returns those that the private feed has since left, since one of them may be the secret itself.
    """
    private = {url: feed_id for url, feed_id in known.items() if editor[feed_id].private}
    if not private:
        return set()
    subscribed = queries.feed_ids(editor.tx, [reader], among=set(private.values()))
    new_to_reader = [url for url, feed_id in private.items() if feed_id not in subscribed]
    released = feeds.release_restricted_urls(editor.tx, new_to_reader)
    with_headers = {url for url, feed_id in private.items() if editor[feed_id].headers}
    feeds.release_urls(editor.tx, with_headers)
    for url in released | with_headers:
        del known[url]
    return {url for url in released if url != editor[private[url]].url}
