"""Feeds and entries, over HTTP."""

from crawler.model import DAY
from crawler.store import timelines
from tests.support.documents import rss


def walk(api, **where):
    """Every entry, in small pages."""
    found, place = [], {}
    while True:
        page = api.get("/v1/entries", params={"limit": 2, **where, **place}).json()
        found += page["entries"]
        if page["next"] is None:
            return found
        place = {"before": page["next"]}


def titles(api, **where):
    return [int(entry["title"].removeprefix("Post ")) for entry in walk(api, **where)]


def test_feeds_are_listed_by_state_and_reader_with_their_checks(each_crawler, each_api, origin):
    origin.serve("/good", rss(1))
    each_crawler.add(origin.url("/good"), "ann")
    each_crawler.add(origin.url("/bad"), "bob")
    each_crawler.poll()

    def ids(**where):
        page = each_api.get("/v1/feeds", params=where).json()
        return [feed["id"] for feed in page["feeds"]], page["next"]

    assert [ids(), ids(limit=1), ids(after=1)] == [([1, 2], None), ([1], 1), ([2], None)]
    assert [ids(state="failing"), ids(reader="ann")] == [([2], None), ([1], None)]
    assert each_api.get("/v1/feeds/lookup", params={"url": origin.url("/bad")}).json()["failures"] == 1
    assert [check["status"] for check in each_api.get("/v1/feeds/2/checks").json()["checks"]] == [404]


def test_refreshes_within_a_minute_become_one_fetch(crawler, api, origin, clock):
    origin.serve("/feed", rss(1))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    fetches = []
    for seconds in (0, 1, 61):
        clock(seconds)
        assert api.post("/v1/feeds/1/refresh").status_code == 202
        crawler.poll()
        fetches.append(len(origin.requests))
    assert fetches == [2, 2, 3]


def test_a_readers_pages_hold_just_their_entries_in_order(each_crawler, each_api, origin, monkeypatch):
    for feed in range(8):
        each_crawler.add(origin.url(f"/{feed}"), "bob" if feed % 4 == 0 else "ann")
    for turn in range(1, 4):
        for feed in range(8):
            origin.serve(f"/{feed}", rss(*(100 * feed + n for n in range(turn * (feed % 3)))))
        each_crawler.check()

    everything = walk(each_api)
    assert len(everything) == 21
    assert [entry["id"] for entry in everything] == sorted(
        {entry["id"] for entry in everything}, reverse=True
    )
    anns = [entry for entry in everything if entry["feed_id"] not in (1, 5)]
    assert walk(each_api, reader="ann") == anns
    assert walk(each_api, feed=3) == [entry for entry in everything if entry["feed_id"] == 3]
    # As for a reader of thousands of feeds.
    monkeypatch.setattr(timelines, "MANY_FEEDS", 2)
    monkeypatch.setattr(timelines, "ENTRIES_SIFTED", 1)
    assert walk(each_api, reader="ann") == anns


def test_after_a_merge_old_ids_resolve_and_nobody_sees_a_post_twice(
    each_crawler, each_api, origin, clock, monkeypatch
):
    origin.serve("/old", rss(2, 1))
    origin.serve("/new", rss(3, 2))
    old = each_crawler.add(origin.url("/old"), "ann")
    each_crawler.poll()  # Entries are listed in the order in which they were found.
    new = each_crawler.add(origin.url("/new"), "bob")
    each_crawler.poll()
    before = walk(each_api, reader="ann")
    origin.serve("/old", status=301, headers={"Location": "/new"})
    for _ in range(3):
        each_crawler.check()
        clock(DAY)
    origin.serve("/new", rss(4, 3, 2))
    each_crawler.check()

    [merged] = each_crawler.events("feed.merged")
    assert (merged["feed_id"], merged["merged_into"], merged["feed"]["id"]) == (old, new, new)
    assert each_api.get(f"/v1/feeds/{old}").json()["id"] == new
    assert each_api.post(f"/v1/feeds/{old}/refresh").json()["id"] == new
    [post_2, post_1] = before
    [(former_id, same_id)] = [pair for pair in merged["entry_map"].items() if pair[0] == str(post_2["id"])]
    assert each_api.get(f"/v1/entries/{former_id}").json()["id"] == same_id
    assert post_1 in walk(each_api, reader="ann")
    for many_feeds in (1000, 1):
        monkeypatch.setattr(timelines, "MANY_FEEDS", many_feeds)
        assert titles(each_api, reader="ann") == titles(each_api, feed=old) == [4, 3, 2, 1]
        assert titles(each_api, reader="bob") == titles(each_api, feed=new) == [4, 3, 2]

    each_api.delete("/v1/subscriptions", params={"reader": "ann", "feed": old})
    assert walk(each_api, reader="ann") == []


def test_the_log_goes_on_where_a_page_of_entries_ends(crawler, api, origin):
    origin.serve("/feed", rss(1))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    cursor = api.get("/v1/entries").json()["cursor"]
    origin.serve("/feed", rss(2, 1))
    crawler.check()
    [event] = api.get("/v1/events", params={"after": cursor}).json()["events"]
    assert event["entry"]["title"] == "Post 2"
