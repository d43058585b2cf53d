"""Outputs, as a feed reader sees them."""

import time
from xml.etree import ElementTree

import feedparser
import httpx
import pytest

from crawler.maintenance.housekeeping import keep_house
from crawler.model import DAY, HOUR
from crawler.outputs import contents, serving
from tests.support.documents import item, rss
from tests.support.web import serving as serving_api

DATE = 1_700_000_000
ATOM = "{http://www.w3.org/2005/Atom}"


@pytest.fixture
def crawler(new_crawler, database_url):
    overrides = {"merge_checks": 1, "merge_after": 0}
    return new_crawler(database_url=database_url, policy_overrides=overrides, entry_retention_days=30)


@pytest.fixture
def api(crawler):
    with serving_api(crawler) as client:
        yield client


@pytest.fixture
def get(stack):
    """A reader, which has no token."""
    return stack.enter_context(httpx.Client(trust_env=False)).get


@pytest.fixture
def ids(get):
    def ids(output):
        """Each post's id by its title, newest first. Both formats must agree."""
        atom = ElementTree.fromstring(get(output["atom_url"]).raise_for_status().content)
        found = [(e.findtext(f"{ATOM}title"), e.findtext(f"{ATOM}id")) for e in atom.iter(f"{ATOM}entry")]
        assert found == [(each["title"], each["id"]) for each in get(output["json_url"]).json()["items"]]
        assert len({post_id for _, post_id in found}) == len(found)
        return dict(found)

    return ids


def make(api, **wanted):
    return api.post("/v1/outputs", json=wanted).raise_for_status().json()


def post(n, **fields):
    return item(n, **{"date": DATE + n * DAY} | fields)


def publish(crawler, origin, *items, path="/feed", **options):
    origin.serve(path, rss(*items, **options))
    crawler.check()


def test_both_formats_hold_the_entries_as_published(crawler, api, origin, get):
    feed_id = crawler.add(origin.url("/feed"))
    extra = '<enclosure url="https://a.example/1.mp3?a=1&amp;b" type="audio/mpeg" length="5"/>'
    extra += '<category>R&amp;D "x"</category><author>a@example.com (Ann)</author>'
    publish(crawler, origin, post(2, link=None, title="1 < 2 & \uffff3"), post(1, extra=extra), title="A & B")
    output = make(api, feed=feed_id)

    atom = feedparser.parse(get(output["atom_url"]).content)
    assert (atom.bozo, atom.version, atom.feed.title) == (False, "atom10", "A & B")
    unlinked, episode = atom.entries
    assert (unlinked.title, unlinked.link, unlinked.author) == ("1 < 2 & 3", "https://example.com/", "A & B")
    assert (episode.link, episode.author) == ("https://example.com/posts/1", "Ann")
    assert (episode.content[0].value, episode.tags[0].term) == ("<p>Text of post 1.</p>", 'R&D "x"')
    assert episode.enclosures == [
        {"href": "https://a.example/1.mp3?a=1&b", "type": "audio/mpeg", "length": "5"}
    ]

    answer = get(output["json_url"])
    assert answer.headers["Content-Type"].startswith("application/feed+json")
    episode = answer.json()["items"][1]
    assert (episode["url"], episode["date_published"]) == (
        "https://example.com/posts/1",
        "2023-11-15T22:13:20Z",
    )
    assert episode["attachments"] == [
        {"url": "https://a.example/1.mp3?a=1&b", "mime_type": "audio/mpeg", "size_in_bytes": 5}
    ]


def test_an_id_is_the_first_guid_or_link_and_outlasts_a_move(crawler, api, origin, ids):
    feed_id = crawler.add(origin.url("/feed"))
    publish(
        crawler,
        origin,
        post(5, guid="same"),
        post(4, guid="same"),
        post(3, guid=None, link=None),
        post(2, guid=None, link="/posts/2"),
        post(1, guid="no IRI & <b>"),
    )
    moved = [post(n, guid=f"new-{n}", link=f"https://new.example/{n}") for n in range(6, 0, -1)]
    publish(crawler, origin, *moved)
    assert ids(make(api, feed=feed_id)) == {
        "Post 6": "new-6",
        "Post 5": "urn:feedwright:entry:5",
        "Post 4": "same",
        "Post 3": "urn:feedwright:entry:3",
        "Post 2": "/posts/2",
        "Post 1": "no IRI & <b>",
    }


