"""Podcasts that move by `itunes:new-feed-url`."""

import pytest

from crawler.model import DAY, HOUR
from tests.support.documents import rss


def show(*episodes, moved_to=None):
    tag = f'<i:new-feed-url xmlns:i="http://www.itunes.com/dtds/podcast-1.0.dtd">{moved_to}</i:new-feed-url>'
    return rss(*episodes, head=tag if moved_to else "")


@pytest.fixture
def hosts(crawler, new_origin):
    old, new = new_origin(), new_origin()
    old.serve("/show", show(1))
    crawler.add(old.url("/show"))
    crawler.poll()
    return old, new


@pytest.mark.parametrize("names_itself", [False, True])
def test_a_show_moves_to_the_address_that_it_names(crawler, hosts, names_itself):
    old, new = hosts
    old.serve("/show", show(1, moved_to=new.url("/show")))
    new.serve("/show", show(2, 1, moved_to=new.url("/show") if names_itself else None))
    for _ in range(2):
        crawler.check()
    assert crawler.feed(old.url("/show"))["url"] == new.url("/show")
    # Naming itself is the feed's first `itunes:` element, which makes it a show.
    becomes_a_show = ["feed.updated"] * names_itself
    assert crawler.event_types() == ["entry.created", "feed.moved", "entry.created", *becomes_a_show]
    assert (len(old.requests), len(new.requests)) == (2, 2)


def test_a_chain_of_announcements_and_redirects_is_followed_to_its_end(crawler, hosts):
    old, new = hosts
    old.serve("/show", show(1, moved_to=new.url("/a")))
    new.serve("/a", show(1, moved_to=new.url("/b")))
    new.serve("/b", status=301, headers={"Location": "/c"})
    new.serve("/c", show(2, 1, moved_to=new.url("/b")))
    crawler.check()
    assert (crawler.feed()["url"], crawler.titles()) == (new.url("/c"), ["Post 1", "Post 2"])


@pytest.mark.parametrize("target", ["dead", "page", "names the old", "redirects back"])
def test_a_dead_or_circular_target_leaves_the_old_address_in_use(crawler, hosts, target):
    old, new = hosts
    old.serve("/show", show(2, 1, moved_to=new.url("/show")))
    answers = {
        "dead": {"status": 404},
        "page": {"body": "<html>Soon</html>"},
        "names the old": {"body": show(9, moved_to=old.url("/show"))},
        "redirects back": {"status": 301, "headers": {"Location": old.url("/show")}},
    }
    new.serve("/show", **answers[target])
    crawler.check()
    feed = crawler.feed()
    assert (feed["url"], feed["state"], crawler.titles()) == (
        old.url("/show"),
        "active",
        ["Post 1", "Post 2"],
    )


def test_a_target_that_comes_alive_is_found_behind_the_old_addresss_304(crawler, hosts, clock):
    old, new = hosts
    old.serve("/show", show(1, moved_to=new.url("/show")), headers={"ETag": '"last"'})
    crawler.add(old.url("/show"), interval_seconds=HOUR)
    crawler.check()
    new.serve("/show", show(2, 1))
    clock(2 * HOUR)
    crawler.poll()
    assert (len(old.requests), len(new.requests)) == (3, 1)
    clock(5 * HOUR)
    crawler.poll()
    assert crawler.feed()["url"] == new.url("/show")


def test_a_target_that_is_ours_already_is_merged_with_as_after_a_301(crawler, hosts, clock):
    old, new = hosts
    old.serve("/show", show(1, moved_to=new.url("/show")))
    new.serve("/show", show(2, 1))
    target = crawler.add(new.url("/show"), "ann")
    for _ in range(4):
        crawler.check()
        clock(DAY / 2)
    assert [feed["id"] for feed in crawler.feeds()] == [target]


def test_a_private_feed_never_follows(crawler, new_origin):
    old, new = new_origin(), new_origin()
    old.serve("/show", show(1, moved_to=new.url("/show")))
    new.serve("/show", show(2))
    crawler.add(old.url("/show"), private=True)
    crawler.poll()
    assert (crawler.feed()["url"], new.requests) == (old.url("/show"), [])


def test_a_chain_that_ends_at_a_dead_address_stops_at_the_last_that_works(crawler, hosts):
    old, new = hosts
    old.serve("/show", show(1, moved_to=new.url("/a")))
    new.serve("/a", show(2, 1, moved_to=new.url("/dead")))
    crawler.check()
    assert (crawler.feed()["url"], len(crawler.entries())) == (new.url("/a"), 2)
