"""Subscribing and unsubscribing, for the API and the command line."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from crawler.model import FEW, LOCAL_READER, MINUTE, WEEK, CheckReason, InvalidInput, Listed, NotFound
from crawler.policy import privacy, urls
from crawler.policy.check_requests import request_check
from crawler.policy.push import ask_for_review
from crawler.policy.schedule import NOBODY_WAITS
from crawler.politeness import optouts
from crawler.services import Services
from crawler.store import feeds, tables
from crawler.store.feeds import CHUNK, Editor, editing
from crawler.subscriptions import audiences, headers, queries
from crawler.subscriptions.readers import check_reader, require_reader

# In place of an interval: leave it to the policy again.
NO_INTERVAL = 0


@dataclass(slots=True)
class Subscribed:
    url: str
    result: Literal["added", "present", "skipped"]
    feed_id: int | None = None
    reason: str | None = None
    has_entries: bool = False


class _Raced(Exception):
    """Another transaction made or merged one of the feeds first."""


def subscribe(
    services: Services,
    reader: str,
    wanted: Sequence[Listed],
    *,
    boost: bool | None = None,
    full_text: bool | None = None,
    interval_seconds: int | None = None,
    private: bool = False,
    revive: bool = False,
    progress: Callable[[int], None] | None = None,
) -> list[Subscribed]:
    """Subscribe a reader to each feed, without touching the network. Bad URLs are skipped, with the reason.

    A new subscription revives a gone feed; with `revive`, so does asking again for an old one.
    """
    check_reader(reader)
    flags: dict[str, int | None] = {
        name: value for name, value in (("boost", boost), ("full_text", full_text)) if value is not None
    }
    if interval_seconds is not None:
        flags["interval_seconds"] = asked_interval(interval_seconds)
    results: list[Subscribed] = []
    while len(results) < len(wanted):
        chunk = wanted[len(results) : len(results) + CHUNK]
        try:
            with services.db.write() as tx, editing(tx, services.policy, time.time()) as editor:
                done = _subscribe(services, editor, reader, chunk, flags, private=private, revive=revive)
                if len(wanted) <= FEW:
                    _put_first(editor, done)
        except _Raced:
            continue
        results += done
        if progress:
            progress(len(results))
    return results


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
    private: bool,
    revive: bool,
) -> list[Subscribed]:
    tx, results = editor.tx, [Subscribed(item.url, "skipped") for item in chunk]
    usable = []
    for item, result in zip(chunk, results, strict=True):
        try:
            usable.append((item, result, urls.spellings(item.url, services.settings.max_url_bytes)))
        except InvalidInput as error:
            result.reason = privacy.conceal(str(error), item.url) if private or item.private else str(error)
    if not usable:
        return results
    if queries.lock(tx, reader).plan == "free" and flags.get("boost") and reader != LOCAL_READER:
        raise InvalidInput(f"a boost needs a paid plan: give reader {reader} the plan pro or team")
    ids = _feed_ids(editor, reader, [(item, spellings) for item, _, spellings in usable])
    present = queries.feed_ids(tx, [reader], among=set(ids))
    with_entries = queries.feeds_with_entries(tx, set(ids))
    added: dict[int, Listed] = {}
    for (item, result, _), feed_id in zip(usable, ids, strict=True):
        result.feed_id, result.result = (
            feed_id,
            "present" if feed_id in present or feed_id in added else "added",
        )
        result.has_entries = feed_id in with_entries
        if result.result == "added":
            added[feed_id] = item
        feed = editor[feed_id]
        if feed.health.gone and (revive or feed_id in added):
            request_check(feed, CheckReason.SUBSCRIPTION, editor.now)
        if (private or item.private) and not feed.private:
            feed.private = True
            ask_for_review(feed.push, editor.now)
    with audiences.counting(tx, editor.lock(set(ids)), [reader]):
        queries.add_subscriptions(tx, reader, added, editor.now, **flags)
        queries.set_flags(tx, reader, present, **flags)
    return results


def _feed_ids(editor: Editor, reader: str, wanted: list[tuple[Listed, list[str]]]) -> list[int]:
    plain = _find_or_create(editor, reader, [spellings for item, spellings in wanted if not item.headers])
    with_headers = [(spellings[0], item.headers) for item, spellings in wanted if item.headers]
    others = headers.find_or_create(editor, with_headers) if with_headers else []
    if others is None:
        raise _Raced
    plain_ids, other_ids = iter(plain), iter(others)
    return [next(other_ids if item.headers else plain_ids) for item, _ in wanted]


def _find_or_create(editor: Editor, reader: str, wanted: list[list[str]]) -> list[int]:
    """A locked feed for each list of spellings."""
    tx = editor.tx
    known = feeds.ids_by_url(tx, (url for spellings in wanted for url in spellings))
    if len(editor.lock(set(known.values()))) < len(set(known.values())):
        raise _Raced
    secret_urls = _withhold_private_feeds(editor, reader, known)
    claimed, unknown = set(known), []
    for spellings in wanted:
        if claimed.isdisjoint(spellings):
            claimed.update(spellings)
            unknown.append(spellings)
    created = []
    names: dict[str, int] = {}
    for spellings, feed_id in zip(unknown, tx.next_ids(tables.feeds, len(unknown)), strict=True):
        feed = editor.create(feed_id, spellings[0])
        feed.private = feed.private or not secret_urls.isdisjoint(spellings)
        created.append(feed)
        names |= dict.fromkeys(spellings, feed_id)
    feeds.add_urls(tx, names)
    if names and feeds.taken_urls(tx, names):
        raise _Raced
    optouts.apply(tx, created)

    known |= names
    ids = [next(known[url] for url in spellings if url in known) for spellings in wanted]
    for (url, *others), feed_id in zip(wanted, ids, strict=True):
        # The feed's scheme was a guess that has not worked yet, and this subscriber states it.
        feed = editor[feed_id]
        if (
            not others
            and not feed.health.succeeded_at
            and url != feed.url
            and url.partition(":")[2] == feed.url.partition(":")[2]
        ):
            editor.relocate(feed, url)
            request_check(feed, CheckReason.SUBSCRIPTION, editor.now)
    return ids


def _withhold_private_feeds(editor: Editor, reader: str, known: dict[str, int]) -> set[str]:
    """Take out of `known` each URL that would admit the reader to a private feed without its secret.

    Returns those that the private feed has since left, since one of them may be the secret itself.
    """
    private = {url: feed_id for url, feed_id in known.items() if editor[feed_id].private}
    if not private:
        return set()
    subscribed = queries.feed_ids(editor.tx, [reader], among=set(private.values()))
    new_to_reader = [url for url, feed_id in private.items() if feed_id not in subscribed]
    # Whoever held the feed's lock before us may have released one of these URLs.
    if feeds.ids_by_url(editor.tx, private) != private:
        raise _Raced
    released = feeds.release_restricted_urls(editor.tx, new_to_reader)
    with_headers = {url for url, feed_id in private.items() if editor[feed_id].headers}
    feeds.release_urls(editor.tx, with_headers)
    for url in released | with_headers:
        del known[url]
    return {url for url in released if url != editor[private[url]].url}


def unsubscribe(services: Services, reader: str, feed: int | str) -> int:
    check_reader(reader)
    with services.db.write() as tx, editing(tx, services.policy, time.time()) as editor:
        queries.lock(tx, reader, create=False)
        while not (locked := editor.lock([feed_id := feeds.find(tx, feed)])):
            pass  # It was merged just now, and its name leads elsewhere.
        with audiences.counting(tx, locked, [reader]):
            if not queries.remove_subscription(tx, reader, feed_id):
                raise NotFound(f"reader {reader} is not subscribed to feed {feed_id}: name its reader")
    return feed_id


def relabel(services: Services, reader: str, feed_id: int, item: Listed, names: Collection[str]) -> None:
    """Replace a subscription's title or folder: those that are among `names`."""
    with services.db.write() as tx:
        queries.relabel(tx, reader, feeds.find(tx, feed_id), item, names)


def subscription_list(services: Services, reader: str | None) -> list[Listed]:
    """A reader's feeds, or everyone's."""
    with services.db.read() as tx:
        if reader is not None:
            require_reader(tx, reader)
        return list(queries.listed(tx, reader))
