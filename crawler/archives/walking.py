"""Starting walks, and giving each its turns when its host has nothing else to do."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from crawler.archives import queries
from crawler.archives.queries import Walk
from crawler.model import MINUTE, Feed, InvalidInput
from crawler.policy import urls
from crawler.policy.hosts import egress_for
from crawler.services import Services
from crawler.store import feeds, hosts, pauses
from crawler.store.database import Database
from crawler.store.dialects import Transaction
from crawler.store.feeds import FeedStore

# A turn is short, so that a walk soon goes on elsewhere if its process dies, and many walks share a worker.
TURN_SECONDS = 10.0
WALKS_AT_ONCE = 8
LOOK_EVERY = 0.1
# A host is left alone if one of its feeds is due before a page could be fetched.
SECONDS_A_PAGE = 2.0


def request_walk(store: FeedStore, name: int | str) -> int:
    """Returns the feed's id. Asking again while it is under way changes nothing."""
    with store.edit() as editor:
        feed = editor.lock_named(name)
        if feed.publisher.opted_out:
            raise InvalidInput(f"the publisher of feed {feed.id} has opted out")
        if queries.load(editor.tx, feed.id) is None:
            queries.save(editor.tx, Walk(feed.id, due_at=editor.now))
    return feed.id


def start_turns(services: Services) -> None:
    """A periodic job. Each turn is a job of its own, so that it runs on its host's egress."""
    until = time.time() + TURN_SECONDS
    for feed_id, url in _claim(services.db, until).items():
        services.jobs.submit("walk_archive", near=url, feed_id=feed_id, until=until)


def take_turn(services: Services, feed_id: int, until: float) -> int:
    """Go on with a walk until its claim ends. Returns how many requests that made."""
    from crawler.archives.pages import take_step

    steps = 0
    while (now := time.time()) < until:
        with services.db.read() as tx:
            walk = queries.load(tx, feed_id)
            feed = next(iter(feeds.load(tx, [feed_id])), None)
            if walk is None or walk.due_at > until:
                return steps
            may_fetch = feed is not None and _may_fetch(services, tx, feed, walk, now)
        if feed is None or (feed.health.succeeded_at is None and feed.schedule.state != "new"):
            with services.db.write() as tx:
                queries.end(
                    tx, walk, "failed", "the feed itself has not been read" if feed else "it was merged"
                )
            return steps
        if may_fetch:
            take_step(services, feed, walk)
            steps += 1
        else:
            time.sleep(LOOK_EVERY)
    return steps


def walk_in_background(services: Services, stop: threading.Event) -> Callable[[], bool]:
    """For `poll`, which has no beat. Returns a function that says whether any walk is still going on."""
    thread = threading.Thread(target=_walk_until_done, args=(services, stop), name="archives", daemon=True)
    if _is_any_due(services.db, time.time() + MINUTE):
        thread.start()
    return thread.is_alive


def _walk_until_done(services: Services, stop: threading.Event) -> None:
    # A process that was killed keeps its host for as long as its request might have taken.
    patience = services.settings.fetch_timeout + TURN_SECONDS
    stepped_at = time.monotonic()
    with ThreadPoolExecutor(WALKS_AT_ONCE) as threads:
        while _is_any_due(services.db, time.time() + MINUTE) and time.monotonic() < stepped_at + patience:
            until = time.time() + TURN_SECONDS
            turns = [threads.submit(take_turn, services, each, until) for each in _claim(services.db, until)]
            if sum(turn.result() for turn in turns):
                stepped_at = time.monotonic()
            if stop.wait(LOOK_EVERY):
                return


def _is_any_due(db: Database, by: float) -> bool:
    with db.read() as tx:
        due_at = queries.next_due_at(tx)
    return due_at is not None and due_at <= by


def _claim(db: Database, until: float) -> dict[int, str]:
    now = time.time()
    # Nearly always there is no walk, and finding that out should take no write lock.
    if not _is_any_due(db, now):
        return {}
    with db.write() as tx:
        return queries.claim(tx, now, until, WALKS_AT_ONCE)


def _may_fetch(services: Services, tx: Transaction, feed: Feed, walk: Walk, now: float) -> bool:
    """Checks go first: a page is fetched only if the host's budget is free again before the next one."""
    host = urls.budget_host_of(walk.next_url or feed.url)
    if feed.health.succeeded_at is None or (feed.health.not_before or 0) > now:
        return False
    if pauses.load(tx).stopping(egress=egress_for(host, services.egresses), host=host):
        return False
    spacing = hosts.current_spacing(tx, host, services.settings.host_rate)
    return queries.is_host_spare(tx, host, now, until=now + spacing + SECONDS_A_PAGE)