def test_a_used_guid_stays_used_when_its_entry_is_out_of_sight(crawler, api, origin, ids, clock, monkeypatch):
    monkeypatch.setattr(contents, "NEWEST", 1)
    feed_id = crawler.add(origin.url("/feed"))
    publish(crawler, origin, *(post(n, guid="same") for n in range(30, 0, -1)))
    output = make(api, feed=feed_id)
    assert ids(output) == {"Post 30": "urn:feedwright:entry:30"}
    clock(31 * DAY)
    keep_house(crawler.services)
    publish(crawler, origin, post(31, guid="same"), post(30, guid="same"))
    assert crawler.titles() == ["Post 31"]
    assert ids(output) == {"Post 31": "urn:feedwright:entry:31"}


def test_ids_outlast_a_merge(crawler, api, origin, ids):
    old, new = crawler.add(origin.url("/old"), "ann"), crawler.add(origin.url("/new"), "bob")
    origin.serve("/old", rss(*(post(n, guid=f"old-{n}") for n in (3, 2, 1))))
    publish(crawler, origin, *(post(n, guid=f"new-{n}") for n in (3, 2)), path="/new")
    outputs = [
        make(api, **each) for each in ({"feed": old}, {"feed": new}, {"reader": "ann"}, {"reader": "bob"})
    ]
    before = list(map(ids, outputs))
    origin.serve("/old", status=301, headers={"Location": "/new"})
    for _ in range(3):
        crawler.check()
    assert crawler.events("feed.merged")
    publish(crawler, origin, *(post(n, guid=f"new-{n}") for n in (4, 3, 2)), path="/new")
    for earlier, later in zip(before, map(ids, outputs), strict=True):
        assert later.items() > earlier.items() and "Post 4" in later
    assert len(api.get("/v1/outputs", params={"feed": new}).json()["outputs"]) == 2


def test_a_reader_s_list_follows_their_folder_and_has_unique_ids(crawler, api, origin, ids):
    for name in "abc":
        origin.serve(f"/{name}", rss(post(1, title=name)))
        folder = ["News"] if name != "c" else []
        api.post("/v1/subscriptions", json={"reader": "ann", "url": origin.url(f"/{name}"), "folder": folder})
    crawler.poll()
    everything, news = make(api, reader="ann"), make(api, reader="ann", folder="News")
    assert (sorted(ids(everything)), sorted(ids(news))) == (["a", "b", "c"], ["a", "b"])
    api.delete("/v1/subscriptions", params={"reader": "ann", "feed": origin.url("/a")})
    assert list(ids(news)) == ["b"]


def test_late_news_appears_and_old_posts_push_nothing_out(crawler, api, origin, ids, monkeypatch):
    monkeypatch.setattr(contents, "NEWEST", 2)
    now = time.time()
    crawler.add(origin.url("/feed"), "ann")
    posts = [item(n, date=now - (5 - n) * HOUR) for n in (3, 2, 1)]
    publish(crawler, origin, *posts)
    publish(crawler, origin, item(4, date=now - DAY / 2), *posts)
    output = make(api, reader="ann")
    assert list(ids(output)) == ["Post 3", "Post 2", "Post 4"]
    crawler.add(origin.url("/old"), "ann")
    publish(crawler, origin, post(9), post(8), path="/old")
    assert list(ids(output)) == ["Post 3", "Post 2"]


@pytest.mark.parametrize("of", [{"feed": 1}, {"reader": "ann"}])
def test_only_a_change_ends_the_304s(crawler, api, origin, get, ids, monkeypatch, of):
    crawler.add(origin.url("/feed"), "ann")
    publish(crawler, origin, post(3), post(2), post(1))
    output = make(api, **of)
    etag = get(output["atom_url"]).headers["ETag"]

    def status():
        nonlocal etag
        answer = get(output["atom_url"], headers={"If-None-Match": f'"other", W/{etag}'})
        etag = answer.headers["ETag"]
        return answer.status_code

    crawler.check()
    with monkeypatch.context() as patched:
        patched.delattr(serving, "read_contents")  # A 304 reads no entry.
        assert status() == 304
    publish(crawler, origin, post(3, extra="<views>7</views>"), post(2), post(1))
    assert status() == 304
    for change in (
        [post(3, title="Edited"), post(2), post(1)],
        [post(3), post(1)],
        [post(4), post(3), post(1)],
    ):
        publish(crawler, origin, *change)
        assert (status(), status()) == (200, 304)
    assert list(ids(output)) == ["Post 4", "Post 3", "Post 1"]


