"""Which new entries are news, and which changes are stored and announced."""

import time

import pytest

from crawler.model import DAY, HOUR
from crawler.subscriptions.subscribing import unsubscribe
from tests.support.documents import item

NEW, SAME, EDIT = (1, 0), (0, 0), (0, 1)
NOW = int(time.time())


def aged(*days):
    return [item(age, date=NOW - age * DAY) for age in days]


def news(crawler):
    return [event["entry"]["title"] for event in crawler.events("entry.created") if not event["backfill"]]


def test_a_show_that_lists_its_past_notifies_nobody(crawler, publish):
    assert publish(aged(*range(1, 22, 7)), aged(0, *range(1, 2100, 7))) == [(3, 0), (298, 0)]
    assert news(crawler) == ["Post 0"]
    assert "6 posts in the last 30 days" in crawler.feed()["reason"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ((1, 20, 40), (1, 40, 400), []),
        ((1, 20, 40), (1, 4, 20, 40), ["Post 4"]),
        ((1, 2, 3), (4, 1, 2, 3), ["Post 4"]),
        ((1, 2, 3), (1, 2, 3, 4), []),
        ((1, 20, 900), (1, 20, 400, 900), []),
        ((), (1, 400), ["Post 1"]),
        ((800, 900), (700, 800, 900), ["Post 700"]),
    ],
)
def test_a_post_is_old_by_the_measure_of_its_feed(crawler, publish, before, after, expected):
    publish(aged(*before), aged(*after))
    assert news(crawler) == expected


@pytest.mark.parametrize(("seconds", "expected"), [(5, ["Post 2"]), (3 * HOUR, [])])
def test_only_a_real_idle_spell_makes_backfill(crawler, publish, clock, seconds, expected):
    publish([1])
    unsubscribe(crawler.services, "local", 1)
    assert crawler.feed()["state"] == "idle"
    clock(seconds)
    crawler.add(crawler.feed()["url"], "ann")
    publish([2, 1])
    assert news(crawler) == expected


def test_a_corrected_date_is_an_edit_and_a_restamped_one_is_only_stored(crawler, publish):
    dates = ["2071-03-01T00:00:00Z", "2021-03-01T00:00:00Z", "2021-03-02T00:00:00Z"]
    assert publish(*([item(1, date=date)] for date in dates)) == [NEW, EDIT, SAME]
    assert crawler.entries()[0]["published_at"] == dates[-1]


def with_file(url="http://cdn.example/show/1.mp3", type="audio/mp3", length=1):
    return [item(1, extra=f'<enclosure url="{url}" type="{type}" length="{length}"/>')]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"type": "audio/mpeg"}, SAME),
        ({"length": 2}, SAME),
        ({"url": "https://cdn.example/show/1.mp3"}, SAME),
        ({"url": "https://cdn.example/show/1.mp3?Expires=9"}, SAME),
        ({"url": "https://cdn.example/5f3a9c01d2/show/1.mp3"}, SAME),
        ({"url": "https://a.example/redirect.mp3/b.example/7/cdn.example/show/1.mp3"}, SAME),
        ({"url": "https://a.example/play/7/https%3A%2F%2Fcdn.example%2Fshow%2F1.mp3"}, SAME),
        ({"url": "https://a.example/go?to=https%3A%2F%2Fcdn.example%2Fshow%2F1.mp3"}, SAME),
        ({"url": "https://cdn.example/show/1-mended.mp3"}, EDIT),
        ({"url": "https://other.example/show/1.mp3"}, EDIT),
    ],
)
def test_an_enclosure_is_kept_current_and_only_another_file_is_an_edit(crawler, publish, change, expected):
    assert publish(with_file(), with_file(**change)) == [NEW, expected]
    assert crawler.entries()[0]["enclosures"][0].items() >= change.items()


@pytest.mark.parametrize("file", ["1.mp3", "play/1"])
def test_a_signature_of_any_form_is_no_edit(publish, file):
    assert publish(*(with_file(f"https://cdn.example/{file}?h={n}") for n in (1, 2))) == [NEW, SAME]


def test_a_tracking_prefix_is_no_edit_in_the_link_and_text_either(publish):
    files = [f"https://a.example/{n}/cdn.example/1.mp3" for n in (1, 2)]
    posts = ([item(1, link=file, description=f'<a href="{file}">Listen</a>')] for file in files)
    assert publish(*posts) == [NEW, SAME]
