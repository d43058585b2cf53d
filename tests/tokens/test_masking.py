"""What a `read` token sees."""

import json
import re

from fastapi.testclient import TestClient
from typing_extensions import TypedDict

from crawler.checking.repointing import change_feed
from crawler.model import NotFound
from crawler.store.shapes import Feed
from crawler.tokens.scopes import Scope
from crawler.web.app import create_app
from crawler.web.deps import api_router
from crawler.web.masking import masked
from tests.formats.samples import rss
from tests.support.web import serving
from tests.tokens.test_scopes import bearer


def episode(number):
    return f"""<guid>{number}</guid><link>/posts/{number}</link><enclosure url="{number}.mp3"/>
        <enclosure url="https://cdn.example/audio/{number}.mp3"/><media:thumbnail url="../{number}.png"/>
        <podcast:transcript url="{number}.vtt" type="text/vtt"/><comments>http://a.example/s3cret/c</comments>
        <description><![CDATA[<img src="a.png" srcset="b.png 2x">]]></description>"""


def everything_readable(api, headers, entry_id):
    """The answer of each GET route that needs no more than ids, and the stream's first entry."""
    answers = []
    for path, methods in api.get("/openapi.json").json()["paths"].items():
        if "get" in methods and not path.endswith("/stream"):
            takes_reader = any(each["name"] == "reader" for each in methods["get"].get("parameters", ()))
            path = re.sub(r"\{.*?\}", "1", path.replace("{entry_id}", str(entry_id)))
            answers.append(
                api.get(path, params={"reader": "local"} if takes_reader else {}, headers=headers).text
            )
    with api.stream("GET", "/v1/events/stream", headers=headers) as stream:
        answers.append(next(line for line in stream.iter_lines() if "entry.created" in line))
    return "\n".join(answers)


def test_no_route_shows_the_path_that_relative_addresses_took_in(crawler, origin, new_origin):
    elsewhere = new_origin()
    origin.serve("/s3cret/a/feed", rss(episode(1), head="<image><url>logo.png</url></image>"))
    elsewhere.serve("/n3wkey/feed", status=302, headers={"Location": origin.url("/signed/t3mp/feed")})
    origin.serve("/signed/t3mp/feed", rss(episode(2)))
    crawler.add(origin.url("/s3cret/a/feed"), private=True)
    crawler.poll()
    change_feed(crawler.services, 1, url=elsewhere.url("/n3wkey/feed"), new_headers=None)
    crawler.poll()
    first = crawler.entries()[-1]
    assert first["enclosures"][0]["url"] == origin.url("/s3cret/a/1.mp3")
    read = bearer(crawler, Scope.READ)
    with serving(crawler) as api:
        whole, shown = (everything_readable(api, headers, first["id"]) for headers in ({}, read))
        entry = api.get(f"/v1/entries/{first['id']}", headers=read).json()
    assert set(re.findall("s3cret|n3wkey|t3mp", whole)) == {"s3cret", "n3wkey", "t3mp"}
    assert not re.findall(".{0,80}(?:s3cret|n3wkey|t3mp)", shown)
    assert [each["url"] for each in entry["enclosures"]] == [
        origin.url("/…"),
        "https://cdn.example/audio/1.mp3",
    ]
    assert entry["url"] == origin.url("/posts/1")


def test_a_public_feed_is_shown_whole(crawler, origin):
    origin.serve("/blog/a/feed", rss(episode(1)))
    crawler.add(origin.url("/blog/a/feed"), "https://ann.example/id")
    crawler.poll()
    read, [entry] = bearer(crawler, Scope.READ), crawler.entries()
    with serving(crawler) as api:
        for path in ("feeds", "events", "entries", f"entries/{entry['id']}", "readers", "feeds/1/checks"):
            assert api.get(f"/v1/{path}", headers=read).json() == api.get(f"/v1/{path}").json()


def test_a_former_url_keeps_its_secret_when_the_feed_has_turned_public(crawler, origin):
    crawler.add(origin.url("/old?token=hunter2"), private=False)
    change_feed(crawler.services, 1, url=origin.url("/new"), new_headers=None)
    with serving(crawler) as api:
        [moved] = api.get("/v1/events?types=feed.moved", headers=bearer(crawler, Scope.READ)).json()["events"]
    assert (moved["old_url"], moved["new_url"]) == (origin.url("/…"), origin.url("/new"))


def test_a_shape_that_says_nothing_gives_nothing_away(crawler):
    class Novelty(TypedDict):
        link: str
        feed: Feed

    crawler.add("https://a.example/public")
    view = {
        "link": "https://a.example/s3cret",
        "feed": crawler.feed(),
        "more": [{"x": "https://a.example/s3cret"}],
    }
    shown = masked(crawler.db, Novelty, view)
    assert "s3cret" not in json.dumps(shown) and shown["feed"] == view["feed"]


def test_an_error_and_an_answer_without_a_shape_give_nothing_away(crawler):
    router = api_router("Later")

    @router.get("/plain")
    def plain():
        return {"url": "https://a.example/s3cret"}

    @router.get("/failing")
    def failing():
        raise NotFound("nothing is at https://a.example/s3cret")

    app = create_app(crawler.services)
    app.include_router(router)
    read, write = (bearer(crawler, scope) for scope in (Scope.READ, Scope.WRITE))
    with TestClient(app) as api:
        for path in ("/v1/plain", "/v1/failing"):
            assert "s3cret" in api.get(path, headers=write).text
            assert "s3cret" not in api.get(path, headers=read).text
