from collections import Counter
from itertools import pairwise
from random import Random
from statistics import median

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from crawler.model import DAY, HOUR, MINUTE, WEEK, Timetable
from crawler.policy import habits
from crawler.policy.habit_words import describe
from crawler.policy.posts import REMEMBERED_POSTS, note_posts, post_times
from crawler.policy.rules import POLICIES
from crawler.policy.schedule import plan
from crawler.policy.timetable import Limits, check_times, place_checks
from crawler.policy.transitions import reschedule
from ops.benchmark.replay import check, replay
from tests.support.feeds import make_feed

MONDAY = 1_799_625_600  # 11 January 2027, 00:00 UTC
SERVICE, ADAPTIVE = POLICIES["service"], POLICIES["adaptive"]


def weekly(days=range(5), hours=(14,), weeks=range(-8, 0)):
    return [
        MONDAY + week * WEEK + day * DAY + hour * HOUR for week in weeks for day in days for hour in hours
    ]


def at_random(seed, number, days):
    random = Random(seed)
    return sorted(MONDAY - random.randrange(days * DAY) for _ in range(number))


def planned(posts=None, policy=ADAPTIVE, **fields):
    feed = make_feed(subscribers=3, checked_at=MONDAY, succeeded_at=MONDAY)
    note_posts(feed, weekly() if posts is None else posts, policy, MONDAY, backfill=True)
    feed = make_feed(feed, **fields)
    reschedule(feed, policy, MONDAY)
    return feed


def checks(policy=ADAPTIVE, late_by=0, **fields):
    """The times of four weeks' checks of a feed that posts on weekdays at 14:00."""
    feed = make_feed(**{"subscribers": 3} | fields)
    posts, times = weekly(weeks=range(-8, 4)), [MONDAY]
    while times[-1] < MONDAY + 4 * WEEK:
        check(feed, posts, policy, times[-1])
        times.append(feed.schedule.next_check_at + late_by)
    return times


def waits(times):
    return [later - earlier for earlier, later in pairwise(times)]


@pytest.mark.parametrize("late_by", [0, 40])
@pytest.mark.parametrize("subscribers", [1, 3])
def test_a_habit_brings_news_sooner_for_no_more_requests(subscribers, late_by):
    times = checks(subscribers=subscribers, late_by=late_by)
    delays = [min(at - post for at in times if at >= post) for post in weekly(weeks=range(4))]
    assert median(delays) < 15 * MINUTE
    assert len(times) <= len(checks(SERVICE, subscribers=subscribers, late_by=late_by))
    assert min(waits(times)) >= 10 * MINUTE


@pytest.mark.parametrize(
    ("fields", "shortest", "longest"),
    [
        ({"paid": 1}, 10 * MINUTE, HOUR),
        ({"asking": 1, "asked_interval": 3 * HOUR}, 10 * MINUTE, 3 * HOUR),
        ({"min_interval": HOUR}, HOUR, 6 * HOUR),
    ],
)
def test_a_promise_bounds_every_wait(fields, shortest, longest):
    times = checks(**fields)
    assert shortest <= min(waits(times)) <= max(waits(times)) <= longest
    assert len(times) <= len(checks(SERVICE, **fields))


@pytest.mark.parametrize(
    "fields",
    [
        {"boosted": 1},
        {"paid": 1},
        {"asking": 3, "asked_interval": 60},
        {"asking": 3, "asked_interval": DAY},
        {"min_interval": DAY},
        {"failures": 2},
        {"failures": 1, "not_before": MONDAY + 9 * HOUR},
        {"push_until": MONDAY + DAY},
        {"listed": 10, "oldest_listed_at": MONDAY - 7 * HOUR},
        {"subscribers": 0},
        {"posts": weekly()[-3:]},
        {"posts": []},
    ],
    ids=lambda fields: "-".join(fields),
)
def test_where_a_promise_decides_or_little_is_known_it_plans_as_service_does(fields):
    assert planned(**fields).schedule == planned(policy=SERVICE, **fields).schedule


def test_posts_at_random_are_seldom_taken_for_a_habit():
    histories = [at_random(seed, number, 90) for seed in range(30) for number in (8, 30, 128)]
    assert sum(habits.likelihoods(times) is not None for times in histories) <= len(histories) / 15


