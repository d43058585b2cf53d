"""Filters by folder, by backfill and by when an entry was found, through every interface that has them."""

import json
import time
from itertools import product

import pytest

from crawler.model import DAY, HOUR
from crawler.store import timelines
from crawler.store.listing import Listing
from crawler.store.views import rfc3339
from tests.support.crawler import wait_until
from tests.support.documents import item, rss
from tests.support.web import serving

FOLDERS = {
    "top": [],
    "news": ["News"],
    "local": ["News", "Café"],
    "slashed": ["News/Café"],
    "longer": ["Newsletters"],
    "lower": ["news"],
}


def subscribe(api, origin, name, folder, reader="ann"):
    wanted = {"reader": reader, "url": origin.url(f"/{name}"), "folder": folder}
    api.post("/v1/subscriptions", json=wanted).raise_for_status()


def titles(api, path, **params):
    page = api.get(path, params=params).raise_for_status().json()
    entries = page.get("entries") or [event["entry"] for event in page.get("events", ()) if "entry" in event]
    return sorted(entry["title"] for entry in entries)


def test_a_folder_holds_its_own_feeds_and_those_of_inner_folders(each_crawler, each_api, origin, monkeypatch):
    for name, folder in FOLDERS.items():
        origin.serve(f"/{name}", rss(item(1, title=name)))
        subscribe(each_api, origin, name, folder)
    subscribe(each_api, origin, "top", ["News"], reader="bob")
    each_crawler.poll()
    cases = [
        ("News", ["local", "news"]),
        (["News", " Cafe\u0301"], ["local"]),
        ("News/Café", ["local", "slashed"]),
        ("Café", []),
    ]
    for path, many_feeds, (folder, expected) in product(("/v1/entries", "/v1/events"), (1, 99), cases):
        monkeypatch.setattr(timelines, "MANY_FEEDS", many_feeds)
        assert titles(each_api, path, reader="ann", folder=folder) == expected, (path, folder)


@pytest.mark.parametrize("query", ["folder=News", "reader=local&folder=", "reader=local&folder=%00"])
def test_a_folder_needs_a_name_and_a_reader(api, query):
    for path in ("/v1/entries", "/v1/events", "/v1/events/stream"):
        assert "folder" in api.get(f"{path}?{query}").json()["error"]["message"]


def test_a_merged_feed_s_events_stay_in_its_folder(new_crawler, database_url, origin):
    crawler = new_crawler(database_url=database_url, policy_overrides={"merge_checks": 1, "merge_after": 0})
    with serving(crawler) as api:
        for name, reader in (("old", "ann"), ("new", "bob")):
            origin.serve(f"/{name}", rss(1))
            subscribe(api, origin, name, ["News"], reader)
        crawler.poll()
        origin.serve("/old", status=301, headers={"Location": "/new"})
        crawler.check()
        crawler.check()
        for folder, expected in (("News", ["entry.created", "feed.merged"]), ("Other", [])):
            events = api.get("/v1/events", params={"reader": "ann", "folder": folder}).json()["events"]
            assert [event["type"] for event in events] == expected


def test_the_log_the_stream_webhooks_and_the_command_leave_backfill_out(processes, origin):
    crawler = processes.crawler
    with serving(crawler) as api:
        for name in ("news", "top"):
            origin.serve(f"/{name}", rss(1))
            subscribe(api, origin, name, FOLDERS[name])
        origin.serve("/hook")
        only = {"reader": "ann", "folder": "News", "backfill": False}
        webhook = api.post("/v1/webhooks", json={"url": origin.url("/hook"), **only}).json()
        assert (webhook["folder"], webhook["backfill"]) == (["News"], False)
        crawler.poll()
        for name in ("top", "news"):
            origin.serve(f"/{name}", rss(item(2, title=name), 1))
        crawler.check()

        assert titles(api, "/v1/events", backfill=False) == ["news", "top"]
        assert len(titles(api, "/v1/events", backfill=True)) == 4
        [event] = api.get("/v1/events", params=only).json()["events"]
        assert event["entry"]["title"] == "news"
        with api.stream("GET", "/v1/events/stream", params=only) as stream:
            data = (line.removeprefix("data: ") for line in stream.iter_lines() if line.startswith("data"))
            assert json.loads(next(data)) == event
    assert processes.json("events", "--reader", "ann", "--folder", "News", "--no-backfill") == [event]
    processes.ready(processes.start("run"))
    assert json.loads(wait_until(lambda: origin.hits("/hook"))[0].body) == {"events": [event]}


def test_entries_by_when_they_were_found(each_crawler, each_api, origin, clock, monkeypatch):
    monkeypatch.setattr("crawler.store.dialects.Transaction.ids_a_second", 100_000)
    feed_id = each_crawler.add(origin.url("/feed"), "ann")
    posts, moments = [], []
    for day in range(5):
        moments.append(rfc3339(time.time()))
        posts.insert(0, item(day, date=time.time() - DAY - HOUR))
        origin.serve("/feed", rss(*posts))
        each_crawler.check()
        clock(DAY)
    for scope, order in product([{}, {"feed": feed_id}, {"reader": "ann"}], ("found", "published")):

        def found(scope=scope, order=order, **times):
            return [
                int(title[-1]) for title in titles(each_api, "/v1/entries", order=order, **scope, **times)
            ]

        assert found(since=moments[4]) == []
        assert found(found_since=moments[4]) == [4]
        assert found(found_since=moments[1], found_until=moments[3]) == [1, 2]
        assert found(found_until=moments[1]) == [0]
        assert found(found_since="2000-01-01", found_until="2999-01-01") == [0, 1, 2, 3, 4]
        assert found(found_since="2999-01-01") == found(found_until="2000-01-01") == []


def test_a_time_s_plus_sign_need_not_be_escaped(crawler, api, origin):
    origin.serve("/feed", rss(item(1, date=1_700_000_000)))  # 2023-11-14T22:13:20Z
    crawler.add(origin.url("/feed"))
    crawler.poll()
    for zone, count in {"+01:00": 1, "+0100": 1, ".5+01:00": 1, "-01:00": 0}.items():
        assert len(api.get(f"/v1/entries?since=2023-11-14T22:30:00{zone}").json()["entries"]) == count


def test_a_time_of_finding_spares_the_history_from_before_ids_followed_the_clock(
    crawler, origin, clock, monkeypatch
):
    crawler.add(origin.url("/feed"))
    for newest in range(1, 7):
        if newest == 6:
            monkeypatch.setattr("crawler.store.dialects.Transaction.ids_a_second", 100_000)
        clock(DAY)
        origin.serve("/feed", rss(*range(newest, 0, -1)))
        crawler.check()
    with crawler.db.read() as tx:
        listing = Listing(found_since=time.time() - 1.5 * DAY, found_until=time.time() - HOUR)
        lowest, highest = timelines._with_id_range(tx, listing).id_range
    assert (lowest, highest) == (4, 6)
