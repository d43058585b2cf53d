"""Changing subscriptions and feeds in place."""

import pytest

from crawler.politeness import optouts
from tests.support.documents import rss
from tests.support.web import serving


def patch(api, reader, feed, **fields):
    return api.patch("/v1/subscriptions", params={"reader": reader, "feed": feed}, json=fields)


def test_a_subscription_changes_only_in_the_fields_given(each_api):
    wanted = {"reader": "ann", "url": "https://example.com/", "title": "Mine", "folder": ["A"]}
    each_api.post("/v1/subscriptions", json=wanted | {"interval_seconds": 600})
    changed = patch(each_api, "ann", wanted["url"], full_text=True).json()
    kept = {"title": "Mine", "folder": ["A"], "interval_seconds": 600, "boost": False, "private": False}
    assert changed | kept | {"full_text": True} == changed

    cleared = {"reader": "ann", "feed": 1, "title": None, "folder": [], "interval_seconds": None}
    changed = each_api.patch("/v1/subscriptions", json=cleared).json()
    assert [changed[name] for name in ("title", "folder", "interval_seconds", "full_text")] == [
        None,
        [],
        None,
        True,
    ]

    assert patch(each_api, "ann", 1, title="Lost", boost=True).status_code == 422
    assert patch(each_api, "ann", 1, full_text=None).status_code == 422
    assert patch(each_api, "bob", 1, title="Lost").status_code == 404
    assert each_api.patch("/v1/subscriptions", json={"reader": "ann", "url": wanted["url"]}).json() == changed


def test_a_url_names_the_readers_own_feed_among_those_with_headers(api):
    url = "https://example.com/feed"
    for reader in ("ann", "bob"):
        api.post("/v1/subscriptions", json={"reader": reader, "url": url, "headers": {"X-Key": reader}})
    feed = patch(api, "bob", url, headers={"X-Other": "new"}).json()["feed"]
    assert (feed["id"], feed["header_names"]) == (2, ["X-Other"])
    assert patch(api, "bob", url, private=False).status_code == 422
    assert api.delete("/v1/subscriptions", params={"reader": "bob", "feed": url}).status_code == 204


@pytest.mark.parametrize("how", ["unsubscribe", "forget", "patch"])
def test_a_feed_is_public_again_when_its_last_private_subscriber_leaves(crawler, api, how):
    def leave(reader, feed):
        if how == "unsubscribe":
            api.delete("/v1/subscriptions", params={"reader": reader, "feed": feed})
        elif how == "forget":
            api.delete(f"/v1/readers/{reader}")
        else:
            patch(api, reader, feed, private=False)
        return crawler.feed(feed)["private"]

    for reader, private in (("ann", False), ("bob", True), ("cy", True), ("dan", False)):
        crawler.add("https://example.com/feed", reader, private=private)
    assert [leave(reader, 1) for reader in ("dan", "bob", "cy")] == [True, True, False]
    for reader, private in (("eve", False), ("fay", True)):
        crawler.add("https://user:password@example.com/feed", reader, private=private)
    assert leave("fay", 2)


def test_a_feed_that_is_public_again_merges_with_the_one_at_its_url(crawler, api, origin, new_origin):
    elsewhere = new_origin()
    origin.serve("/feed", status=301, headers={"Location": elsewhere.url("/feed")})
    elsewhere.serve("/feed", rss(1))
    crawler.add(origin.url("/feed"), "ann")
    crawler.add(origin.url("/feed"), "bob", private=True)
    crawler.poll()
    assert crawler.add(elsewhere.url("/feed"), "cy") == 2
    api.delete("/v1/subscriptions?reader=bob&feed=1")
    crawler.check()
    assert [(feed["id"], feed["subscribers"]) for feed in crawler.feeds()] == [(2, 2)]