def test_one_burst_is_no_habit():
    assert habits.likelihoods([MONDAY + 27 * MINUTE * number for number in range(8)]) is None


def test_a_feed_that_changes_its_hour_is_followed():
    posts = weekly() + weekly(hours=[6], weeks=range(8))
    assert median(replay("moved", posts, ADAPTIVE).delays[-20:]) < 15 * MINUTE


def test_a_feed_that_posts_on_any_full_hour_is_checked_just_after_it():
    posts = sorted({at // HOUR * HOUR for at in at_random(1, 100, 12)})
    assert median(replay("scheduled", posts, ADAPTIVE).delays[-50:]) < 8 * MINUTE


def test_a_steady_stream_has_no_habit_though_its_history_is_thinned_to_a_rhythm():
    assert not planned(range(MONDAY - WEEK, MONDAY, MINUTE)).timetable.check_times


@given(st.integers(0, 1000), st.integers(6, 330), st.integers(600, 1500), st.floats(1.2, 3))
@settings(max_examples=30)
def test_a_timetable_keeps_to_its_limits(seed, number, shortest, stretch):
    limits, random = Limits(number, shortest, stretch * WEEK / number), Random(seed)
    assume(limits.leave_a_choice)
    likelihoods = [random.choice([0.01, 1, 1, 100]) for _ in range(habits.SLOTS // 12)]
    times = check_times(
        place_checks([each for each in likelihoods for _ in range(12)], limits, random.random())
    )
    gaps = waits([*times, times[0] + WEEK])
    assert len(times) == number
    assert limits.shortest_wait <= min(gaps) <= max(gaps) <= limits.longest_wait


def test_feeds_with_one_habit_fall_due_in_different_minutes():
    minutes = Counter()
    for feed_id in range(1, 101):
        feed = planned(id=feed_id)
        while feed.schedule.next_check_at < MONDAY + 14 * HOUR:
            check(feed, [], ADAPTIVE, feed.schedule.next_check_at)
        minutes[feed.schedule.next_check_at // MINUTE] += 1
    assert max(minutes.values()) <= 20


def test_the_plan_depends_on_the_history_and_not_on_the_kept_timetable():
    feed = planned()
    kept = feed.timetable
    reschedule(feed, ADAPTIVE, MONDAY + 1)
    assert feed.timetable is kept
    feed.timetable = Timetable()
    assert plan(feed, ADAPTIVE, MONDAY) == feed.schedule
    assert feed.schedule.reason == "every 2 hours on average: usually posts on weekdays at about 14:00 UTC"


def test_the_history_is_bounded_and_covers_days_however_busy_the_feed():
    times = post_times(planned(range(MONDAY - WEEK, MONDAY, MINUTE)).posts)
    assert len(times) == REMEMBERED_POSTS
    assert times[-1] - times[0] > 1.5 * DAY


@pytest.mark.parametrize("date", [None, MONDAY - 5 * HOUR, MONDAY + 9 * HOUR])
def test_a_post_with_a_wrong_date_is_remembered_between_the_two_checks(date):
    feed = planned([])
    note_posts(feed, [date], ADAPTIVE, MONDAY + HOUR, backfill=False)
    (remembered,) = post_times(feed.posts)
    assert MONDAY <= remembered < MONDAY + HOUR


@pytest.mark.parametrize(
    ("posts", "words"),
    [
        (weekly(days=[1, 4]), "on Tuesdays and Fridays at about 14:00 UTC"),
        (weekly(days=[5, 6], hours=[9]), "at weekends at about 09:00 UTC"),
        (weekly(days=range(7), hours=[6, 18]), "at about 06:00 and 18:00 UTC"),
        (weekly(days=range(7), hours=[0, 2, 4, 6, 20, 22]), "between 20:00 and 05:00 UTC"),
        ([MONDAY + hour * HOUR + 15 * MINUTE for hour in range(48)], "at about 15 minutes past the hour"),
    ],
)
def test_a_habit_is_put_in_words(posts, words):
    assert describe(posts) == f"usually posts {words}"
