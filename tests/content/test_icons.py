import pytest

from crawler.content.icons import GOOD_FOR, icon
from crawler.maintenance.housekeeping import STALE_ICONS_KEPT, keep_house
from crawler.model import DAY, NotFound
from crawler.politeness import budgets, choices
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
    monkeypatch.setattr(budgets, "OPTOUTS_STALE_AFTER", 0)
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
