"""A failing feed keeps its last answer, for the operator alone."""

from html import unescape

import pytest
from sqlalchemy import select

from crawler.checking import last_answers
from crawler.store import tables
from tests.support.documents import rss
from tests.support.web import serving

HEADERS = {
    "Content-Type": "text/html; charset=iso-8859-15",
    "CF-Ray": "8a1b",
    "Set-Cookie": "session=hunter2",
}
PAGE = "<script>x</script>\x00\x1b[2J\nBlocked: pay 5 €\n".encode("iso-8859-15") + b"." * 2048 + b"THE END"


def stored(crawler):
    with crawler.db.read() as tx:
        return tx.execute(select(tables.last_answers)).all()


def as_if_public(crawler):
    """The test's own server stays reachable, but no longer counts as being in an opened range."""
    for client in crawler.services.clients.values():
        client.route.guard.opens_any = lambda addresses: False


@pytest.mark.parametrize("status", [403, 200])
def test_it_is_shown_as_text_until_the_feed_recovers(each_crawler, origin, status):
    as_if_public(each_crawler)
    origin.serve("/feed", PAGE, status=status, headers=HEADERS)
    each_crawler.add(origin.url("/feed"))
    each_crawler.poll()
    with serving(each_crawler) as client:
        page = client.get("/operator/feeds/1").text
        api = "".join(client.get(f"/v1/{path}").text for path in ("feeds/1", "feeds/1/checks", "events"))
    assert all(text in unescape(page) for text in (f"HTTP {status}", "cf-ray: 8a1b", "<script>x", "pay 5 €"))
    assert not [text for text in ("<script>x", "hunter2", "THE END", "\x1b") if text in page]
    assert "Blocked" not in api and "8a1b" not in api
    origin.serve("/feed", rss(1))
    each_crawler.check()
    assert stored(each_crawler) == []


@pytest.mark.parametrize("why", ["private", "opened range", "redirected to a secret"])
def test_only_the_status_and_type_are_kept_of_some(crawler, origin, why):
    if why != "opened range":
        as_if_public(crawler)
    origin.serve("/feed", PAGE, status=403, headers=HEADERS)
    origin.serve("/start", status=302, headers={"Location": "/feed?token=a"})
    crawler.add(origin.url("/start" if "secret" in why else "/feed"), private=why == "private")
    crawler.poll()
    [row] = stored(crawler)
    assert (row.status, row.body, "8a1b" in row.headers, "text/html" in row.headers) == (
        403,
        None,
        False,
        True,
    )


def test_the_command_shows_it_but_not_once_the_feed_is_private(processes, origin):
    crawler = processes.crawler
    as_if_public(crawler)
    origin.serve("/feed", PAGE, status=403, headers=HEADERS)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    shown = processes.run("feed", 1).stdout
    assert "pay 5 €" in shown and "\x1b" not in shown
    crawler.add(origin.url("/feed"), private=True)
    with crawler.db.read() as tx:
        assert last_answers.shown(tx, crawler.feed())["body"] is None
