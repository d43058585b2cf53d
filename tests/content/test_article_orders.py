"""`POST /v1/articles`: articles that nobody waits for."""

import time
from itertools import pairwise

import httpx
import pytest

from crawler.content import article_orders
from crawler.content.article_orders import order_articles
from crawler.content.articles import article
from crawler.maintenance.erasing import erase_feed, forget_reader
from crawler.model import DAY, HOUR, MINUTE
from crawler.subscriptions.readers import update_reader
from tests.content.pages import TEXT, page
from tests.support.crawler import wait_until
from tests.support.documents import item, rss
from tests.support.web import serving


def follow(crawler, origin, *links, path="/feed", date=None, **options):
    """Subscribes to a feed with these links, and returns their entries' ids."""
    origin.serve("/post", page())
    links = [origin.url(link) if link.startswith("/") else link for link in links]
    origin.serve(path, rss(*(item(n, link=link, date=date) for n, link in enumerate(links))))
    feed_id = crawler.add(origin.url(path), **options)
    crawler.check(feed_id)
    origin.requests.clear()
    by_title = {entry["title"]: entry["id"] for entry in crawler.entries(feed_id=feed_id)}
    return [by_title[f"Post {n}"] for n in range(len(links))]


def fetched(crawler, ids):
    seen = len(crawler.events("article.ready"))
    order_articles(crawler.services, ids)
    crawler.run_jobs()
    return [event["article"] for event in crawler.events("article.ready")[seen:]]


def paths(origin):
    return [request.path for request in origin.requests]


def test_each_article_comes_once_as_an_event_whatever_its_status(each_crawler, origin):
    ids = follow(each_crawler, origin, "/post", "/paid", "/missing", "mailto:ann@example.com", "/unasked")[:4]
    origin.serve("/paid", page(head='<meta itemprop="isAccessibleForFree" content="false">'))
    with serving(each_crawler) as api:
        for _ in range(2):
            answer = api.post("/v1/articles", json={"entries": ids + ids[:1]})
            assert (answer.status_code, answer.json(), origin.requests) == (202, {"queued": 4}, [])
        each_crawler.run_jobs()
        events = api.get("/v1/events?types=article.ready&backfill=false").json()["events"]
        statuses = {event["entry_id"]: event["article"]["status"] for event in events}
        assert (len(events), [statuses[each] for each in ids]) == (4, ["ok", "not_free", "failed", "failed"])
        for event in events:
            assert api.get(f"/v1/entries/{event['entry_id']}/article").json() == event["article"]
    assert paths(origin) == ["/robots.txt", "/post", "/paid", "/missing"]
    assert TEXT.strip() in fetched(each_crawler, ids[:1])[0]["text"]
    assert len(origin.requests) == 4


def test_a_request_is_refused_whole_and_says_why(crawler, new_crawler, origin, monkeypatch):
    ids = follow(crawler, origin, "/post", "/post?2", reader="ann")
    monkeypatch.setattr(article_orders, "MOST_WAITING", 1)
    with serving(crawler) as api:
        for body, status in [
            ({"entries": [ids[0], 10**30]}, 404),
            ({"entries": ids[:1], "reader": "ann"}, 402),
            ({"entries": ids[:1], "reader": "nobody"}, 404),
            ({"entries": ids[:1] * 1001}, 422),
            ({"entries": ids}, 429),
        ]:
            assert api.post("/v1/articles", json=body).status_code == status
    with serving(new_crawler(policy="device")) as api:
        assert api.post("/v1/articles", json={"entries": ids[:1]}).status_code == 403
    crawler.run_jobs()
    assert origin.requests == []


def test_a_named_readers_event_is_theirs_alone_and_goes_with_them(each_crawler, origin):
    [entry_id] = follow(each_crawler, origin, "/post", reader="ann")
    each_crawler.add(origin.url("/feed"), "bob")
    each_crawler.poll()
    update_reader(each_crawler.services.feeds, "ann", plan="pro")
    with serving(each_crawler) as api:

        def askers(**wanted):
            events = api.get("/v1/events", params={"types": "article.ready", **wanted}).json()["events"]
            return [event["reader"] for event in events]

        for reader in ("ann", None):
            api.post("/v1/articles", json={"entries": [entry_id], "reader": reader}).raise_for_status()
            each_crawler.run_jobs()
        assert (askers(), askers(reader="ann"), askers(reader="bob")) == (
            ["ann", None],
            ["ann", None],
            [None],
        )
        order_articles(each_crawler.services, [entry_id], "ann")
        forget_reader(each_crawler.services, "ann")
        each_crawler.run_jobs()
        assert askers() == [None]


@pytest.mark.parametrize(
    ("robots", "status", "allowed"),
    [
        ("User-agent: *\nDisallow: /po", 200, False),
        ("\ufeffUser-agent: feedwright\r\nDisallow: /*t$\r\n\r\nUser-agent: *\r\nAllow: /", 200, False),
        ("User-agent: *\nDisallow: /\n\nUser-agent: Feedwright\nAllow: /post", 200, True),
        ("User-agent: *\nDisallow: /", 403, True),
        ("", 500, False),
    ],
)
def test_robots_txt_binds_an_order_but_not_a_waiting_reader(crawler, origin, robots, status, allowed):
    ids = follow(crawler, origin, "/post")
    origin.serve("/robots.txt", robots, status)
    [found] = fetched(crawler, ids)
    assert ("/post" in paths(origin), "robots.txt" not in (found["error"] or "")) == (allowed, allowed)
    assert article(crawler.services, ids[0])["status"] == "ok"


