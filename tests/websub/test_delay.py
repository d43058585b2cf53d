"""The histogram of delays tells a push from a poll."""

import time

from crawler.store.histograms import DELAYS
from tests.support.documents import item, rss


def test_a_pushed_post_counts_as_pushed(site):
    site.subscribe()
    site.hub.push(rss(item(2, date=time.time())))
    with site.crawler.db.read() as tx:
        assert {labels: series.counts[-1] for labels, series in DELAYS.read(tx).items()} == {("push",): 1}
