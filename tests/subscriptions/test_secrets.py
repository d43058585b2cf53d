"""A URL that surely holds a secret is private without anybody asking."""

import json

import pytest
from alembic import command
from sqlalchemy import MetaData, insert

from crawler.checking.repointing import change_feed
from crawler.maintenance.erasing import forget_reader
from crawler.store import feeds, views
from crawler.store.database import Database
from crawler.store.migrations import configure
from crawler.subscriptions.changes import change_subscription
from crawler.subscriptions.subscribing import unsubscribe
from tests.support.documents import rss
from tests.support.web import serving
from tests.websub.test_migration import blank_row

URL = "https://site.example/feed?token=hunter2"


def test_it_is_private_however_it_is_subscribed_to_and_goes_with_its_reader(each_crawler):
    with serving(each_crawler) as api:
        assert api.post("/v1/subscriptions", json={"reader": "ann", "url": URL}).json()["private"]
        api.post("/v1/opml?reader=ann&private=false", content=URL + "a").raise_for_status()
        bulk = {"reader": "ann", "private": False, "subscriptions": [{"url": URL + "b"}]}
        api.post("/v1/subscriptions/bulk", json=bulk).raise_for_status()
        listed = api.get("/v1/subscriptions?reader=ann").json()["subscriptions"]
    assert [(each["private"], each["feed"]["private"]) for each in listed] == [(True, True)] * 3
    forget_reader(each_crawler.services, "ann")
    assert each_crawler.feeds() == []


@pytest.mark.parametrize("way_out", ["at once", "subscribing again", "a change"])
def test_the_way_out_sticks(crawler, origin, way_out):
    url = origin.url("/old?token=1234")
    wanted = {"reader": "ann", "url": url}
    origin.serve("/old", status=301, headers={"Location": "/new?token=5678"})
    origin.serve("/new", rss(1))
    with serving(crawler) as api:
        if way_out != "at once":
            api.post("/v1/subscriptions", json=wanted)
        api.request(
            "PATCH" if way_out == "a change" else "POST",
            "/v1/subscriptions",
            json=wanted | {"private": False},
        )
        api.post("/v1/subscriptions", json=wanted).raise_for_status()
        api.post("/v1/opml?reader=ann", content=url).raise_for_status()
        api.patch("/v1/subscriptions", json=wanted | {"title": "Mine"}).raise_for_status()
        crawler.poll()
        [subscription] = api.get("/v1/subscriptions?reader=ann").json()["subscriptions"]
    assert subscription["feed"]["url"] == origin.url("/new?token=5678")
    assert (subscription["private"], subscription["feed"]["private"]) == (False, False)


def test_one_readers_word_does_not_give_away_anothers_secret(each_crawler):
    each_crawler.add(URL, "ann")
    each_crawler.add(URL, "bob", private=False)
    assert each_crawler.feed()["private"]
    unsubscribe(each_crawler.services, "ann", 1)
    assert not each_crawler.feed()["private"]
    each_crawler.add(URL, "cy")
    assert each_crawler.feed()["private"]


def test_privacy_that_was_asked_for_ends_only_by_a_change(crawler):
    crawler.add(URL, private=True)
    crawler.add(URL, private=False)
    assert crawler.feed()["private"]
    assert not change_subscription(crawler.services.feeds, "local", 1, {"private": False})["feed"]["private"]


@pytest.mark.parametrize("way", ["redirect", "page", "repoint"])
def test_a_feed_that_is_led_to_a_secret_turns_private(crawler, origin, way):
    secret = origin.url("/members?auth=hunter2")
    origin.serve("/members", rss("<item><guid>1</guid><link>#1</link></item>"))
    if way == "redirect":
        origin.serve("/start", status=301, headers={"Location": secret})
    else:
        page = f'<html><head><link rel="alternate" type="application/rss+xml" href="{secret}"></head></html>'
        origin.serve("/start", page, headers={"Content-Type": "text/html"})
    for reader in ("ann", "bob"):
        crawler.add(origin.url("/start"), reader)
    if way == "repoint":
        change_feed(crawler.services, 1, url=secret, new_headers=None)
    crawler.poll()
    unsubscribe(crawler.services, "ann", 1)
    assert (crawler.feed()["url"], crawler.feed()["private"]) == (secret, True)
    assert crawler.entries()[0]["url"] == origin.url("/#1")


