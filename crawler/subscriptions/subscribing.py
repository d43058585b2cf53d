"""Subscribing and unsubscribing, for the API and the command line."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from crawler.model import FEW, MINUTE, WEEK, CheckReason, Feed, InvalidInput, Listed, NotFound
from crawler.policy import posts, privacy, urls
from crawler.policy.check_requests import request_check
from crawler.policy.schedule import NOBODY_WAITS
from crawler.services import Services
from crawler.store.feeds import CHUNK, Editor
from crawler.subscriptions import audiences, finding, private_feeds, probes, queries
from crawler.subscriptions.readers import check_may_boost, check_reader, require_reader

# In place of an interval: leave it to the policy again.
NO_INTERVAL = 0
MOST_IGNORED = 100


@dataclass(slots=True)
class Subscribed:
    url: str
    result: Literal["added", "present", "skipped"]
    feed_id: int | None = None
    reason: str | None = None
    has_entries: bool = False
    news_since_too_late: bool = False


def subscribe(
    services: Services,
    reader: str,
    wanted: Sequence[Listed],
    *,
    boost: bool | None = None,
    full_text: bool | None = None,
    interval_seconds: int | None = None,
    private: bool | None = None,
    revive: bool = False,
    news_since: float | None = None,
    progress: Callable[[int], None] | None = None,
) -> list[Subscribed]:
    """Subscribe a reader to each feed, without touching the network. Bad URLs are skipped, with the reason.

    A new subscription revives a gone feed and probes a former URL.
    With `revive`, so does asking again for an old one.
    `private=False` says that a URL such as `?token=…` is no secret. Without a word, it is taken for one.
    """
    check_reader(reader)
    flags: dict[str, int | None] = {
        name: value for name, value in (("boost", boost), ("full_text", full_text)) if value is not None
    }
    if interval_seconds is not None:
        flags["interval_seconds"] = asked_interval(interval_seconds)

    def subscribe_to(chunk: Sequence[Listed], editor: Editor) -> list[Subscribed]:
        done = _subscribe(services, editor, reader, chunk, flags, private=private, revive=revive)
        if news_since is not None:
            _hand_over(editor, done, news_since)
        if len(wanted) <= FEW:
            _put_first(editor, done)
        return done

    results: list[Subscribed] = []
    for start in range(0, len(wanted), CHUNK):
        results += services.feeds.change(partial(subscribe_to, wanted[start : start + CHUNK]))
        if progress:
            progress(len(results))
    return results


def _hand_over(editor: Editor, results: list[Subscribed], news_since: float) -> None:
    """The subscriber's old fetcher stopped at `news_since`, so later posts in a first fetch are news."""
    for result in results:
        if result.feed_id is not None:
            feed = editor[result.feed_id]
            posts.ask_for_news_since(feed.posts, news_since)
            result.news_since_too_late = feed.health.succeeded_at is not None


def ignored_attributes(listed: Iterable[Listed]) -> dict[str, int]:
    """How many of a list's feeds have each attribute that an import ignores, the commonest first."""
    return dict(Counter(name for item in listed for name in item.ignored).most_common(MOST_IGNORED))


def _put_first(editor: Editor, results: list[Subscribed]) -> None:
    """Someone is waiting for these feeds, so their checks must not queue behind bulk work."""
    for feed_id in {result.feed_id for result in results if result.feed_id}:
        feed = editor[feed_id]
        unchecked = feed.health.checked_at is None and feed.request.requested_at is None
        if unchecked or feed.request.requested_by in NOBODY_WAITS:
            request_check(feed, CheckReason.SUBSCRIPTION, editor.now)


def asked_interval(seconds: int) -> int | None:
    """What to store for an interval that a subscription asks for."""
    if seconds == NO_INTERVAL:
        return None
    if not MINUTE <= seconds <= WEEK:
        raise InvalidInput(f"an interval must be from {MINUTE} to {WEEK} seconds: a minute to a week")
    return seconds


