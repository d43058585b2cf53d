import pytest

from crawler.model import DAY, HOUR
from crawler.subscriptions.readers import update_reader
from tests.support.documents import item, rss


def redirect(origin, path, status, target):
    origin.serve(path, status=status, headers={"Location": target})


@pytest.mark.parametrize(
    ("first", "second", "kept"), [(301, 302, "/b"), (302, 301, "/a"), (308, 301, "/c"), (307, 303, "/a")]
)
def test_only_the_leading_permanent_hops_are_remembered(crawler, origin, first, second, kept):
    redirect(origin, "/a", first, "/b")
    redirect(origin, "/b", second, "/c")
    origin.serve("/c", rss(1), headers={"ETag": "c"})
    crawler.add(origin.url("/a"))
    crawler.poll()
    crawler.check()
    assert crawler.feed(origin.url("/a"))["url"] == origin.url(kept)
    assert len(crawler.events("feed.moved")) == (kept != "/a")
    assert [request.path for request in origin.requests if request.headers["If-None-Match"]] == ["/c"]


def test_a_move_to_another_host_announces_nothing_again(each_crawler, new_origin):
    old, new = new_origin(), new_origin()
    old.serve("/feed", rss(item(link="/one", title="One"), item(guid="two")))
    each_crawler.add(old.url("/feed"))
    each_crawler.poll()
    redirect(old, "/feed", 301, new.url("/feed"))
    new.serve("/feed", rss(item(link="/one", title="One", extra=" "), item(guid="two", extra=" ")))
    each_crawler.check()
    each_crawler.check()
    assert each_crawler.event_types() == ["entry.created", "entry.created", "feed.moved"]
    assert (len(old.requests), len(new.requests), each_crawler.add(old.url("/feed"), "b")) == (2, 2, 1)


def test_a_301_to_a_maintenance_page_is_not_remembered(crawler, origin):
    redirect(origin, "/feed", 301, "/sorry")
    origin.serve("/sorry", "<html>Back soon</html>")
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert (crawler.feed()["state"], crawler.feed()["url"]) == ("failing", origin.url("/feed"))


def test_feeds_without_entries_merge_at_once(each_crawler, origin):
    for path in ("/a", "/b"):
        redirect(origin, path, 301, "/c")
        each_crawler.add(origin.url(path), reader=path)
    origin.serve("/c", rss(1))
    each_crawler.poll()
    [feed] = each_crawler.feeds()
    assert (feed["url"], feed["subscribers"], each_crawler.status()["feeds"]) == (origin.url("/c"), 2, 1)
    assert {each_crawler.feed(name)["id"] for name in (1, 2, origin.url("/a"), origin.url("/b"))} == {
        feed["id"]
    }
    assert (
        each_crawler.titles()
        == each_crawler.titles(reader="/a")
        == each_crawler.titles(reader="/b")
        == ["Post 1"]
    )


def test_feeds_with_entries_merge_after_three_checks_and_a_day(each_crawler, origin, clock):
    crawler = each_crawler
    origin.serve("/a", rss(2, 1))
    origin.serve("/b", rss(2, 0), headers={"ETag": "first"})
    update_reader(crawler.services.feeds, "ann", plan="pro")
    a, b = crawler.add(origin.url("/a"), "ann", boost=True), crawler.add(origin.url("/b"), "bob")
    crawler.poll()
    redirect(origin, "/a", 301, "/b")
    origin.serve("/b", rss(3, 2), headers={"ETag": "second"})
    for _ in range(3):
        crawler.check()
        clock(HOUR)
    assert len(crawler.feeds()) == 2

    # The old feed finds a post first, in the very check that merges it.
    clock(DAY)
    origin.serve("/b", rss(4, 3))
    crawler.check(a)
    origin.serve("/b", rss(5, 4, 1))
    crawler.check()

    merged, post_1_paired = crawler.events("feed.merged")
    assert len(post_1_paired["entry_map"]) == 1
    assert (merged["feed_id"], merged["merged_into"], merged["feed"]["subscribers"]) == (a, b, 2)
    assert crawler.record(b).audience.boosted
    everything = [f"Post {n}" for n in range(6)]
    assert crawler.titles(reader="ann") == crawler.titles(reader="bob") == everything
    assert crawler.titles(feed_id=a) == crawler.titles(feed_id=b) == everything
    followed, announced = a, {}
    for event in crawler.events():
        followed = event.get("merged_into", followed)
        if event["type"] == "entry.created" and event["feed_id"] == followed:
            announced[event["entry_id"]] = event["entry"]["title"]
        for old_id, new_id in event.get("entry_map", {}).items():
            announced[new_id] = announced.pop(int(old_id))
    assert sorted(announced.values()) == everything[1:]


