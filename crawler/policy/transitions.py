"""The two steps that change several of a feed's records at once, each through its own module."""

from crawler.model import Answer, EventType, Feed
from crawler.policy import check_requests, health, moves, posts, push, validators
from crawler.policy.rules import Policy
from crawler.policy.schedule import UNCHECKED, plan, plan_timetable


def finish_check(
    feed: Feed, answer: Answer, policy: Policy, *, started_at: float, now: float
) -> EventType | None:
    """Record a finished check in the feed, and return the event that it raises, if any."""
    check_requests.fulfil_request(feed, started_at)
    if not answer.outcome.succeeded:
        moves.interrupt_move(feed)
        return health.count_failure(feed.health, answer, policy, now)
    check_requests.end_force(feed, started_at)
    validators.keep_validators(feed.validators, answer, now)
    moves.keep_announcement(feed.announcement, answer, now)
    posts.mark_caught_up(feed.posts, now)
    return health.count_success(feed.health, now)


def reschedule(feed: Feed, policy: Policy, now: float) -> None:
    """Plan the feed afresh, and act on its starting or ceasing to be checked."""
    was_checked = feed.schedule.state not in UNCHECKED
    feed.timetable = plan_timetable(feed, policy, now)
    feed.schedule = plan(feed, policy, now)
    is_checked = feed.schedule.state not in UNCHECKED
    if is_checked != was_checked:
        push.ask_for_review(feed.push, now)
    posts.track_idle_spell(feed.posts, now, is_idle=feed.schedule.state == "idle")
    if feed.schedule.next_check_at is None:
        check_requests.set_second_try(feed, None)