def test_no_output_holds_a_private_feed_s_address(crawler, api, origin, get, ids):
    for path in ("/SECRET/feed", "/feed?token=SECRET"):
        url = origin.url(path)
        feed_id = crawler.add(url, path, private=True)
        quoting = [
            post(n, guid=f"{url}#{n}", link=url, description=f'<a href="{url}">feed</a>') for n in (2, 1)
        ]
        body = rss(
            *quoting, title=url, head=f"<description>At {url}</description><image><url>{url}</url></image>"
        )
        files = '<enclosure url="https://cdn.example/1.mp3"/><enclosure url="1.mp3?token=SECRET"/></item>'
        origin.serve(path, body.replace("https://example.com/", url).replace("</item>", files))
        crawler.poll()
        for output in (make(api, feed=feed_id), make(api, reader=path)):
            assert len(ids(output)) == 2
            assert len(get(output["json_url"]).json()["items"][0]["attachments"]) == 1
            assert "SECRET" not in get(output["atom_url"]).text + get(output["json_url"]).text


@pytest.mark.parametrize(
    ("url", "headers", "is_whole"),
    [
        ("http://{}/show/feed?token=SECRET", None, True),
        ("http://ann:SECRET@{}/show/feed", None, True),
        ("http://{}/show/feed", {"Cookie": "SECRET"}, True),
        ("http://{}/show/feed", None, False),  # Only `show` can be its secret.
    ],
)
def test_a_private_feed_s_posts_are_whole_if_its_path_is_not_the_secret(
    crawler, api, origin, get, url, headers, is_whole
):
    url, link = url.format(httpx.URL(origin.url("/")).netloc.decode()), origin.url("/show/1")
    body = rss(post(1, guid=link, link=link)).replace("</item>", '<enclosure url="1.mp3"/></item>')
    origin.serve(httpx.URL(url).raw_path.decode(), body)
    feed = api.post(
        "/v1/subscriptions", json={"reader": "a", "url": url, "headers": headers, "private": True}
    )
    crawler.poll()
    served = get(make(api, feed=feed.json()["id"])["json_url"])
    [shown] = served.json()["items"]
    files = [each["url"] for each in shown.get("attachments", ())]
    assert ((shown["id"], shown["url"], files) == (link, link, [f"{link}.mp3"])) == is_whole
    assert "SECRET" not in served.text and (is_whole or "/show/" not in served.text)


def test_an_output_ends_when_it_is_revoked_or_its_feed_or_reader_is_erased(crawler, api, origin, get):
    feed_id = crawler.add(origin.url("/feed"), "ann")
    publish(crawler, origin, 1)
    outputs = [make(api, feed=feed_id), make(api, reader="ann"), make(api, feed=origin.url("/feed"))]
    secret = outputs[0]["atom_url"].split("/")[-2]
    with crawler.db.read() as tx:
        assert secret not in str(tx.connection.exec_driver_sql("SELECT * FROM outputs").all())
    assert api.get("/v1/feeds", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    for ended, path in enumerate(
        [f"/v1/outputs/{outputs[0]['id']}", "/v1/readers/ann", f"/v1/feeds/{feed_id}"]
    ):
        listed = api.get("/v1/outputs")
        assert len(listed.json()["outputs"]) == 3 - ended and secret not in listed.text
        assert [get(each["json_url"]).status_code for each in outputs] == [404] * ended + [200] * (3 - ended)
        api.delete(path).raise_for_status()
    assert get(outputs[2]["atom_url"]).status_code == 404
    with crawler.db.read() as tx:
        assert not tx.connection.exec_driver_sql("SELECT * FROM output_guids").all()


def test_what_cannot_be_an_output_is_refused(crawler, api):
    feed_id = crawler.add("https://a.example/feed", "ann")
    api.delete("/v1/subscriptions", params={"reader": "ann", "feed": feed_id})
    for wanted, cause in [
        ({"feed": feed_id}, "no active reader"),
        ({}, "either"),
        ({"feed": feed_id, "reader": "ann"}, "either"),
        ({"feed": feed_id, "folder": "News"}, "belongs to a reader"),
        ({"reader": "nobody"}, "no reader"),
    ]:
        assert cause in api.post("/v1/outputs", json=wanted).json()["error"]["message"]


def test_the_commands_make_an_output_that_the_log_never_names(processes, origin, get):
    origin.serve("/feed", rss(1))
    server = processes.start("run", origin.url("/feed"), log_level="debug")
    processes.ready(server)
    [made] = processes.json("output", "add", "--reader", "local")
    assert get(made["json_url"]).status_code == 200
    assert made["id"] in processes.run("output", "list").stdout
    processes.run("output", "remove", made["id"])
    assert get(made["json_url"]).status_code == 404
    assert made["json_url"].split("/")[-2] not in server.log.read_text()
