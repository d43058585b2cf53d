"""Closing a gap from older pages. `test_wordpress.py` does the same with the real thing."""

import time
from urllib.parse import parse_qs, urlsplit

import pytest

from crawler.archives.walking import request_walk
from crawler.model import DAY, HOUR, MINUTE
from crawler.subscriptions.subscribing import unsubscribe
from tests.support.documents import item, rss

WORDPRESS = "<generator>https://wordpress.org/?v=6.1</generator>"


class Blog:
    """Lists `size` posts to a page. Post 100 is dated now, and each lower number an hour earlier."""

    def __init__(self, crawler, origin, head=WORDPRESS, size=10):
        self.crawler, self.origin, self.head, self.size = crawler, origin, head, size
        self.now, self.numbers = time.time(), range(1, 13)
        # Stands in for the answer to a page after the first.
        self.older_pages = None
        origin.route("/feed", self._answer)
        crawler.add(origin.url("/feed?tag=a%2Fb"))
        crawler.poll()
        self.seen = len(crawler.events())

    def _answer(self, request):
        page = int(parse_qs(urlsplit(request.path).query).get("paged", [1])[0])
        if page > 1 and self.older_pages:
            return self.older_pages(page)
        return self.page(page)

    def page(self, page):
        listed = sorted(self.numbers, reverse=True)[(page - 1) * self.size : page * self.size]
        items = (item(n, date=self.now - (100 - n) * HOUR) for n in listed)
        return (200, {}, rss(*items, head=self.head.format(next=page + 1))) if listed else (404, {}, "")

    def post_up_to(self, number):
        self.numbers = range(1, number + 1)
        self.crawler.check()
        self.crawler.run_jobs()
        return self

    @property
    def news(self):
        created = [event for event in self.crawler.events()[self.seen :] if event["type"] == "entry.created"]
        return sorted(int(event["entry"]["title"].split()[1]) for event in created if not event["backfill"])

    @property
    def paged(self):
        return [int(each.path.rpartition("=")[2]) for each in self.origin.requests if "paged" in each.path]

    @property
    def gaps(self):
        return self.crawler.events("feed.gap")


@pytest.mark.parametrize(
    "head",
    [
        WORDPRESS,
        "<generator>http://wordpress.com/</generator>",
        '<generator uri="https://wordpress.org/" version="6.1">WordPress</generator>',
        '<link xmlns="http://www.w3.org/2005/Atom" rel="next" href="/feed?paged={next}"/>',
    ],
)
def test_what_a_burst_pushed_out_is_news_and_no_gap_is_raised(crawler, origin, head):
    blog = Blog(crawler, origin, head).post_up_to(36)
    assert (blog.news, blog.paged, blog.gaps) == (list(range(13, 37)), [2, 3], [])


@pytest.mark.parametrize(("head", "news"), [(WORDPRESS, range(13, 20)), ("", range(15, 20))])
def test_a_short_feed_has_a_gap_only_if_wordpress_made_it(crawler, origin, head, news):
    blog = Blog(crawler, origin, head, size=5).post_up_to(19)
    assert (blog.news, blog.gaps) == (list(news), [])


def test_no_page_is_read_without_a_gap(crawler, origin):
    assert Blog(crawler, origin).post_up_to(21).paged == []


@pytest.mark.parametrize("head", ["", "<generator>Not WordPress, but Hugo</generator>"])
def test_no_other_site_is_guessed_at(crawler, origin, head):
    blog = Blog(crawler, origin, head).post_up_to(26)
    assert (blog.paged, len(blog.gaps)) == ([], 1)


def test_five_pages_at_most_and_the_event_says_what_is_still_missing(each_crawler, origin):
    blog = Blog(each_crawler, origin).post_up_to(90)
    assert (blog.news, blog.paged) == (list(range(31, 91)), [2, 3, 4, 5, 6])
    dates = {entry["title"]: entry["published_at"] for entry in each_crawler.entries()}
    [gap] = blog.gaps
    assert (gap["missing_from"], gap["missing_until"]) == (dates["Post 12"], dates["Post 31"])


@pytest.mark.parametrize("answer", ["404", "the first page"])
def test_a_page_that_adds_nothing_leaves_the_gap_open_and_the_feed_healthy(crawler, origin, answer):
    blog = Blog(crawler, origin)
    blog.older_pages = lambda page: blog.page(99 if answer == "404" else 1)
    blog.post_up_to(26)
    assert (blog.paged, len(blog.gaps), crawler.feed()["failures"]) == ([2], 1, 0)


@pytest.mark.parametrize("recovers", [True, False])
def test_a_failing_page_is_tried_again(crawler, origin, clock, recovers):
    blog = Blog(crawler, origin)
    blog.older_pages = lambda page: (500, {}, "")
    assert blog.post_up_to(26).gaps == []
    if recovers:
        blog.older_pages = None
    for _ in range(2):
        clock(11 * MINUTE)
        crawler.poll()
        crawler.run_jobs()
    assert (len(blog.news), len(blog.gaps)) == ((14, 0) if recovers else (10, 1))


def test_a_post_that_slides_onto_the_older_page_does_not_close_the_gap(crawler, origin):
    blog = Blog(crawler, origin)
    blog.numbers = range(1, 37)
    crawler.check()
    blog.numbers = range(1, 39)
    crawler.run_jobs()
    assert blog.news == list(range(13, 37))


def test_posts_from_before_the_subscription_are_not_news(crawler, origin):
    blog = Blog(crawler, origin)
    blog.numbers = [1, 2, *range(13, 27)]
    crawler.check()
    crawler.run_jobs()
    assert (blog.news, len(crawler.entries())) == (list(range(13, 27)), 26)


def test_nothing_is_read_after_a_spell_with_no_reader(crawler, origin, clock):
    blog = Blog(crawler, origin)
    unsubscribe(crawler.services, "local", 1)
    clock(3 * DAY)
    crawler.add(origin.url("/feed?tag=a%2Fb"))
    assert blog.post_up_to(40).paged == []


def test_backfill_pages_a_wordpress_feed_to_its_end(crawler, origin):
    Blog(crawler, origin)
    request_walk(crawler.services.feeds, 1)
    crawler.run_jobs()
    done = {"state": "done", "pages": 2, "entries": 2, "reason": "it has reached the oldest page"}
    assert crawler.feed()["backfill"] == done
    assert origin.requests[-1].path == "/feed?tag=a%2Fb&paged=3"