def test_a_private_feed_that_nobody_follows_stays_private(crawler, api):
    crawler.add("https://example.com/secret", "ann", private=True)
    api.delete("/v1/subscriptions?reader=ann&feed=1")
    crawler.add("https://example.com/secret", "ann")
    assert crawler.feed()["private"]


def test_a_repointed_feed_keeps_its_entries_and_is_fetched_at_once(
    each_crawler, each_api, origin, new_origin
):
    origin.serve("/old", rss(1))
    each_crawler.add(origin.url("/old"))
    each_crawler.poll()
    [first] = each_crawler.entries()
    origin.serve("/old", status=410)
    each_crawler.check()
    elsewhere = new_origin()
    elsewhere.serve("/new", rss(2, 1))
    assert each_api.patch("/v1/feeds/1", json={"url": elsewhere.url("/new")}).json()["id"] == 1
    each_crawler.poll()
    assert [entry["id"] for entry in each_crawler.entries()][1:] == [first["id"]]
    assert each_crawler.feed(origin.url("/old"))["state"] == "active"
    assert each_crawler.events("feed.moved")[0]["new_url"] == elsewhere.url("/new")


def test_repointing_to_another_feed_merges_at_the_first_good_check(each_crawler, each_api, origin):
    origin.serve("/old", rss(1))
    origin.serve("/new", rss(2, 1))
    for path, reader in (("/old", "ann"), ("/new", "bob")):
        each_crawler.add(origin.url(path), reader)
    each_crawler.poll()
    origin.serve("/new", status=500)
    each_api.patch("/v1/feeds/1", json={"url": origin.url("/new")})
    each_crawler.poll()
    origin.serve("/new", rss(2, 1))
    each_crawler.check(1)
    assert [(feed["id"], feed["subscribers"]) for feed in each_crawler.feeds()] == [(2, 2)]
    assert each_crawler.titles(reader="ann") == each_crawler.titles(reader="bob") == ["Post 1", "Post 2"]


def test_a_repointed_private_feed_admits_only_by_its_new_secret(crawler, api):
    old, new, bare = (f"https://example.com/feed{query}" for query in ("?token=old", "?token=new", ""))
    crawler.add(old, "ann", private=True)
    api.patch("/v1/feeds/1", json={"url": new})
    assert (crawler.add(new, "bob"), crawler.add(old, "cy")) == (1, 2)
    api.patch("/v1/feeds/1", json={"url": bare})
    assert crawler.add(bare, "dan") == 3


def test_headers_follow_a_repointed_feed_to_another_origin_only_if_given_again(
    crawler, api, origin, new_origin
):
    elsewhere = new_origin()
    elsewhere.serve("/feed", rss(1))
    api.post("/v1/subscriptions", json={"reader": "ann", "url": origin.url("/"), "headers": {"X-Key": "a"}})
    for fields in ({}, {"headers": {"X-Key": "a"}}):
        api.patch("/v1/feeds/1", json={"url": elsewhere.url("/feed"), **fields}).raise_for_status()
        crawler.poll()
    assert [request.headers.get("X-Key") for request in elsewhere.hits("/feed")] == [None, "a"]


def test_repointing_leaves_the_opt_outs_of_the_old_way_behind(crawler, api, origin, new_origin):
    closed, elsewhere = new_origin(), new_origin()
    origin.serve("/feed", status=302, headers={"Location": closed.url("/feed")})
    for site in (closed, elsewhere):
        site.serve("/feed", rss(1))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    with crawler.db.write() as tx:
        optouts.put(tx, closed.host, created_at=0)
    states = [
        api.patch("/v1/feeds/1", json={"url": site.url("/feed")}).json()["state"]
        for site in (elsewhere, closed)
    ]
    assert (states, crawler.event_types()[-1]) == (["active", "opted_out"], "feed.opted_out")


