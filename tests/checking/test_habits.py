"""A habit, from a feed's entries to its schedule and its pages."""

import time

from alembic import command
from sqlalchemy import text

from crawler.model import DAY, HOUR, PostHistory
from crawler.policy.posts import REMEMBERED_POSTS, post_times
from crawler.store.database import Database
from crawler.store.migrations import configure
from tests.support.documents import item, rss
from tests.support.web import serving


def test_a_habit_is_learnt_at_the_first_fetch_and_drawn(new_crawler, database_url, origin):
    networks = "127.0.0.0/8"
    crawler = new_crawler(database_url=database_url, policy="adaptive", public_form_networks=networks)
    yesterday = time.time() // DAY * DAY - DAY
    origin.serve("/feed", rss(*(item(day, date=yesterday - day * DAY + 14 * HOUR) for day in range(20))))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    crawler.check()
    assert crawler.feed()["reason"] == "every 4 hours on average: usually posts at about 14:00 UTC"
    with serving(crawler) as client:
        for page in (
            client.get("/operator/feeds/1"),
            client.get("/publishers/validator", params={"url": origin.url("/feed")}),
        ):
            assert "usually posts at about 14:00 UTC" in page.text
            assert "Its last 20 posts" in page.text
            assert page.text.count("<circle") >= 40


def test_a_new_post_is_remembered_at_its_own_time(crawler, origin, clock):
    origin.serve("/feed", rss())
    crawler.add(origin.url("/feed"))
    crawler.poll()
    posted_at = int(time.time()) + HOUR
    origin.serve("/feed", rss(item(1, date=posted_at)))
    clock(3 * HOUR)
    crawler.check()
    assert post_times(crawler.record().posts) == (posted_at,)


def test_an_upgrade_fills_the_history_from_stored_entries(database_url, stack):
    db = Database(database_url)
    stack.callback(db.close)
    daily = [day * DAY + 14 * HOUR for day in range(19_000, 19_200)]
    unknown, midnight, same_moment = 0, 19_200 * DAY, daily[-1] + 60
    new_feed = text(
        "INSERT INTO feeds (id, url, private, recent_posts, stored, listed)"
        " VALUES (:id, 'https://site.example/', false, '', 1, 1)"
    )
    new_entry = text(
        "INSERT INTO entries (id, feed_id, first_seen_at, posted_at, fingerprint, details)"
        " VALUES (:at + 1, 1, 0, :at, 0, '{}')"
    )
    with db.write() as tx:
        command.upgrade(configure(tx.connection), "0001")
        tx.connection.execute(new_feed, [{"id": 1}, {"id": 2}])
        tx.connection.execute(new_entry, [{"at": at} for at in (unknown, midnight, same_moment, *daily)])
    db.migrate()
    with db.read() as tx:
        packed = tx.execute(text("SELECT post_times FROM feeds ORDER BY id")).scalars()
        histories = [list(post_times(PostHistory(post_times=each))) for each in packed]
    assert histories == [daily[-REMEMBERED_POSTS:], []]
