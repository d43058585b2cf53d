from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.model import DAY, HOUR, MINUTE, CheckReason, Priority
from crawler.policy.check_requests import request_check
from crawler.policy.posts import count_recent, note_posts
from crawler.policy.rules import POLICIES
from crawler.policy.schedule import plan
from crawler.policy.transitions import reschedule
from tests.support.feeds import make_feed

NOW = 1_800_000_000
SERVICE, DEVICE = POLICIES["service"], POLICIES["device"]


def planned(posts=7, policy=SERVICE, **fields):
    feed = make_feed(subscribers=3, checked_at=NOW, succeeded_at=NOW)
    note_posts(feed, [NOW - DAY - n for n in range(posts)], policy, NOW, backfill=True)
    feed = make_feed(feed, **fields)
    reschedule(feed, policy, NOW)
    return feed


def asking(seconds, readers=1):
    return {"asking": readers, "asked_interval": seconds}


PUSHED = {"push_until": NOW + DAY}
QUIET = {"posts": 0, "last_post_at": NOW - 31 * DAY}
DORMANT = {"posts": 0, "last_post_at": NOW - 366 * DAY}
SCROLLING = {"listed": 10, "oldest_listed_at": NOW - HOUR}


@pytest.mark.parametrize(
    ("fields", "interval"),
    [
        ({"posts": 500}, 30 * MINUTE),
        ({"posts": 60}, HOUR),
        ({"posts": 30}, 2 * HOUR),
        ({"posts": 10}, 2 * HOUR),
        ({"posts": 9}, 3 * HOUR),
        ({"posts": 5}, 3 * HOUR),
        ({"posts": 4}, 4 * HOUR),
        ({"posts": 0, "last_post_at": NOW - 29 * DAY}, 4 * HOUR),
        ({"subscribers": 2}, 6 * HOUR),
        ({"subscribers": 1, "posts": 500}, HOUR),
        ({"paid": True}, HOUR),
        ({"paid": True, "posts": 500}, 30 * MINUTE),
        ({"boosted": True, "subscribers": 1}, 10 * MINUTE),
        (QUIET | {"paid": True}, DAY),
        (QUIET | {"boosted": True}, 10 * MINUTE),
        (DORMANT | {"boosted": True}, 10 * MINUTE),
        (asking(MINUTE), MINUTE),
        (asking(MINUTE) | DORMANT, MINUTE),
        (asking(DAY), 3 * HOUR),
        (asking(DAY, readers=3), DAY),
        (asking(DAY, readers=3) | {"paid": 1, "paid_asking": 1}, DAY),
        (asking(DAY, readers=2) | {"paid": 1}, HOUR),
        (asking(DAY, readers=3) | {"boosted": 1}, 10 * MINUTE),
        (asking(MINUTE) | {"min_interval": HOUR}, HOUR),
        (asking(MINUTE) | {"not_before": NOW + HOUR}, HOUR),
        (asking(MINUTE) | {"failures": 3}, 8 * MINUTE),
        (asking(MINUTE) | {"policy": DEVICE}, 15 * MINUTE),
        (asking(MINUTE) | PUSHED, 3 * HOUR),
        (DORMANT, 7 * DAY),
        (PUSHED | {"boosted": True}, 3 * HOUR),
        (PUSHED | {"posts": 10}, 12 * HOUR),
        (PUSHED | {"posts": 1}, 18 * HOUR),
        (PUSHED | DORMANT, 7 * DAY),
        (PUSHED | {"push_missed": True}, 3 * HOUR),
        ({"push_until": NOW - 1}, 3 * HOUR),
        (SCROLLING, 30 * MINUTE),
        (SCROLLING | {"oldest_listed_at": NOW - MINUTE}, 10 * MINUTE),
        (SCROLLING | {"oldest_listed_at": NOW - 6 * HOUR}, 3 * HOUR),
        (SCROLLING | {"listed": 9}, 3 * HOUR),
        (SCROLLING | PUSHED, 18 * HOUR),
        ({"failures": 1}, 6 * HOUR),
        ({"failures": 2}, 12 * HOUR),
        ({"failures": 5000}, DAY),
        (DORMANT | {"failures": 3}, 7 * DAY),
        ({"failures": 1, "succeeded_at": None}, 15 * MINUTE),
        ({"failures": 3, "succeeded_at": None}, HOUR),
        ({"not_before": NOW + 9 * HOUR}, 9 * HOUR),
        ({"not_before": NOW + 60}, 3 * HOUR),
        ({"min_interval": 2 * DAY, "boosted": True}, 2 * DAY),
        ({"subscribers": 0}, None),
        ({"suggested_interval": 12 * HOUR, "max_age": 9 * HOUR}, 3 * HOUR),
        ({"suggested_interval": 12 * HOUR, "policy": replace(SERVICE, obey_hints=True)}, 12 * HOUR),
        ({"policy": DEVICE, "boosted": True}, 15 * MINUTE),
        *(({"policy": DEVICE, "failures": k}, h * HOUR) for k, h in enumerate([1, 2, 4, 8, 24, 24], 1)),
    ],
)
def test_the_interval_follows_the_rules_in_order(fields, interval):
    assert planned(**fields).schedule.interval_seconds == interval


