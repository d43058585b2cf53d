import struct
from base64 import b64encode

import pytest
from sqlalchemy import update

from crawler.content import queries
from crawler.content.icons import GOOD_FOR, icon
from crawler.maintenance.housekeeping import STALE_ICONS_KEPT, keep_house
from crawler.model import DAY, NotFound
from crawler.politeness import choices
from tests.content.pages import PNG, add_feed, page, paths

ICO = b"\0\0\1\0" + bytes(20)


@pytest.mark.parametrize(
    ("missing", "expected"),
    [
        ([], ["/own"]),
        (["/own"], ["/own", "/", "/linked"]),
        (["/own", "/linked"], ["/own", "/", "/linked", "/favicon.ico"]),
        (["/own", "/"], ["/own", "/", "/favicon.ico"]),
    ],
)
def test_the_feeds_icon_comes_before_the_sites_link_and_the_favicon(crawler, origin, missing, expected):
    own = origin.url("/own").replace("//", "//ann:secret@")
    add_feed(crawler, origin, head=f"<image><url>{own}</url></image>")
    for path, body in {
        "/": "<link rel=icon href=linked>",
        "/own": PNG,
        "/linked": PNG,
        "/favicon.ico": PNG,
    }.items():
        origin.serve(path, body, 404 if path in missing else 200, {"Content-Type": "text/html"})
    for _ in range(2):
        found = icon(crawler.services, 1)
        assert (found.url, found.type, found.data) == (origin.url(expected[-1]), "image/png", PNG)
    assert paths(origin) == expected
    assert not any("Authorization" in hit.headers for hit in origin.requests)


def test_a_sites_feeds_share_its_icon(each_crawler, origin):
    ids = [add_feed(each_crawler, origin, f"/{n}", site) for n, site in enumerate(["/", "/", "/sport"])]
    origin.serve("/favicon.ico", ICO)
    assert [icon(each_crawler.services, feed_id).data for feed_id in ids] == [ICO] * 3
    assert paths(origin) == ["/", "/favicon.ico", "/sport"]


@pytest.mark.parametrize(
    ("body", "error"),
    [(page("<svg></svg>"), "not an image"), (PNG * 100, "FEEDWRIGHT_MAX_ICON_BYTES")],
    ids=["page", "large"],
)
def test_a_failed_icon_is_not_asked_for_again_for_a_week(new_crawler, origin, clock, body, error):
    crawler = new_crawler(max_icon_bytes=2000)
    add_feed(crawler, origin)
    origin.serve("/favicon.ico", body)
    for _ in range(2):
        with pytest.raises(NotFound, match=error):
            icon(crawler.services, 1)
        origin.serve("/favicon.ico", ICO)
        clock(3.6 * DAY)
    assert paths(origin) == ["/", "/favicon.ico"]
    assert icon(crawler.services, 1).type == "image/x-icon"


def test_an_old_icon_is_renewed_and_kept_if_that_fails(crawler, origin, clock):
    add_feed(crawler, origin)
    for body, status, expected in [(ICO, 200, ICO), (PNG, 200, PNG), (b"", 500, PNG)]:
        origin.serve("/favicon.ico", body, status)
        assert icon(crawler.services, 1).data == expected
        clock(GOOD_FOR + 1)
    assert len(origin.hits("/favicon.ico")) == 3


def test_an_opt_out_is_not_remembered_as_a_failure(crawler, origin, monkeypatch):
    monkeypatch.setattr("crawler.store.copies.STALE_AFTER", 0)
    add_feed(crawler, origin)
    origin.serve("/favicon.ico", ICO)
    choices.record_choice(crawler.services.feeds, origin.host)
    with pytest.raises(NotFound, match="opted out"):
        icon(crawler.services, 1)
    choices.withdraw_choice(crawler.services.feeds, origin.host)
    assert icon(crawler.services, 1).data == ICO


def test_icons_that_nobody_asks_for_are_removed(each_crawler, origin, clock):
    add_feed(each_crawler, origin)
    origin.serve("/", page())
    origin.serve("/favicon.ico", ICO)
    icon(each_crawler.services, 1)
    for wait, removed in [(GOOD_FOR + DAY, 0), (STALE_ICONS_KEPT, 2)]:
        clock(wait)
        assert keep_house(each_crawler.services)["icons_expired"] == removed


def png(width, height):
    return PNG[:8] + b"\0\0\0\rIHDR" + struct.pack(">II", width, height) + b"\x08\x02" + bytes(20)


@pytest.mark.parametrize(
    "banner", [png(144, 20), b"GIF89a\x14\0\x90\0" + bytes(20), b'<svg viewBox="0 0 144 20"></svg>']
)
@pytest.mark.parametrize("has_square", [True, False])
def test_a_banner_is_the_icon_only_if_there_is_no_square_one(crawler, origin, banner, has_square):
    add_feed(crawler, origin, head=f"<image><url>{origin.url('/banner')}</url></image>")
    origin.serve("/banner", banner)
    origin.serve("/favicon.ico", png(32, 30), 200 if has_square else 404)
    assert icon(crawler.services, 1).url == origin.url("/favicon.ico" if has_square else "/banner")


@pytest.mark.parametrize(
    ("href", "media_type"),
    [
        ('"/second"', "image/x-icon"),
        (f'"data:image/gif;base64,{b64encode(PNG + bytes(5000)).decode()}"', "image/png"),
        ('"data:image/svg+xml,<svg viewBox=%220 0 9 9%22><text>⛵</text></svg>"', "image/svg+xml"),
        ('"data:image/svg+xml;utf8,%3Csvg /%3E"', "image/svg+xml"),
        ("""'data:image/svg+xml,<svg onload="run()"><text>⛵</text></svg>'""", "image/svg+xml"),
    ],
    ids=["address", "base64", "svg", "bare parameter", "svg in single quotes"],
)
def test_the_first_link_that_works_is_the_icon(crawler, origin, href, media_type):
    add_feed(crawler, origin)
    origin.serve("/", f'<link rel=icon href=/dead><link rel=icon href="data:,"><link rel=icon href={href}>')
    origin.serve("/second", ICO)
    found = icon(crawler.services, 1)
    assert (found.type, b"run()" in found.data) == (media_type, False)
    assert not origin.hits("/favicon.ico")


@pytest.mark.parametrize(
    "blank",
    [
        "data:;base64,iVBORw0KGgo=",
        "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==",
    ],
)
def test_a_link_that_only_keeps_browsers_from_asking_is_no_icon(crawler, origin, blank):
    add_feed(crawler, origin)
    origin.serve("/", f'<link rel=icon href="{blank}">')
    origin.serve("/favicon.ico", ICO)
    assert icon(crawler.services, 1).data == ICO


def test_a_page_with_many_dead_links_costs_few_requests(crawler, origin):
    add_feed(crawler, origin)
    origin.serve("/", "".join(f"<link rel=icon href=/{number}>" for number in range(50)))
    origin.serve("/favicon.ico", ICO)
    assert icon(crawler.services, 1).data == ICO
    assert paths(origin) == ["/", "/0", "/1", "/2", "/favicon.ico"]


def test_an_svg_that_was_stored_with_a_script_is_given_out_without(crawler, origin):
    add_feed(crawler, origin)
    origin.serve("/favicon.ico", "<svg></svg>")
    icon(crawler.services, 1)
    with crawler.db.write() as tx:
        tx.execute(update(queries.icons).values(data=b"<svg onload='run()'><script>run()</script><g/></svg>"))
    assert icon(crawler.services, 1).data == b'<svg xmlns="http://www.w3.org/2000/svg"><g></g></svg>'
