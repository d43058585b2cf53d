"""`news_since`, and what else an import from another fetcher needs."""

import time

from crawler.model import DAY, HOUR
from crawler.store.views import rfc3339
from tests.support.documents import item, rss

OPML = """<opml xmlns:miniflux="https://miniflux.app/opml"><body><outline text="News">
<outline text="A" xmlUrl="{0}/a" htmlUrl="{0}" miniflux:scraperRules="article" miniflux:crawler="true"/>
<outline text="B" xmlUrl="{0}/b" miniflux:scraperRules="main" miniflux:userAgent=""/>
</outline></body></opml>"""


def hours_ago(hours):
    return rfc3339(time.time() - hours * HOUR)


def posts(*ages):
    return rss(*(item(age, date=time.time() - age * HOUR) for age in ages), item(title="Undated"))


def news(crawler):
    return sorted(
        event["entry"]["title"] for event in crawler.events("entry.created") if not event["backfill"]
    )


def subscribe(api, origin, reader, **options):
    wanted = {"reader": reader, "url": origin.url("/a"), **options}
    return api.post("/v1/subscriptions", json=wanted).raise_for_status().json()


def test_the_earliest_time_counts_until_the_first_good_fetch(each_crawler, each_api, origin):
    assert not subscribe(each_api, origin, "ann", news_since=hours_ago(2))["news_since_too_late"]
    each_crawler.poll()  # It fails, which uses nothing up.
    bulk = {"reader": "bob", "news_since": hours_ago(300), "subscriptions": [{"url": origin.url("/a")}]}
    assert not each_api.post("/v1/subscriptions/bulk", json=bulk).json()["results"][0]["news_since_too_late"]
    subscribe(each_api, origin, "cal", news_since=hours_ago(4))
    assert not subscribe(each_api, origin, "dev")["news_since_too_late"]
    origin.serve("/a", posts(1, 3, 200, 400))
    each_crawler.check()
    assert news(each_crawler) == ["Post 1", "Post 200", "Post 3"]
    assert subscribe(each_api, origin, "eve", news_since=hours_ago(500), wait=1)["news_since_too_late"]


def test_it_also_ends_a_spell_with_no_reader_and_is_then_forgotten(crawler, api, origin, clock):
    origin.serve("/a", posts(1000))
    subscribe(api, origin, "ann")
    crawler.poll()
    for options, ages in (({"news_since": hours_ago(-46)}, (1, 3)), ({}, (5, 7))):
        api.delete("/v1/subscriptions", params={"reader": "ann", "feed": 1})
        clock(2 * DAY)
        subscribe(api, origin, "ann", **options)
        origin.serve("/a", posts(*ages))
        crawler.check()
        assert news(crawler) == ["Post 1"]


def test_it_goes_along_when_the_url_turns_out_to_be_another_new_feed_s(crawler, api, origin):
    origin.serve("/a", status=301, headers={"Location": "/b"})
    # Only the request that was redirected is answered, so the other feed's first fetch comes later.
    origin.route("/b", lambda _: (200, {}, posts(1, 3)) if origin.hits("/a") else (500, {}, ""))
    crawler.add(origin.url("/b"))
    crawler.poll()
    subscribe(api, origin, "ann", news_since=hours_ago(2))
    crawler.poll()
    crawler.check()
    assert crawler.events("feed.merged")
    assert news(crawler) == ["Post 1"]


def test_an_import_sets_an_interval_and_says_what_it_ignored(crawler, api, origin):
    origin.serve("/a", posts(1, 3))
    file = OPML.format(origin.url(""))
    options = {"reader": "ann", "interval_seconds": 600, "news_since": hours_ago(2)}
    answer = api.post("/v1/opml", params=options, content=file).json()
    assert answer["ignored_attributes"] == {"miniflux:scraperRules": 2, "miniflux:crawler": 1}
    crawler.poll()
    assert news(crawler) == ["Post 1"]
    api.post("/v1/opml?reader=ann", content=file)
    listed = api.get("/v1/subscriptions?reader=ann").json()["subscriptions"]
    assert [each["interval_seconds"] for each in listed] == [600, 600]


def test_the_commands_do_the_same(processes, origin):
    origin.serve("/a", posts(1, 3))
    (processes.folder / "list.opml").write_text(OPML.format(origin.url("")))
    imported = processes.run("import", "list.opml", "--news-since", hours_ago(2), "--interval", 600)
    assert "Ignored the attribute miniflux:scraperRules of 2 feeds" in imported.stderr
    processes.crawler.poll()
    assert (news(processes.crawler), processes.crawler.feed(origin.url("/a"))["interval_seconds"]) == (
        ["Post 1"],
        600,
    )
    assert "too late" in processes.run("add", origin.url("/a"), "--news-since", hours_ago(9)).stderr
