"""A subscription's own headers: whom they reach, whom they admit, and replacing them."""

import pytest

from tests.support.documents import rss
from tests.support.web import serving

KEY = {"X-Api-Key": "hunter2-ann"}


@pytest.fixture
def api(stack, crawler):
    return stack.enter_context(serving(crawler))


def subscribe(api, url, reader="ann", **fields):
    return (
        api.post("/v1/subscriptions", json={"reader": reader, "url": url, **fields}).raise_for_status().json()
    )


def serve_by_key(origin, documents):
    def answer(request):
        document = documents.get(request.headers.get("X-Api-Key"))
        return (200, {}, document) if document else (401, {}, b"")

    origin.route("/feed", answer)


@pytest.mark.parametrize("order", [1, -1])
def test_each_set_of_headers_makes_a_feed_of_its_own(each_crawler, origin, order):
    serve_by_key(origin, {"hunter2-ann": rss(1), "hunter2-bob": rss(2), None: rss(3)})
    readers = [
        ("ann", KEY),
        ("amy", {"x-api-key": "hunter2-ann"}),
        ("bob", {"X-Api-Key": "hunter2-bob"}),
        ("eve", {}),
    ]
    with serving(each_crawler) as api:
        found = {
            name: subscribe(api, origin.url("/feed"), name, headers=sent) for name, sent in readers[::order]
        }
        assert subscribe(api, origin.url("/feed"), "bob")["id"] == found["eve"]["id"]
        each_crawler.poll()
        paths = ["feeds", "subscriptions?reader=ann", "opml", "events"]
        assert "hunter2" not in "".join(api.get(f"/v1/{path}").text for path in paths) + str(found)
    assert found["ann"]["id"] == found["amy"]["id"]
    assert [name for name in found if not found[name]["private"]] == ["eve"]
    assert [each_crawler.titles(reader=name) for name in ("ann", "eve")] == [["Post 1"], ["Post 3"]]


@pytest.mark.parametrize("status", [301, 302])
def test_they_follow_a_redirect_only_within_their_origin(crawler, api, origin, new_origin, status):
    other_port = new_origin(origin.host)
    origin.serve("/a", status=302, headers={"Location": "/feed", "Set-Cookie": "visit=1"})
    origin.serve("/feed", status=status, headers={"Location": other_port.url("/feed")})
    other_port.serve("/feed", rss(1))
    for path in ("/a", "/feed"):
        subscribe(api, origin.url(path), headers=KEY | {"Cookie": "session=hunter2"})
    crawler.poll()
    crawler.check()
    assert [request.headers["X-Api-Key"] for request in origin.requests] == ["hunter2-ann"] * 6
    assert "visit=1; session=hunter2" in [request.headers["Cookie"] for request in origin.hits("/feed")]
    assert len(other_port.requests) == 4
    assert "hunter2" not in "".join(str(request.headers) for request in other_port.requests)


def test_a_feed_that_a_page_links_to_elsewhere_does_not_get_them(crawler, api, origin, new_origin):
    elsewhere = new_origin()
    link = f'<link rel="alternate" type="application/rss+xml" href="{elsewhere.url("/feed")}">'
    origin.serve("/page", f"<html><head>{link}</head></html>")
    elsewhere.serve("/feed", rss(1))
    subscribe(api, origin.url("/page"), headers=KEY)
    crawler.poll()
    crawler.check()
    assert [request.headers["X-Api-Key"] for request in elsewhere.requests] == [None, None]


def test_an_error_that_quotes_a_value_is_stored_without_it(crawler, api, origin):
    origin.route("/feed", lambda request: request.wfile.write(b"bad key hunter2-ann\r\n\r\n") and None)
    subscribe(api, origin.url("/feed"), headers=KEY)
    crawler.poll()
    assert "bad key ***" in crawler.feed()["error"]


def test_line_breaks_and_our_own_headers_are_refused(crawler, api):
    for headers in [
        {"X-Key": "hunter2\r\nHost: a"},
        {"X-Key": "hunter2\n"},
        {"X-Key: hunter2": "a"},
        {"X-Key": "hunter2", "x-key": "hunter2"},
        {"X-Key": "hunter2" * 2000},
        *({name: "hunter2"} for name in ("user-agent", "Host", "If-None-Match", "Accept-Encoding")),
    ]:
        answer = api.post("/v1/subscriptions", json={"reader": "ann", "url": "a.example", "headers": headers})
        assert answer.status_code == 422
        assert "hunter2" not in answer.text
    assert not crawler.feeds()


def test_replacing_them_keeps_the_entries_and_shuts_out_the_old_ones(processes, origin, tmp_path):
    url, crawler = origin.url("/feed"), processes.crawler
    serve_by_key(origin, {"hunter2-ann": rss(1), "rotated": rss(2)})
    processes.run("add", url, "--header", "X-Api-Key: hunter2-ann")
    crawler.poll()
    (tmp_path / "headers").write_text("X-Api-Key: rotated\r\n")
    processes.run("headers", url, "--header", "@headers")
    crawler.poll()
    assert crawler.titles(feed_id=1) == ["Post 1", "Post 2"]
    with serving(crawler) as api:
        assert subscribe(api, url, "amy", headers={"X-Api-Key": "rotated"})["id"] == 1
        assert subscribe(api, url, "eve", headers=KEY)["id"] != 1