def _subscribe(
    services: Services,
    editor: Editor,
    reader: str,
    chunk: Sequence[Listed],
    flags: dict[str, int | None],
    *,
    private: bool | None,
    revive: bool,
) -> list[Subscribed]:
    tx = editor.tx
    results = [Subscribed(item.url, "skipped") for item in chunk]
    usable = []
    for item, result in zip(chunk, results, strict=True):
        try:
            usable.append((item, result, urls.spellings(item.url, services.settings.max_url_bytes)))
        except InvalidInput as error:
            result.reason = privacy.conceal(str(error), item.url) if private or item.private else str(error)
    if not usable:
        return results
    plan = queries.lock(tx, reader).plan
    if flags.get("boost"):
        check_may_boost(reader, plan)
    ids = finding.lock_feeds(editor, reader, [(item, spellings) for item, _, spellings in usable])
    present = queries.feed_ids(tx, [reader], among=set(ids))
    with_entries = queries.feeds_with_entries(tx, set(ids))
    secret = private_feeds.private_unasked(editor, set(ids))
    secret |= {feed_id for (item, _, _), feed_id in zip(usable, ids, strict=True) if private or item.private}

    added: dict[int, Listed] = {}
    asked_by_url = []
    for (item, result, spellings), feed_id in zip(usable, ids, strict=True):
        is_new = feed_id not in present and feed_id not in added
        result.feed_id = feed_id
        result.result = "added" if is_new else "present"
        result.has_entries = feed_id in with_entries
        if is_new:
            added[feed_id] = item
        feed = editor[feed_id]
        asks_afresh = revive or feed_id in added
        if asks_afresh and feed.health.gone:
            request_check(feed, CheckReason.SUBSCRIPTION, editor.now)
        if not item.headers and (asks_afresh or spellings[0] == feed.url):
            asked_by_url.append((spellings[0], feed))

    with audiences.counting(tx, editor.lock(set(ids)), [reader]):
        queries.add_subscriptions(tx, reader, added, editor.now, **flags)
        queries.change_subscriptions(tx, reader, present, flags)
    private_feeds.ask_for_privacy(editor, reader, secret)
    # With `private=False`, a feed that is private already is still presumed here, and overruled below. Only
    # the end of a private subscription can make a feed public again.
    unasked = [feed for feed in editor.lock(added.keys() - secret) if private is None or feed.private]
    private_feeds.presume(editor, unasked, reader)
    if private is False:
        private_feeds.overrule_presumption(editor, reader, editor.lock(set(ids)))
    probes.start(editor, reader, asked_by_url, held=present)
    return results


def lock_subscribed_feed(editor: Editor, reader: str, name: int | str) -> Feed:
    """The reader's feed with that id or URL."""
    tx = editor.tx
    try:
        feed = editor.lock_named(name)
        if queries.feed_ids(tx, [reader], among=[feed.id]):
            return feed
        raise NotFound(f"reader {reader} is not subscribed to feed {feed.id}: name its reader")
    except NotFound:
        if str(name).isdigit():
            raise
        # The URL names one feed at most, but the reader may have another there, with headers.
        own = queries.own_feed_at(tx, reader, urls.spellings(str(name), urls.ANY_LENGTH))
        if own is None:
            raise
        return editor.lock_named(own)


def unsubscribe(services: Services, reader: str, name: int | str) -> int:
    check_reader(reader)

    def leave(editor: Editor) -> int:
        tx = editor.tx
        queries.lock(tx, reader, create=False)
        feed = lock_subscribed_feed(editor, reader, name)
        with audiences.counting(tx, [feed], [reader]), private_feeds.leaving(editor, [feed], [reader]):
            queries.remove_subscription(tx, reader, feed.id)
        if feed.private:
            queries.remember_private_feed(tx, reader, feed.id)
        return feed.id

    return services.feeds.change(leave)


def subscription_list(services: Services, reader: str | None) -> list[Listed]:
    """A reader's feeds, or everyone's."""
    with services.db.read() as tx:
        if reader is not None:
            require_reader(tx, reader)
        return list(queries.listed(tx, reader))
