"""Entries by date, filters on the log, and lists of readers."""

import random
from itertools import product, takewhile

import pytest

from crawler.store import timelines
from crawler.store.views import rfc3339
from tests.support.documents import item, rss
from tests.support.web import serving

MARCH = 1_772_323_200


def walk(api, path, name, place="after", **params):
    rows = []
    while True:
        page = api.get(path, params=params).raise_for_status().json()
        rows += page[name]
        if page["next"] is None:
            return rows
        params[place] = page["next"]


def test_entries_page_in_either_order_within_any_range(each_crawler, each_api, origin, monkeypatch):
    luck = random.Random(0)
    for number in range(8):
        # Few dates, so that many tie, and some entries have none.
        dates = [luck.choice([None, -1000, *range(MARCH, MARCH + 500, 100)]) for _ in range(4)]
        origin.serve(f"/{number}", rss(*(item(n, date=date) for n, date in enumerate(dates))))
        each_crawler.add(origin.url(f"/{number}"), "ann" if number < 6 else "bob")
    each_crawler.poll()
    monkeypatch.setattr(timelines, "ENTRIES_SIFTED", 2)
    since, until = rfc3339(MARCH + 100), rfc3339(MARCH + 400)

    def date(entry):
        return entry["published_at"] or entry["first_seen_at"]

    scopes = [({}, 8, 99), ({"feed": 1}, 1, 99), ({"reader": "ann"}, 6, 99), ({"reader": "ann"}, 6, 1)]
    ranges = [{}, {"since": since}, {"since": since, "until": until}]
    for (scope, last_feed, many_feeds), dates, order in product(scopes, ranges, ("found", "published")):
        monkeypatch.setattr(timelines, "MANY_FEEDS", many_feeds)
        expected = [
            entry
            for entry in each_crawler.entries()
            if entry["feed_id"] <= last_feed
            and dates.get("since", "") <= date(entry) < dates.get("until", "9")
        ]
        if order == "published":
            expected.sort(key=date, reverse=True)
        listed = walk(each_api, "/v1/entries", "entries", "before", limit=3, order=order, **scope, **dates)
        # The undated were found within moments of each other, and times are shown to the second.
        assert sorted(listed, key=lambda entry: entry["id"]) == sorted(
            expected, key=lambda entry: entry["id"]
        )
        assert [e["id"] for e in listed if e["published_at"]] == [
            e["id"] for e in expected if e["published_at"]
        ]
        assert list(map(date, listed)) == list(map(date, expected))


@pytest.mark.parametrize(
    "query", ["order=newest", "since=soon", "order=published&before=5", "before=1.5_5", "before=-1"]
)
def test_an_unusable_listing_is_refused(api, query):
    assert api.get(f"/v1/entries?{query}").status_code == 422


def two_readers(crawler, origin):
    origin.serve("/a", rss(1))
    origin.serve("/b", rss(2))
    for path, reader in (("/a", "ann"), ("/b", "bob"), ("/missing", "bob")):
        crawler.add(origin.url(path), reader)
        crawler.poll()


def test_the_log_is_filtered_and_its_cursor_still_advances(each_crawler, each_api, origin):
    two_readers(each_crawler, origin)
    head = each_crawler.events()[-1]["cursor"]
    for params, feed_ids in [
        ({"types": "entry.created"}, [1, 2]),
        ({"types": "feed.gone, feed.failing"}, [3]),
        ({"feed": origin.url("/a")}, [1]),
        ({"reader": "bob"}, [2, 3]),
        ({"reader": "bob", "types": "entry.created"}, [2]),
        ({"reader": "ann", "feed": 2, "wait": 0.1}, []),
    ]:
        page = each_api.get("/v1/events", params=params).json()
        assert ([event["feed_id"] for event in page["events"]], page["next"]) == (feed_ids, head)
    for query, status in (("types=entry.new", 422), ("feed=9", 404), ("reader=cy", 404)):
        assert each_api.get(f"/v1/events?{query}").status_code == status


def test_a_filter_follows_a_merge_and_repeats_no_post(new_crawler, origin, stack):
    crawler = new_crawler(policy_overrides={"merge_checks": 1, "merge_after": 0})
    api = stack.enter_context(serving(crawler))
    for path, reader in (("/old", "ann"), ("/new", "bob")):
        origin.serve(path, rss(1))
        crawler.add(origin.url(path), reader)
    crawler.poll()
    origin.serve("/old", status=301, headers={"Location": "/new"})
    crawler.check()
    crawler.check()
    origin.serve("/new", rss(2, 1))
    crawler.check()
    for query in ("feed=1", "reader=ann"):
        found = api.get(f"/v1/events?{query}").json()["events"]
        told = [event["entry"]["title"] if "entry" in event else event["type"] for event in found]
        assert told == ["Post 1", "feed.merged", "Post 2"]


def test_a_filtered_stream_moves_its_client_past_what_it_leaves_out(crawler, api, origin):
    two_readers(crawler, origin)
    first, _, last = (event["cursor"] for event in crawler.events())
    with api.stream("GET", "/v1/events/stream?reader=ann") as response:
        lines = list(takewhile(lambda line: line != f"id: {last}", response.iter_lines()))
    [data] = (line for line in lines if line.startswith("data:"))
    assert first in data


def test_readers_are_listed_whole_and_by_feed(each_crawler, each_api):
    for reader in ("cy", "ann", "b/ob", "dan"):
        each_crawler.add(f"https://example.com/{'x' if reader == 'b/ob' else 'y'}", reader)
    each_api.put("/v1/readers/dan", json={"active_at": "2020-01-01T00:00:00Z"})
    everyone = walk(each_api, "/v1/readers", "readers", limit=3)
    assert [reader["id"] for reader in everyone] == ["ann", "b/ob", "cy", "dan"]
    theirs = walk(each_api, "/v1/feeds/1/readers", "readers", limit=1)
    assert [(each["id"], each["active"]) for each in theirs] == [("ann", True), ("cy", True), ("dan", False)]
    assert each_api.get("/v1/readers?after=%00").status_code == 422


def test_an_import_says_which_feeds_already_have_entries(crawler, api, origin):
    two_readers(crawler, origin)
    listed = "\n".join(origin.url(path) for path in ("/a", "/missing", "/new"))
    results = api.post("/v1/opml?reader=cy", content=listed).json()["results"]
    assert [result["has_entries"] for result in results] == [True, False, False]


def test_the_command_line_has_the_same_queries(crawler, processes, origin):
    origin.serve(
        "/dated", rss(item(3, date=MARCH + 100), item(4, date=MARCH - 100), item(5, date=MARCH + 200))
    )
    crawler.add(origin.url("/dated"), "cy")
    two_readers(crawler, origin)
    dated = processes.json("entries", "--order=published", "--since=2026-03-01", "--until=2026-03-02T00:00Z")
    assert [entry["title"] for entry in dated] == ["Post 5", "Post 3"]
    [event] = processes.json("events", "--reader=bob", "--types=feed.failing")
    assert [reader["id"] for reader in processes.json("readers", event["feed_id"])] == ["bob"]
    [hook] = processes.json("webhook", "add", origin.url("/hook"), "--feed", origin.url("/dated"))
    assert (hook["feed"], hook["secret"][:6]) == (1, "whsec_")