def test_a_temporary_redirects_secret_enters_no_entry(crawler, origin):
    origin.serve("/feed", status=302, headers={"Location": "/signed?token=hunter2"})
    origin.serve("/signed", rss("<item><guid>1</guid><link>#1</link></item>"))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert crawler.entries()[0]["url"] == origin.url("/#1")


def test_stored_ones_turn_private_and_leave_their_hubs(database_url, stack):
    db, schema = Database(database_url), MetaData()
    stack.callback(db.close)
    rows = {1: URL, 2: "https://www.youtube.com/feeds/videos.xml?channel_id=UCx1y2z3a4b5c6d7e8f9g0hi"}
    with db.write() as tx:
        command.upgrade(configure(tx.connection), "0018")
        schema.reflect(tx.connection, only=["feeds", "schedules", "subscriptions", "events"])

        def store(name, **values):
            tx.execute(insert(schema.tables[name]).values(blank_row(schema.tables[name]) | values))

        for feed_id, url in rows.items():
            store("feeds", id=feed_id, url=url, hub_url="https://hub.example/")
            store("schedules", id=feed_id, merge_target=3)
            store("subscriptions", reader_id="ann", feed_id=feed_id)
        moved = json.dumps({"old_url": "https://old.example/s3cret/feed", "new_url": URL})
        store("events", id=1, feed_id=1, type="feed.moved", detail=moved)
    db.migrate()
    with db.read() as tx:
        secret, public = sorted(feeds.load(tx, rows), key=lambda feed: feed.id)
        assert [each["private"] for each in views.subscription_page(tx, "ann", after=0, limit=9)] == [
            True,
            False,
        ]
    assert (secret.private, bool(secret.push.hub_due_at), secret.merge.merge_target) == (True, True, None)
    assert (public.private, public.push.hub_due_at, public.merge.merge_target) == (False, None, 3)
    assert secret.redirects.secret_addresses == ("https://old.example/s3cret/feed",)


def test_the_commands_presume_it_too(processes, tmp_path):
    (tmp_path / "list.txt").write_text(URL)
    processes.run("import", tmp_path / "list.txt")
    assert "hunter2" not in processes.run("add", URL + "a").stdout
    processes.run("add", URL + "b", "--no-private")
    assert [feed["private"] for feed in processes.crawler.feeds()] == [True, True, False]


@pytest.mark.parametrize("secret", ["/from?token=hunter2", "/to?token=hunter2"])
def test_a_private_feed_is_merged_neither_way(crawler, origin, secret):
    source, target = (secret, "/to") if secret.startswith("/from") else ("/from", secret)
    origin.serve("/from", status=301, headers={"Location": target})
    origin.serve("/to", rss(1))
    ids = [crawler.add(origin.url(path), reader) for path, reader in [(target, "ann"), (source, "bob")]]
    crawler.poll()
    assert [crawler.feed(feed_id)["id"] for feed_id in ids] == ids


def test_a_former_url_with_a_secret_splits_off_as_a_private_feed(crawler, origin):
    origin.serve("/members", rss(2))
    origin.serve("/free", rss(1))
    secret = origin.url("/members?token=hunter2")
    crawler.add(secret, "ann", private=False)
    change_feed(crawler.services, 1, url=origin.url("/free"), new_headers=None)
    crawler.poll()
    crawler.add(secret, "bob")
    crawler.poll()
    with crawler.db.read() as tx:
        [bobs] = views.subscription_page(tx, "bob", after=0, limit=9)
    assert (bobs["feed"]["url"], bobs["private"], bobs["feed"]["private"]) == (secret, True, True)
    assert not crawler.feed(1)["private"]


def test_its_error_is_stored_without_its_path(crawler, origin):
    origin.serve("/s3cret", status=302, headers={"Location": "http://127.0.1.1:port/s3cret"})
    crawler.add(origin.url("/s3cret?token=hunter2"))
    crawler.poll()
    assert "s3cret" not in crawler.record().health.error