def test_the_reason_names_the_rule_that_decided():
    assert planned().schedule.reason == "every 3 hours: 7 posts in the last 30 days"
    assert planned(paid=True).schedule.reason == "every hour: a reader has a paid plan"
    assert planned(**DORMANT).schedule.reason == "every week: no post for 365 days"


def test_in_a_first_fetch_all_posts_without_a_plausible_date_are_one():
    feed = make_feed()
    note_posts(feed, [None, 0, 4e9, NOW - DAY, NOW - 40 * DAY], SERVICE, NOW, backfill=True)
    assert (count_recent(feed, SERVICE, NOW), feed.posts.last_post_at) == (2, NOW)


def test_later_posts_count_when_first_seen():
    feed = make_feed(backfill=False)
    note_posts(feed, [None, None, NOW - 400 * DAY], SERVICE, NOW, backfill=False)
    assert count_recent(feed, SERVICE, NOW) == 3
    assert count_recent(feed, SERVICE, NOW + 31 * DAY) == 0


def test_a_refresh_overrides_neither_retry_after_nor_an_opt_out():
    for fields, due in [({}, NOW), ({"not_before": NOW + 60}, NOW + 60), ({"opted_out": True}, None)]:
        feed = planned(**fields)
        request_check(feed, CheckReason.REFRESH, NOW)
        reschedule(feed, SERVICE, NOW)
        assert feed.schedule.next_check_at == due


@pytest.mark.parametrize(
    ("fields", "reason", "priority"),
    [
        ({"checked_at": None}, CheckReason.SUBSCRIPTION, Priority.URGENT),
        ({}, CheckReason.REFRESH, Priority.URGENT),
        ({"checked_at": None}, None, Priority.PAID),
        ({"boosted": True}, CheckReason.BULK, Priority.PAID),
        ({}, CheckReason.BULK, Priority.NORMAL),
    ],
)
def test_whatever_is_asked_for_is_due_now_but_only_what_someone_waits_for_is_urgent(fields, reason, priority):
    feed = planned(**fields)
    if reason:
        request_check(feed, reason, NOW)
    reschedule(feed, SERVICE, NOW)
    assert (feed.schedule.next_check_at, feed.schedule.priority) == (NOW, priority)


def test_feeds_checked_together_drift_apart():
    waits = sorted(planned(id=n, checked_at=NOW + 0.37).schedule.next_check_at - NOW for n in range(1, 201))
    assert waits[0] < 0.92 * 3 * HOUR and waits[-1] > 1.08 * 3 * HOUR
    assert len({round(wait / MINUTE) for wait in waits}) > 30


FEEDS = st.fixed_dictionaries(
    {
        "id": st.integers(1, 10**7),
        "policy": st.sampled_from([SERVICE, DEVICE]),
        "posts": st.integers(1, 150),
        "subscribers": st.integers(1, 5),
        "paid": st.booleans(),
        "boosted": st.booleans(),
        "failures": st.sampled_from([0, 0, 1, 4, 40]),
        "push_until": st.sampled_from([None, NOW + DAY]),
        "min_interval": st.none() | st.integers(1, 3 * DAY),
        "not_before": st.none() | st.integers(NOW + 1, NOW + DAY),
    }
)


@given(FEEDS)
def test_the_spread_is_within_a_tenth_and_breaks_no_bound(fields):
    feed = planned(**fields)
    wait = feed.schedule.next_check_at - NOW
    assert abs(wait - feed.schedule.interval_seconds) <= feed.schedule.interval_seconds * 0.1 + 1
    assert wait >= max(
        feed.publisher.min_interval or 0, (feed.health.not_before or 0) - NOW, fields["policy"].fastest
    )
    if not feed.publisher.min_interval:
        assert wait <= 1.1 * DAY if fields["policy"] is DEVICE else wait <= DAY
    if not (feed.health.failures or feed.publisher.min_interval or feed.health.not_before):
        if feed.push.push_until:
            assert 3 * HOUR <= wait <= 18 * HOUR
        elif feed.audience.paid or feed.audience.boosted:
            assert wait <= (10 * MINUTE if feed.audience.boosted and fields["policy"] is SERVICE else HOUR)


@given(FEEDS)
def test_planning_again_moves_nothing(fields):
    feed = planned(**fields)
    assert plan(feed, fields["policy"], NOW + 1) == feed.schedule
