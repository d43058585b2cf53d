"""A small site: an article's page, and a feed that links to it."""

from tests.support.documents import item, rss

TEXT = "The river rose through the night, and by morning the lower town had moved up to the school. "
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def page(body="", head=""):
    return (
        f"<!doctype html><html><head><title>Flood</title>{head}</head><body><nav><a href=/>Menu</a></nav>"
        f"<article><p>First. {TEXT * 3}</p>{body}<p>Last. {TEXT * 3}</p></article><footer>Imprint</footer>"
    )


def publish(crawler, origin, link=None, **subscription):
    """Entry 1 links to /post. The origin forgets the check that found it."""
    origin.serve("/feed", rss(item(1, link=link or origin.url("/post"))))
    origin.serve("/post", page(), headers={"Content-Type": "text/html"})
    crawler.add(origin.url("/feed"), **subscription)
    crawler.poll()
    origin.requests.clear()


def add_feed(crawler, origin, path="/feed", site="/", head=""):
    """A checked feed whose site is on the same server."""
    origin.serve(path, rss(head=head).replace("https://example.com/", origin.url(site)))
    feed_id = crawler.add(origin.url(path))
    crawler.poll()
    origin.requests.clear()
    return feed_id


def paths(origin):
    return [request.path for request in origin.requests]