def test_robots_txt_binds_each_step_of_the_way_and_is_kept_for_a_day(crawler, new_origin, clock):
    origin, other = new_origin(), new_origin()
    ids = follow(crawler, origin, "/redirect", "/refresh")
    origin.serve("/redirect", status=302, headers={"Location": other.url("/post")})
    origin.serve(
        "/refresh", f'<html><meta http-equiv="refresh" content="0; url={other.url("/post")}"></html>'
    )
    other.serve("/robots.txt", "User-agent: *\nDisallow: /")
    other.serve("/post", page())
    assert [found["status"] for found in fetched(crawler, ids)] == ["failed"] * 2
    assert paths(other) == ["/robots.txt"]
    other.serve("/robots.txt", "")
    clock(DAY + 1)
    crawler.poll()
    assert [found["status"] for found in fetched(crawler, ids)] == ["ok"] * 2


def test_a_crawl_delay_is_kept(crawler, origin, clock):
    ids = follow(crawler, origin, "/post?1", "/post?2", "/post?3")
    origin.serve("/robots.txt", "User-agent: *\nCrawl-delay: 100")
    order_articles(crawler.services, ids)
    for seconds, requests in [(0, 1), (90, 1), (11, 2), (101, 3)]:
        clock(seconds)
        crawler.run_jobs()
        assert paths(origin)[1:] == ["/post?1", "/post?2", "/post?3"][:requests]


def test_a_site_that_says_to_slow_down_is_asked_again_later(crawler, origin, clock):
    ids = follow(crawler, origin, "/post")
    origin.serve("/post", status=429)
    assert fetched(crawler, ids) == []
    origin.serve("/post", page())
    clock(2 * MINUTE)
    crawler.run_jobs()
    assert [event["article"]["status"] for event in crawler.events("article.ready")] == ["ok"]


@pytest.mark.parametrize(
    ("link", "private", "requests"),
    [
        ("/post?utm_source=world#top", (False, False), 1),
        ("/post?page=2", (False, False), 2),
        ("/post/", (False, False), 2),
        ("/post", (True, False), 2),
        ("/post", (False, True), 2),
    ],
)
def test_entries_share_a_fetch_only_of_the_same_public_address(crawler, origin, link, private, requests):
    origin.serve("/post/", page())
    ids = follow(crawler, origin, "/post", private=private[0])
    ids += follow(crawler, origin, link, path="/world", private=private[1])
    found = fetched(crawler, ids)
    assert [(each["status"], each["url"]) for each in found] == [
        ("ok", origin.url(n)) for n in ("/post", link)
    ]
    assert len(origin.requests) == 1 + requests
    erase_feed(crawler.services, 1)
    assert (article(crawler.services, ids[1]), len(origin.requests)) == (found[1], 1 + requests)


def test_a_copy_from_before_a_post_is_not_that_posts_article(crawler, origin, clock):
    published = time.time() - HOUR
    article(crawler.services, *follow(crawler, origin, "/post#a", date=published))
    clock(MINUTE)
    article(crawler.services, *follow(crawler, origin, "/post", path="/world", date=published))
    assert origin.requests == []
    article(crawler.services, follow(crawler, origin, "/post#a", "/post#b", date=published)[1])
    assert paths(origin) == ["/post"]


def test_the_command_queues_and_poll_fetches_within_the_budget(processes, origin):
    ids = follow(processes.crawler, origin, "/post?1", "/post?2")
    processes.settings["host_rate"] = 200
    assert "2 articles" in processes.run("articles", *ids).stdout
    processes.run("poll")
    assert [event["entry_id"] for event in processes.crawler.events("article.ready")] == ids
    assert min(later.at - earlier.at for earlier, later in pairwise(origin.requests)) > 0.15


def test_in_a_cluster_a_reader_goes_first_and_the_rest_outlast_a_killed_worker(cluster, origin):
    ids = follow(cluster.crawler, origin, *(f"/post?{n}" for n in range(12)))
    cluster.settings |= {"host_rate": 150, "fetch_timeout": 5}
    cluster.constants["crawler.store.jobs.LEASE"] = 4.0
    _, worker, _ = cluster.ready(*map(cluster.start, ("beat", "worker", "serve")))
    headers = {"Authorization": "Bearer test-token"}
    with httpx.Client(base_url=cluster.url, headers=headers, trust_env=False, timeout=60) as api:
        api.post("/v1/articles", json={"entries": ids}).raise_for_status()
        wait_until(lambda: origin.hits("/post"))
        assert api.get(f"/v1/entries/{ids[-1]}/article").json()["status"] == "ok"
        assert "/post?10" not in paths(origin)
    worker.kill()
    cluster.start("worker")
    wait_until(lambda: len(cluster.crawler.events("article.ready")) >= 12, 100)
    assert sorted(event["entry_id"] for event in cluster.crawler.events("article.ready")) == sorted(ids)