def test_a_private_feed_is_never_merged_or_joined(crawler, origin):
    origin.serve("/public", rss(1))
    origin.serve("/later", rss(2))
    redirect(origin, "/a", 301, "/public")
    redirect(origin, "/b", 301, "/later")
    crawler.add(origin.url("/public"))
    crawler.add(origin.url("/a"), "ann", private=True)
    crawler.add(origin.url("/b?token=1"), "bob", private=True)
    crawler.poll()
    assert crawler.add(origin.url("/later")) == 4
    assert len(crawler.feeds()) == 4


def test_a_feed_merged_twice_keeps_the_entries_of_each_stage(hasty, origin):
    crawler = hasty
    for number, path in enumerate(("/a", "/b", "/c")):
        origin.serve(path, rss(number))
        crawler.add(origin.url(path), reader=path)
    crawler.poll()
    for old, new, post in [("/a", "/b", 11), ("/b", "/c", 22)]:
        redirect(origin, old, 301, new)
        crawler.check()
        crawler.check()
        origin.serve(new, rss(post))
        crawler.check()
    assert crawler.feed(1)["id"] == 3
    assert (
        crawler.titles(feed_id=1) == crawler.titles(reader="/a") == [f"Post {n}" for n in (0, 1, 11, 2, 22)]
    )


@pytest.fixture
def hasty(new_crawler):
    return new_crawler(policy_overrides={"merge_checks": 2, "merge_after": 0})


def test_a_merge_waits_until_the_old_feed_has_caught_up(hasty, origin):
    for path in ("/a", "/b"):
        origin.serve(path, rss(1))
        hasty.add(origin.url(path), reader=path)
    hasty.poll()
    redirect(origin, "/a", 301, "/b")
    for posts, feed_id in [([2, 1], 2), ([1], 1), ([1], 1), ([2, 1], 1)]:
        origin.serve("/b", rss(*posts))
        hasty.check(feed_id)
    assert (len(hasty.feeds()), hasty.titles(reader="/a")) == (1, ["Post 1", "Post 2"])


def test_a_merge_into_an_empty_feed_leaves_it_working(hasty, origin):
    for path, posts in [("/a", [1]), ("/b", [])]:
        origin.serve(path, rss(*posts))
        hasty.add(origin.url(path))
    hasty.poll()
    redirect(origin, "/a", 301, "/b")
    hasty.check()
    hasty.check()
    origin.serve("/b", rss(2, 1))
    hasty.check()
    assert (len(hasty.feeds()), hasty.titles()) == (1, ["Post 1", "Post 2"])


def test_a_private_feed_moves_with_its_token(crawler, origin):
    redirect(origin, "/a", 301, "/b?token=1")
    origin.serve("/b", rss(1))
    crawler.add(origin.url("/a?token=1"), private=True)
    crawler.poll()
    assert crawler.feed(origin.url("/b?token=1"))["url"] == origin.url("/b?token=1")


def test_a_missing_feed_is_not_replaced_by_the_front_pages(crawler, origin):
    redirect(origin, "/tag/feed", 302, "/")
    origin.serve("/", '<html><link rel="alternate" type="application/rss+xml" href="/main"></html>')
    crawler.add(origin.url("/tag/feed"))
    crawler.poll()
    assert (crawler.feed()["cause"], origin.hits("/main")) == ("not_a_feed", [])


def test_validators_do_not_cross_to_another_query(crawler, origin):
    crawler.add(origin.url("/feed"))
    for number in (1, 2):
        redirect(origin, "/feed", 302, f"/file?id={number}")
        origin.serve(f"/file?id={number}", rss(number), headers={"ETag": "1"})
        crawler.check()
    assert crawler.titles() == ["Post 1", "Post 2"]
