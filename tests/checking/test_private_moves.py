"""Knowing where a private feed leads must not be enough to read it."""

import pytest
from alembic import command
from sqlalchemy import text

from crawler.policy.urls import url_key
from crawler.store.database import Database
from crawler.store.migrations import configure
from tests.support.documents import rss


@pytest.mark.parametrize(
    ("secret", "public", "remembered"),
    [
        ("/SECRET/f?format=rss", "/public?format=rss", False),
        ("/SECRET/f", "/public", False),
        ("/f?token=SECRET", "/f?format=rss", False),
        ("/SECRET/f?key=guest", "/public?key=guest", True),
    ],
)
def test_the_url_that_a_private_feed_leads_to_is_another_feed(
    each_crawler, origin, secret, public, remembered
):
    crawler = each_crawler
    origin.serve(secret, rss(1, 0))
    private = crawler.add(origin.url(secret), "ann", private=True)
    crawler.poll()
    origin.serve(secret, status=301, headers={"Location": public})
    origin.serve(public, rss(2, 1))
    crawler.check()
    assert crawler.feed(private)["url"] == origin.url(public if remembered else secret)

    assert crawler.add(origin.url(public), "eve") != private
    crawler.poll()
    crawler.check()
    assert crawler.titles(reader="eve") == ["Post 1", "Post 2"]
    assert crawler.titles(reader="ann") == ["Post 0", "Post 1", "Post 2"]
    assert crawler.add(origin.url(secret), "bob") == private


@pytest.mark.parametrize("user", ["", "guest:guest@"])
def test_a_secret_in_the_host_name_is_kept_too(each_crawler, new_origin, user):
    secret, public = new_origin(), new_origin()
    public_url = public.url("/feed").replace("//", "//" + user)
    secret.serve("/feed", rss(1))
    private = each_crawler.add(secret.url("/feed").replace("//", "//" + user), "ann", private=True)
    each_crawler.poll()
    secret.serve("/feed", status=301, headers={"Location": public_url})
    public.serve("/feed", rss(2, 1))
    each_crawler.check()
    assert each_crawler.add(public_url, "ann") == private
    assert each_crawler.add(public_url, "eve", private=True) != private
    assert each_crawler.titles(reader="eve") == []


@pytest.mark.parametrize("public_first", [True, False])
def test_a_private_page_goes_on_giving_the_feed_that_it_links_to(each_crawler, origin, public_first):
    crawler = each_crawler
    origin.serve("/SECRET/", '<html><link rel="alternate" type="application/rss+xml" href="/feed"></html>')
    origin.serve("/feed", rss(1))
    if public_first:
        crawler.add(origin.url("/feed"), "eve")
    private = crawler.add(origin.url("/SECRET/"), "ann", private=True)
    crawler.poll()
    assert crawler.add(origin.url("/feed"), "eve") != private
    origin.serve("/feed", rss(2, 1))
    crawler.check()
    assert crawler.titles(reader="ann") == ["Post 1", "Post 2"]


def test_an_upgrade_restricts_the_urls_of_private_feeds_that_moved(database_url, stack):
    db = Database(database_url)
    stack.callback(db.close)
    stored = {
        1: (True, ["https://a.test/public?format=rss", "https://a.test/SECRET/f?format=rss"]),
        2: (True, ["https://b.test/SECRET", "http://b.test/SECRET"]),
        3: (False, ["https://c.test/new", "https://c.test/old"]),
    }
    new_feed = (
        "INSERT INTO feeds (id, url, private, recent_posts, stored, listed) VALUES (:id, :url, :p, '', 0, 0)"
    )
    with db.write() as tx:
        command.upgrade(configure(tx.connection), "0001")
        for feed_id, (private, names) in stored.items():
            tx.execute(text(new_feed), {"id": feed_id, "url": names[0], "p": private})
            for url in names:
                tx.execute(
                    text("INSERT INTO feed_urls VALUES (:key, :id)"), {"key": url_key(url), "id": feed_id}
                )
    db.migrate()
    with db.read() as tx:
        assert tx.execute(text("SELECT feed_id FROM feed_urls WHERE restricted")).scalars().all() == [1, 1]
