import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import text

from crawler.checking.merges import merge
from crawler.maintenance.erasing import forget_reader
from crawler.maintenance.housekeeping import keep_house
from crawler.model import DAY, HOUR, MINUTE, PLANS, InvalidInput, Listed, NotFound, Unavailable
from crawler.scheduling.refreshes import refresh
from crawler.store import events
from crawler.store.feeds import editing
from crawler.subscriptions.readers import update_reader
from crawler.subscriptions.subscribing import subscribe, unsubscribe
from tests.support.documents import rss


@pytest.fixture
def url(origin):
    origin.serve("/feed", rss(1))
    return origin.url("/feed")


def test_any_change_of_readers_reschedules_at_once(each_crawler, url):
    crawler, services = each_crawler, each_crawler.services
    crawler.add(url, "a")
    crawler.poll()
    for change, interval in [
        (lambda: crawler.add(url, "b"), 8 * HOUR),
        (lambda: crawler.add(url, "c"), 4 * HOUR),
        (lambda: update_reader(services.feeds, "c", plan="team"), HOUR),
        (lambda: crawler.add(url, "c", boost=True), 10 * MINUTE),
        (lambda: update_reader(services.feeds, "c", plan="free"), 4 * HOUR),
        (lambda: unsubscribe(services, "a", url), 8 * HOUR),
        (lambda: forget_reader(services, "c"), 8 * HOUR),
        (lambda: unsubscribe(services, "b", 1), None),
    ]:
        change()
        assert crawler.feed()["interval_seconds"] == interval
    assert (crawler.feed()["state"], crawler.titles(), crawler.status()["demand_per_second"]) == (
        "idle",
        ["Post 1"],
        0,
    )
    with pytest.raises(NotFound):
        unsubscribe(services, "b", 1)


def test_counts_of_readers_stay_true_through_concurrent_changes_and_merges(new_crawler, postgres_url):
    crawler = new_crawler(database_url=postgres_url)
    services, urls = crawler.services, [f"https://example.com/{n}" for n in range(8)]
    for url in urls:
        crawler.add(url)

    def change(seed):
        luck = random.Random(seed)
        reader, url = f"r{luck.randrange(5)}", luck.choice(urls)
        with suppress(NotFound, InvalidInput, Unavailable):
            if seed % 100 == 50:
                with services.db.write() as tx, editing(tx, services.policy, time.time()) as editor:
                    merge(editor, *editor.lock([seed // 100 + 2, 1]), None)
            luck.choice(
                [
                    lambda: crawler.add(url, reader),
                    lambda: crawler.add(url, reader, boost=luck.random() < 0.7),
                    lambda: unsubscribe(services, reader, url),
                    lambda: update_reader(services.feeds, reader, plan=luck.choice(PLANS)),
                    lambda: update_reader(services.feeds, reader, active_at=luck.choice([1, time.time()])),
                    lambda: seed % 5 or forget_reader(services, reader),
                ]
            )()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(change, range(500)))
    recount = """SELECT feed_id, count(*), sum((plan <> 'free')::int), sum((boost AND plan <> 'free')::int)
        FROM subscriptions JOIN readers ON id = reader_id WHERE active GROUP BY 1 ORDER BY 1"""
    with crawler.db.read() as tx:
        counts = "SELECT id, subscribers, paid, boosted FROM schedules JOIN feeds USING (id)"
        kept = tx.execute(text(f"{counts} WHERE probe_for IS NULL ORDER BY 1")).all()
        assert kept == tx.execute(text(recount)).all()
    assert len(kept) < len(urls)


def test_a_free_reader_cannot_boost(crawler, url):
    with pytest.raises(InvalidInput, match="paid plan"):
        crawler.add(url, "ann", boost=True)
    assert crawler.feeds() == []


def test_a_reader_lapses_only_after_reported_activity_and_returns_to_a_backfill(
    each_crawler, origin, url, clock
):
    crawler = each_crawler
    crawler.add(url, "app")
    crawler.add(origin.url("/other"))
    update_reader(crawler.services.feeds, "app", active_at=time.time())
    crawler.poll()
    clock(31 * DAY)
    keep_house(crawler.services)
    assert [feed["subscribers"] for feed in crawler.feeds()] == [0, 1]
    crawler.check()
    assert len(origin.hits("/feed")) == 1

    clock(DAY)
    update_reader(crawler.services.feeds, "app", active_at=time.time())
    for posts in ([2], [3]):
        origin.serve("/feed", rss(*posts))
        crawler.check(1)
    assert [event["backfill"] for event in crawler.events("entry.created")] == [True, False]


def test_every_spelling_of_a_url_is_one_feed(each_crawler):
    typed = ["bücher.example/rss", " https://XN--BCHER-KVA.example/rss ", "feed://bücher.example/rss"]
    assert {each_crawler.add(url) for url in typed} == {1}
    assert each_crawler.feed()["url"] == "https://xn--bcher-kva.example/rss"


def test_a_guessed_scheme_gives_way_to_a_stated_one(crawler):
    assert crawler.add("example.com/rss") == crawler.add("http://example.com/rss")
    assert crawler.feed()["url"] == "http://example.com/rss"


def test_a_url_with_a_password_is_a_private_feed_of_its_own(crawler):
    ids = [crawler.add(f"https://{user}example.com/rss") for user in ("", "a:secret@", "b:secret@")]
    assert (ids, crawler.feed(2)["private"], crawler.feed(2)["url"]) == (
        [1, 2, 3],
        True,
        "https://***@example.com/rss",
    )


def test_readers_who_subscribe_at_once_share_their_feeds(each_crawler):
    wanted = [Listed(f"https://example{n}.com/") for n in range(50)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: subscribe(each_crawler.services, f"r{n}", wanted[:: (-1) ** n]), range(6)))
    assert [feed["subscribers"] for feed in each_crawler.feeds()] == [6] * 50
    assert each_crawler.status()["due"] == 50


def test_refreshes_within_a_minute_are_one_fetch(crawler, origin, url, clock):
    crawler.add(url)
    crawler.poll()
    for _ in range(3):
        refresh(crawler.services.feeds, [1], once_within=60)
        crawler.poll()
        clock(35)
    assert len(origin.requests) == 3


def test_retention_removes_old_rows_and_nothing_returns_as_new(new_crawler, database_url, origin, url, clock):
    crawler = new_crawler(database_url=database_url, entry_retention_days=40)
    crawler.add(url)
    crawler.poll()  # Before any partition exists.
    clock(DAY)
    keep_house(crawler.services)
    origin.serve("/feed", rss(2, 1))
    crawler.check()
    first, second = (event["cursor"] for event in crawler.events())

    clock(5 * DAY)
    keep_house(crawler.services)
    assert (crawler.checks(), len(crawler.events())) == ([], 2)
    clock(26 * DAY)
    keep_house(crawler.services)
    assert (crawler.events(), len(crawler.entries())) == ([], 2)
    with crawler.db.read() as tx:
        assert events.read(tx, second, 10) == ([], second)
        with pytest.raises(events.CursorExpired):
            events.read(tx, first, 10)

    clock(10 * DAY)
    keep_house(crawler.services)
    origin.serve("/feed", rss(3, 2, 1).replace("</item>", " </item>"))
    crawler.check()
    assert (crawler.titles(), crawler.status()["entries"]) == (["Post 3"], 1)


def test_entries_are_kept_by_default(crawler, url, clock):
    crawler.add(url)
    crawler.poll()
    clock(5000 * DAY)
    keep_house(crawler.services)
    assert crawler.titles() == ["Post 1"]
