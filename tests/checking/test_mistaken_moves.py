"""A permanent redirect that the publisher did not mean, and mends."""

import time

import pytest

from crawler.checking.repointing import change_feed
from crawler.model import DAY, HOUR
from crawler.politeness import choices
from tests.support.documents import item, rss


def redirect(origin, path, target):
    origin.serve(path, status=301, headers={"Location": target})


def start(crawler, origin, **options):
    origin.serve("/feed", rss(2, 1))
    origin.serve("/other", rss(12, 11), headers={"ETag": "other"})
    crawler.add(origin.url("/feed"), **options)
    crawler.poll()


def test_a_redirect_to_another_feed_is_followed_but_not_remembered(each_crawler, origin, clock):
    crawler = each_crawler
    start(crawler, origin)
    for post in (3, 4):  # The second time, the feed has stored the other one's posts.
        redirect(origin, "/feed", "/other")
        crawler.check()
        origin.serve("/other", status=500)
        crawler.check()
        origin.serve("/other", rss(10 + post, 12, 11))
        crawler.check()
        origin.serve("/feed", rss(post, 2))
        crawler.check()
        clock(2 * DAY)
    assert (crawler.feed()["url"], crawler.events("feed.moved")) == (origin.url("/feed"), [])
    assert crawler.titles() == sorted(f"Post {n}" for n in (1, 2, 3, 4, 11, 12, 13, 14))


def test_it_is_remembered_after_three_checks_and_a_day(crawler, origin, clock):
    start(crawler, origin)
    redirect(origin, "/feed", "/other")
    for _ in range(3):
        crawler.check()
        clock(HOUR)
    assert crawler.feed()["url"] == origin.url("/feed")
    clock(DAY)
    crawler.check()
    assert (crawler.feed()["url"], len(crawler.events("feed.moved"))) == (origin.url("/other"), 1)


def test_a_redirect_that_is_mended_to_the_right_place_is_remembered_at_once(crawler, origin, clock):
    start(crawler, origin)
    origin.serve("/right", rss(3, 2))
    origin.serve("/also-wrong", rss(13, 12))
    for target in ("/other", "/also-wrong", "/right"):
        redirect(origin, "/feed", target)
        crawler.check()
        clock(HOUR)
    assert [event["new_url"] for event in crawler.events("feed.moved")] == [origin.url("/right")]


def test_a_guid_that_both_feeds_use_is_no_shared_post(crawler, origin):
    start(crawler, origin)
    redirect(origin, "/feed", "/other")
    for newest in (12, 13):
        origin.serve("/other", rss(newest, item(11, guid="urn:example:1")))
        crawler.check()
    assert crawler.feed()["url"] == origin.url("/feed")


def test_posts_that_a_302_has_brought_in_do_not_vouch_for_a_301(crawler, origin):
    start(crawler, origin)
    for status in (302, 302, 301):
        origin.serve("/feed", status=status, headers={"Location": "/other"})
        crawler.check()
    assert crawler.feed()["url"] == origin.url("/feed")


@pytest.mark.parametrize("status", [301, 302])
def test_what_was_posted_during_the_mistake_is_news(crawler, origin, status):
    days_old = {1: 9, 2: 3, 3: 2, 11: 0}
    post = {n: item(n, date=time.time() - days * DAY) for n, days in days_old.items()}
    origin.serve("/feed", rss(post[1]))
    origin.serve("/other", rss(post[11]))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    origin.serve("/feed", status=status, headers={"Location": "/other"})
    crawler.check()
    origin.serve("/feed", rss(post[3], post[2], post[1]))
    crawler.check()
    assert [entry["title"] for entry in crawler.entries() if entry["backfill"]] == ["Post 1"]


@pytest.fixture
def new_host(new_origin, origin):
    return new_origin()


def move(crawler, origin, new_host, **options):
    """The feed moves to a copy of itself, and the publisher then takes the redirect away."""
    start(crawler, origin, **options)
    new_host.serve("/feed", rss(2, 1))
    redirect(origin, "/feed", new_host.url("/feed"))
    crawler.check()
    assert crawler.feed()["url"] == new_host.url("/feed")
    origin.serve("/feed", rss(3, 2, 1))
    origin.requests.clear()


def test_a_feed_that_goes_soon_after_a_move_goes_back(each_crawler, origin, new_host):
    crawler = each_crawler
    move(crawler, origin, new_host)
    new_host.serve("/feed", status=410)
    crawler.check()
    [feed] = crawler.feeds()
    assert (feed["url"], feed["state"], crawler.status()["feeds"]) == (origin.url("/feed"), "active", 1)
    assert crawler.event_types()[3:] == ["feed.gone", "feed.moved", "entry.created", "feed.recovered"]


@pytest.mark.parametrize("status", [404, 500])
def test_so_does_one_that_fails_for_a_day(crawler, origin, new_host, clock, status):
    move(crawler, origin, new_host)
    clock(20 * DAY)
    new_host.serve("/feed", status=status)
    for _ in range(2):
        crawler.check()
        clock(13 * HOUR)
    assert not origin.requests
    crawler.check()
    assert (crawler.feed()["url"], crawler.titles()) == (origin.url("/feed"), ["Post 1", "Post 2", "Post 3"])


@pytest.mark.parametrize("answer", [{"body": rss(7)}, {"status": 404}], ids=["other posts", "dead"])
def test_the_former_url_is_asked_once_and_must_list_the_feeds_posts(crawler, origin, new_host, clock, answer):
    move(crawler, origin, new_host)
    origin.serve("/feed", **answer)
    new_host.serve("/feed", status=404)
    for _ in range(4):
        crawler.check()
        clock(DAY + HOUR)
    [feed] = crawler.feeds()
    assert (feed["url"], len(origin.requests), crawler.titles()) == (
        new_host.url("/feed"),
        1,
        ["Post 1", "Post 2"],
    )


@pytest.mark.parametrize("why", ["long ago", "private", "repointed", "opted out", "device"])
def test_the_former_url_is_left_alone(new_crawler, origin, new_host, clock, why):
    crawler = new_crawler(policy="device" if why == "device" else "service")
    move(crawler, origin, new_host, private=why == "private")
    new_host.serve("/feed", status=410)
    if why == "long ago":
        clock(31 * DAY)
    elif why == "repointed":
        new_host.serve("/next", status=410)
        change_feed(crawler.services, 1, url=new_host.url("/next"), new_headers=None)
    elif why == "opted out":
        choices.record_choice(crawler.services.feeds, "127.0.1.2")
    crawler.check()
    assert (crawler.feed()["state"] in ("gone", "opted_out"), origin.requests) == (True, [])


def test_another_sites_posts_overwrite_none_that_have_their_guids(crawler, origin):
    def site(name, *titles):
        return rss(
            *(
                item(
                    guid=f"post-{n}", link=f"https://{name}.example/{n}", title=title, date=1_700_000_000 + n
                )
                for n, title in reversed(list(enumerate(titles)))
            )
        )

    ours, theirs = ["Sowing beans", "Frost tonight", "Our first leeks"], ["Ferry cancelled", "Mayor quits"]
    origin.serve("/feed", site("blog", *ours[:1]))
    origin.serve("/other", site("paper", *theirs))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    redirect(origin, "/feed", "/other")
    crawler.check()
    origin.serve("/feed", site("blog", *ours))
    crawler.check()
    assert crawler.titles() == sorted(ours + theirs)
    assert set(crawler.event_types()) == {"entry.created"}
