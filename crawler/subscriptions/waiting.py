"""For a subscriber who waits until the feed has been fetched."""

import time
from contextlib import suppress
from dataclasses import dataclass

from crawler.model import MINUTE, CheckReason, Feed, NotFound
from crawler.policy.check_requests import request_refresh
from crawler.store import events, feeds
from crawler.store.database import Database
from crawler.store.dialects import Transaction
from crawler.store.feeds import FeedStore
from crawler.subscriptions import probe_queries, queries

LOOK_EVERY = 0.2
# An app's refreshes of one feed become one fetch within this many seconds.
REFRESH_LIMIT = MINUTE


@dataclass(frozen=True, slots=True)
class Wait:
    """The reader asked for `url`, and was given the feed `feed_id`."""

    reader: str
    url: str
    feed_id: int

    def retry_if_failing(self, store: FeedStore) -> None:
        with store.edit() as editor:
            feed = editor.lock_named(self.feed_id)
            if feed.health.failures:
                request_refresh(feed, CheckReason.SUBSCRIPTION, editor.now, once_within=REFRESH_LIMIT)

    def is_over(self, db: Database) -> bool:
        with db.read() as tx:
            events.freeze(tx)  # Or a merge could come between finding and loading.
            probes = probe_queries.awaited_by(tx, self.reader, self.feed_id)
            return not any(map(_awaits_fetch, feeds.load(tx, [self.current_feed(tx), *probes])))

    def sleep_until_over(self, db: Database, give_up_at: float) -> None:
        """`give_up_at` is by the monotonic clock."""
        while not self.is_over(db) and time.monotonic() < give_up_at:
            time.sleep(LOOK_EVERY)

    def current_feed(self, tx: Transaction) -> int:
        """If the URL was a former one, it may have turned out to be a feed of its own."""
        live = feeds.find(tx, self.feed_id)
        [feed] = feeds.load(tx, [live])
        if feed.headers is None:  # Otherwise the URL alone may name another.
            with suppress(NotFound):
                named = feeds.find(tx, self.url)
                if queries.feed_ids(tx, [self.reader], among=[named]):
                    return named
        return live


def _awaits_fetch(feed: Feed) -> bool:
    """Is a first check, one that was asked for or the first after an idle spell, due or under way?"""
    if feed.schedule.state == "new":
        return True
    is_due = feed.schedule.next_check_at is not None and feed.schedule.next_check_at <= time.time()
    return is_due and (feed.posts.backfill or feed.request.requested_at is not None)
