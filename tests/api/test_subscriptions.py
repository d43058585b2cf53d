"""Readers and subscriptions, over HTTP."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from crawler.model import DAY
from tests.support.documents import rss

A, B = "https://a.example/feed", "https://b.example/feed"


@pytest.fixture
def crawling(crawler):
    with crawler.running():
        yield


def subscribe(api, url, reader="ann", **options):
    return (
        api.post("/v1/subscriptions", json={"reader": reader, "url": url, **options})
        .raise_for_status()
        .json()
    )


def listed(api, reader="ann", **parameters):
    return api.get("/v1/subscriptions", params={"reader": reader, **parameters}).json()


def test_subscribing_answers_with_the_feed_and_is_idempotent(each_api):
    feed = subscribe(each_api, A, title="Mine\0", folder=["News", "Daily"])
    assert feed.items() >= {"id": 1, "url": A, "state": "new", "subscribers": 1}.items()
    each_api.put("/v1/readers/ann", json={"plan": "pro"})
    assert subscribe(each_api, A, boost=True)["subscribers"] == 1
    assert subscribe(each_api, A, "bob")["subscribers"] == 2
    subscribe(each_api, A)

    [mine] = listed(each_api)["subscriptions"]
    assert (mine["title"], mine["folder"], mine["boost"]) == ("Mine", ["News", "Daily"], True)


def test_subscribing_again_changes_the_title_or_folder_that_it_names(each_api):
    def labels(**options):
        subscribe(each_api, A, **options)
        [mine] = listed(each_api)["subscriptions"]
        return mine["title"], mine["folder"]

    assert labels(title="Mine", folder=["Cafe\u0301"]) == ("Mine", ["Café"])
    assert labels(title="Ours") == ("Ours", ["Café"])
    assert labels(folder=[]) == ("Ours", [])
    assert labels(title=None, folder=["News"]) == (None, ["News"])


def test_the_cursor_of_a_subscription_leads_to_its_entries_as_backfill(crawler, api, origin):
    origin.serve("/old", rss(1))
    origin.serve("/feed", rss(3, 2))
    crawler.add(origin.url("/old"))
    crawler.poll()
    cursor = subscribe(api, origin.url("/feed"))["cursor"]
    crawler.poll()
    events = api.get("/v1/events", params={"after": cursor}).json()["events"]
    assert [(e["entry"]["title"], e["backfill"]) for e in events] == [("Post 2", True), ("Post 3", True)]


def test_readers_who_wait_together_get_the_entries_for_one_request(api, origin, crawling):
    origin.serve("/feed", rss(2, 1))
    with ThreadPoolExecutor() as pool:
        feeds = list(pool.map(lambda reader: subscribe(api, origin.url("/feed"), reader, wait=50), "abc"))
    feeds.append(subscribe(api, origin.url("/feed"), "late", wait=50))
    for feed in feeds:
        assert (feed["state"], feed["next"]) == ("active", None)
        assert [entry["title"] for entry in feed["entries"]] == ["Post 2", "Post 1"]
        assert api.get("/v1/events", params={"after": feed["cursor"]}).json()["events"] == []
    assert len(origin.requests) == 1


def test_waiting_follows_a_merge_and_ends_with_a_failure(api, origin, crawling):
    origin.serve("/feed", rss(1))
    origin.serve("/alias", status=301, headers={"Location": "/feed"})
    first = subscribe(api, origin.url("/feed"), wait=50)
    merged = subscribe(api, origin.url("/alias"), "bob", wait=50)
    assert (merged["id"], merged["entries"]) == (first["id"], first["entries"])
    missing = subscribe(api, origin.url("/missing"), wait=50)
    assert (missing["state"], missing["cause"], missing["entries"]) == ("failing", "not_found", [])


def test_waiting_gives_up_with_the_feed_still_new(api):
    feed = subscribe(api, A, wait=0.1)
    assert (feed["state"], feed["entries"]) == ("new", [])


def test_the_first_entries_after_an_idle_spell_are_backfill(crawler, api, origin, clock):
    origin.serve("/feed", rss(1))
    subscribe(api, origin.url("/feed"))
    crawler.poll()
    api.delete("/v1/readers/ann")
    clock(2 * DAY)
    subscribe(api, origin.url("/feed"))
    for number in (2, 3):
        origin.serve("/feed", rss(number, 1))
        crawler.check()
    assert [event["backfill"] for event in api.get("/v1/events").json()["events"]] == [True, True, False]


def test_bulk_gives_a_result_for_each_url_and_pages_of_them(each_api):
    wanted = [{"url": url} for url in (A, "mailto:x", B, A)]
    done = each_api.post("/v1/subscriptions/bulk", json={"reader": "ann", "subscriptions": wanted}).json()
    assert [(result["result"], result["feed_id"]) for result in done["results"]] == [
        ("added", 1),
        ("skipped", None),
        ("added", 2),
        ("present", 1),
    ]
    assert "http://" in done["results"][1]["reason"]
    first = listed(each_api, limit=1)
    last = listed(each_api, limit=1, after=first["next"])
    assert [page["subscriptions"][0]["feed"]["url"] for page in (first, last)] == [A, B]
    assert last["next"] is None


def test_unsubscribing_by_id_or_url_leaves_the_feed_idle(api):
    for url, name in ((A, 1), (B, B)):
        feed = subscribe(api, url)
        assert api.delete("/v1/subscriptions", params={"reader": "ann", "feed": name}).status_code == 204
        assert api.get(f"/v1/feeds/{feed['id']}").json()["state"] == "idle"
    assert api.delete("/v1/subscriptions", params={"reader": "ann", "feed": 1}).status_code == 404


def test_opml_goes_out_and_comes_back(api):
    subscribe(api, A, title="Tom & <Jerry>", folder=["Fun"])
    opml = api.get("/v1/opml", params={"reader": "ann"}).content
    done = api.post("/v1/opml", params={"reader": "bob"}, content=opml).json()
    assert [result["result"] for result in done["results"]] == ["added"]
    assert api.get("/v1/opml", params={"reader": "bob"}).content == opml
    assert listed(api, "bob")["subscriptions"][0]["title"] == "Tom & <Jerry>"
    assert api.post("/v1/opml?reader=bob", files={"file": opml}).status_code == 422


def test_a_list_of_urls_is_imported_with_its_bad_lines_named(api):
    results = api.post("/v1/opml?reader=ann", content=f"{A}\nnonsense\n").json()["results"]
    assert [(r["url"], r["reason"]) for r in results] == [(A, None), ("nonsense", "line 2 holds no URL")]


def test_a_readers_plan_and_activity_set_the_schedule(crawler, api, origin):
    reader = "org/7/ann?#% é"
    path = "/v1/readers/" + quote(reader, safe="")
    origin.serve("/feed", rss(1))
    subscribe(api, origin.url("/feed"), reader)
    crawler.poll()
    assert api.put(path, json={"plan": "pro"}).json() == {
        "id": reader,
        "plan": "pro",
        "active": True,
        "active_at": None,
    }
    assert crawler.feed()["interval_seconds"] == 3600

    api.put(path, json={"active_at": "2020-01-01T01:00:00+01:00"})
    assert api.get(path).json().items() >= {"plan": "pro", "active_at": "2020-01-01T00:00:00Z"}.items()
    assert crawler.feed()["state"] == "idle"
    assert [api.delete(path).status_code, api.get(path).status_code] == [204, 404]


def test_a_mistyped_parameter_is_refused_rather_than_widening_the_answer(api):
    for path in ("/v1/opml?reader_id=ann", "/v1/entries?feed_id=2", "/v1/events?cursor=1-00000000"):
        answer = api.get(path)
        assert answer.status_code == 422 and "no parameter" in answer.json()["error"]["message"]
