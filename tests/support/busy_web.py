"""Many feeds on several hosts, for the tests of faults on real processes."""

import threading
import time
from collections import Counter

from crawler.model import Listed
from crawler.scheduling.refreshes import refresh_all
from crawler.store import progress
from crawler.subscriptions.subscribing import subscribe
from tests.support.crawler import wait_until
from tests.support.documents import rss

HOSTS, FEEDS_A_HOST = 6, 4
FEEDS = HOSTS * FEEDS_A_HOST


def is_slow(request):
    return int(request.path[-1]) >= FEEDS_A_HOST // 2


class Web:
    """Feeds that each gain a post in every round. Half of each host's can be made to wait."""

    def __init__(self, cluster, new_origin):
        self.crawler, self.posts, self.open = cluster.crawler, 0, threading.Event()
        self.origins = [new_origin() for _ in range(HOSTS)]
        for origin in self.origins:
            origin.route("/feed", self._answer)

    @property
    def requests(self):
        return [request for origin in self.origins for request in origin.requests]

    @property
    def stalled(self):
        return sum(map(is_slow, self.requests))

    def _answer(self, request):
        if is_slow(request):
            self.open.wait(120)
        return 200, {}, rss(*range(self.posts))

    def _count_due(self):
        with self.crawler.db.read() as tx:
            return progress.count_due(tx, time.time())

    def publish(self):
        self.posts += 1
        urls = [origin.url(f"/feed?{n}") for origin in self.origins for n in range(FEEDS_A_HOST)]
        subscribe(self.crawler.services, "local", list(map(Listed, urls)))
        if self.posts > 1:
            refresh_all(self.crawler.services.feeds)

    def stall_mid_batch(self):
        self.open.clear()
        before = self.stalled
        self.publish()
        wait_until(lambda: self.stalled >= before + FEEDS // 2)

    def settles(self):
        self.open.set()
        wait_until(lambda: not self._count_due())
        expected = Counter((feed, f"Post {n}") for feed in range(1, FEEDS + 1) for n in range(self.posts))
        assert Counter((entry["feed_id"], entry["title"]) for entry in self.crawler.entries()) == expected
        assert self.crawler.event_types() == ["entry.created"] * len(expected)
        assert {(feed["state"], feed["failures"]) for feed in self.crawler.feeds()} == {("active", 0)}
        return True
