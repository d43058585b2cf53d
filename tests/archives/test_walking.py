import json
import time
from itertools import pairwise

import pytest
from alembic import command
from sqlalchemy import MetaData, insert

from crawler.archives import walking
from crawler.model import DAY, HOUR
from crawler.store.database import Database
from crawler.store.migrations import configure
from tests.support.crawler import wait_until
from tests.support.documents import item, rss
from tests.support.web import serving
from tests.websub.test_migration import blank_row


def page(*numbers, older=None, rel="next"):
    link = f'<link xmlns="http://www.w3.org/2005/Atom" rel="{rel}" href="{older}"/>' if older else ""
    return rss(*(item(n, date=time.time() // DAY * DAY - (100 - n) * DAY) for n in numbers), head=link)


def walk(crawler, feed_id=1, *, ask=True):
    if ask:
        walking.request_walk(crawler.services.feeds, feed_id)
    crawler.run_jobs()
    return crawler.feed(feed_id)["backfill"]


@pytest.fixture
def blog(origin):
    origin.serve("/feed", page(6, 5, older="/two"))
    origin.serve("/two", page(5, 4, 3, older="three", rel="prev-archive"))
    origin.serve("/three", page(2, 1))
    return origin


def test_an_archive_is_walked_only_when_asked_and_its_entries_are_backfill(each_crawler, blog):
    crawler = each_crawler
    crawler.add(blog.url("/feed"))
    crawler.poll()
    assert (crawler.feed()["backfill"], blog.hits("/two")) == (None, [])

    assert walk(crawler) == {
        "state": "done",
        "pages": 3,
        "entries": 4,
        "reason": "it has reached the oldest page",
    }
    assert crawler.titles() == [f"Post {n}" for n in range(1, 7)]
    assert [(event["type"], event["backfill"]) for event in crawler.events()] == [("entry.created", True)] * 6
    assert walk(crawler)["entries"] == 0


def test_a_post_that_appears_during_a_walk_is_still_news(crawler, blog, clock):
    crawler.add(blog.url("/feed"))
    crawler.poll()
    clock(60)
    new = item(7, date=time.time())
    for path, older in (("/feed", "/two"), ("/two", None)):
        blog.serve(path, page(6, 5 if older else 4, older=older).replace("<item>", new + "<item>", 1))
    assert walk(crawler)["entries"] == 1
    crawler.check()
    assert [event["entry"]["title"] for event in crawler.events() if not event["backfill"]] == ["Post 7"]


def test_json_feeds_pages(crawler, origin):
    for n in (1, 2):
        document = {
            "version": "https://jsonfeed.org/version/1.1",
            "title": "Log",
            "items": [{"id": n, "title": f"Post {n}"}],
        }
        origin.serve(f"/{n}", json.dumps(document | ({"next_url": origin.url("/2")} if n == 1 else {})))
    crawler.add(origin.url("/1"))
    crawler.poll()
    assert (walk(crawler)["pages"], crawler.titles()) == (2, ["Post 1", "Post 2"])


@pytest.mark.parametrize(
    ("answer", "pages", "reason"),
    [
        (lambda n: page(n, older=f"/page?{n % 3 + 1}"), 3, "loop"),
        (lambda n: page(min(n, 2), older=f"/page?{n + 1}"), 2, "loop"),
        (lambda n: page(n, older=f"/page?{n + 1}"), 5, "stopped at 5 pages"),
    ],
)
def test_an_endless_archive_ends(new_crawler, origin, answer, pages, reason):
    crawler = new_crawler(max_archive_pages=5)
    origin.route("/page", lambda request: (200, {}, answer(int(request.path[-1]))))
    crawler.add(origin.url("/page?1"))
    crawler.poll()
    progress = walk(crawler)
    assert (progress["state"], progress["pages"]) == ("done", pages)
    assert reason in progress["reason"]


def test_a_failing_page_is_tried_again_and_blames_no_feed(crawler, blog, clock):
    crawler.add(blog.url("/feed"), private=True)
    crawler.poll()
    blog.serve("/three", status=500)
    progress = walk(crawler)
    assert (progress["state"], progress["pages"]) == ("running", 2)
    assert "page 3" in progress["reason"]

    blog.serve("/three", status=404)
    clock(HOUR / 10)
    assert walk(crawler, ask=False)["state"] == "failed"
    assert (len(blog.hits("/two")), len(crawler.titles()), crawler.feed()["failures"]) == (1, 4, 0)


def test_a_due_check_goes_before_the_archive(crawler, blog, clock):
    crawler.add(blog.url("/feed"))
    crawler.poll()
    crawler.add(blog.url("/three"))
    assert walk(crawler)["pages"] == 0
    crawler.poll()
    clock(2)
    assert walk(crawler, ask=False)["state"] == "done"


def test_poll_walks_within_the_hosts_budget(processes, blog):
    processes.settings["host_rate"] = 200
    processes.run("add", blog.url("/feed"))
    processes.run("backfill", blog.url("/feed"))
    processes.run("poll")
    assert "done: 4 entries from 3 pages" in processes.run("feed", blog.url("/feed")).stdout
    assert min(later.at - earlier.at for earlier, later in pairwise(blog.requests)) > 0.15


def test_a_worker_walks_what_the_api_asks_for(cluster, blog):
    crawler = cluster.crawler
    crawler.add(blog.url("/feed"))
    with serving(crawler) as client:
        answer = client.post("/v1/feeds/1/backfill")
        assert (answer.status_code, answer.json()["backfill"]["state"]) == (202, "running")
        assert client.post("/v1/feeds/99/backfill").status_code == 404
    cluster.ready(cluster.start("beat"), cluster.start("worker"))
    wait_until(lambda: crawler.feed()["backfill"]["state"] == "done")
    assert len(crawler.titles()) == 6


def test_a_walk_a_held_edit_and_a_webhooks_retry_that_version_2_0_stored_go_on(
    database_url, new_crawler, blog, clock
):
    db, schema, now = Database(database_url), MetaData(), time.time()
    walked = {"feed_id": 1, "next_url": blog.url("/three"), "pages": 2, "entries": 7, "visited": "[5]"}
    hook = {"id": "wh_1", "url": blog.url("/hook"), "secret": "whsec_AAAA", "enabled": True, "failures": 9}
    with db.write() as tx:
        command.upgrade(configure(tx.connection), "0018")
        schema.reflect(tx.connection, only=["feeds", "schedules", "archive_walks", "webhooks", "entries"])
        for name, row in {
            "feeds": {"id": 1, "url": blog.url("/feed")},
            "schedules": {"id": 1, "state": "idle", "checked_at": now, "succeeded_at": now},
            "archive_walks": walked | {"due_at": now + 60},
            "entries": {"id": 900, "feed_id": 1, "details": "{}", "announce_at": now + 200},
            "webhooks": hook | {"retry_at": now + 200},
        }.items():
            tx.execute(insert(schema.tables[name]).values(blank_row(schema.tables[name]) | row))
    db.close()
    crawler = new_crawler(database_url=database_url)
    crawler.run_jobs()
    assert blog.requests == []
    clock(61)
    assert walk(crawler, ask=False).items() >= {"state": "done", "pages": 3, "entries": 9}.items()
    crawler.run_jobs()
    assert blog.hits("/hook") == crawler.events("entry.updated") == []
    clock(200)
    crawler.run_jobs()
    assert len(blog.hits("/hook")) >= 1
    assert [event["entry_id"] for event in crawler.events("entry.updated")] == [900]