def test_the_answer_to_headers_that_were_replaced_meanwhile_is_dropped(crawler, api, origin):
    def answer(request):
        api.patch("/v1/feeds/1", json={"headers": {"X-Key": "new"}})
        return (200, {}, rss(1)) if request.headers["X-Key"] == "new" else (401, {}, "")

    origin.route("/feed", answer)
    api.post(
        "/v1/subscriptions", json={"reader": "ann", "url": origin.url("/feed"), "headers": {"X-Key": "old"}}
    )
    crawler.poll()
    assert crawler.event_types() == ["entry.created"]


def test_a_masked_url_is_refused(crawler, api):
    masked = crawler.feed(crawler.add("https://user:password@example.com/feed"))["url"]
    others = ["https://user:***@example.com/", "https://example.com/…", "https://example.com/?key=…&page=1"]
    for url in (masked, masked.replace("*", "%2A"), *others):
        for answer in (
            api.post("/v1/subscriptions", json={"reader": "ann", "url": url}),
            api.patch("/v1/feeds/1", json={"url": url}),
            api.post("/v1/webhooks", json={"url": url}),
        ):
            assert answer.status_code == 422 and "masked" in answer.text


def test_waiting_for_a_failing_feed_tries_it_again_once_a_minute(crawler, origin, clock):
    origin.serve("/feed", status=500)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    asked = {"reader": "ann", "url": origin.url("/feed"), "wait": 30}
    with serving(crawler) as api, crawler.running():
        assert [api.post("/v1/subscriptions", json=asked).json()["failures"] for _ in range(2)] == [2, 2]
        origin.serve("/feed", rss(1))
        clock(61)
        feed = api.post("/v1/subscriptions", json=asked).json()
    assert (feed["state"], len(feed["entries"]), len(origin.hits("/feed"))) == ("active", 1, 3)


def test_the_command_line_changes_and_erases(crawler, processes, origin):
    crawler.add(origin.url("/feed"), "ann")
    crawler.add(origin.url("/other"), "bob")
    crawler.poll()
    origin.serve("/feed", rss(1))
    with crawler.running():
        processes.run("add", origin.url("/feed"), "--wait", 30)
    assert crawler.titles() == ["Post 1"]
    [changed] = processes.json("edit", 1, "--reader=ann", "--folder=A", "--folder=B", "--full-text")
    assert (changed["folder"], changed["full_text"]) == (["A", "B"], True)
    assert [each["folder"] for each in processes.json("subscriptions", "--reader=ann")] == [["A", "B"]]
    assert "merge into feed 1" in processes.run("repoint", 2, origin.url("/feed")).stdout
    processes.run("erase", 2)
    processes.run("forget", "ann")
    assert [(feed["id"], feed["subscribers"]) for feed in crawler.feeds()] == [(1, 1)]


@pytest.mark.parametrize("query", ["author=annabel", "keyword=boats", "design=plain", "passage=north"])
def test_a_parameter_that_only_looks_like_a_secret_admits_nobody(crawler, api, query):
    crawler.add("https://example.com/SECRET/feed", "ann", private=True)
    api.patch("/v1/feeds/1", json={"url": f"https://example.com/feed?{query}"})
    assert crawler.add(f"https://example.com/feed?{query}", "bob") == 2


def test_a_reader_keeps_their_private_feed_when_its_url_comes_to_name_another(each_crawler, each_api):
    new = "https://example.com/NEW/feed"
    each_crawler.add("https://example.com/OLD/feed", "ann", private=True)
    each_api.patch("/v1/feeds/1", json={"url": new})
    assert [each_crawler.add(new, reader) for reader in ("bob", "ann", "cy")] == [2, 1, 2]


def test_a_public_feed_stays_public_at_a_url_that_someone_reads_with_headers(crawler, api):
    url = "https://example.com/feed"
    api.post("/v1/subscriptions", json={"reader": "ann", "url": url, "headers": {"X-Key": "secret"}})
    crawler.add("https://example.com/old", "bob")
    assert api.patch("/v1/feeds/2", json={"url": url}).json()["private"] is False
    assert crawler.add(url, "cy") == 2
