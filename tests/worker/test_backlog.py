from crawler.worker import backlog
from crawler.worker.backlog import Backlog


def check(feeds, count):
    feeds.add(count)
    feeds.mark_started(count)
    for _ in range(count):
        feeds.mark_checked()


def test_a_worker_with_few_fetches_asks_for_few_feeds_in_small_batches():
    feeds = Backlog(most_fetches=4)
    assert (feeds.capacity, feeds.hosts_a_batch) == (12, 4)
    with feeds.expecting(5):
        assert feeds.capacity == 7
    feeds.add(25)
    assert (feeds.capacity, feeds.overloaded) == (0, True)


def test_the_queue_follows_the_pace_up_and_down_again(monkeypatch):
    monkeypatch.setattr(backlog, "PACE_SECONDS", 3600)
    feeds = Backlog(most_fetches=1000)
    assert (feeds.capacity, feeds.hosts_a_batch) == (800, 100)
    check(feeds, 2400)
    assert (feeds.capacity, feeds.hosts_a_batch) == (2400, 300)
    monkeypatch.setattr(backlog, "PACE_SECONDS", 0)
    assert feeds.capacity == 800
