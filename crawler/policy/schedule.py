"""When a feed is checked next, and why."""

from dataclasses import dataclass
from math import inf

from crawler.model import CheckReason, Feed, Priority, Schedule, Timetable
from crawler.policy import adaptive
from crawler.policy.posts import count_recent, most_counted
from crawler.policy.push import is_pushed
from crawler.policy.rules import Policy
from crawler.policy.timetable import Limits, wait_after
from crawler.policy.words import count, duration, every

NOBODY_WAITS = (CheckReason.BULK, CheckReason.RECOVERY)
UNCHECKED = {
    "idle": "not checked: no active reader",
    "gone": "not checked: the feed is gone",
    "opted_out": "not checked: the publisher opted out",
}
_NO_TIMETABLE = Timetable()


@dataclass(slots=True)
class Interval:
    """An interval, its cause, and the bounds that the spread must keep to."""

    seconds: float
    why: str
    least: float = 0
    most: float = inf

    def at_least(self, seconds: float, why: str) -> None:
        if self.seconds < seconds:
            self.seconds, self.why = seconds, why
        self.least = max(self.least, seconds)
        if self.most <= seconds:
            self.most = inf

    def at_most(self, seconds: float, why: str) -> None:
        if self.seconds > seconds:
            self.seconds, self.why = seconds, why
        self.most = min(self.most, seconds)
        if self.least >= seconds:
            self.least = 0

    @property
    def reason(self) -> str:
        return f"{every(self.seconds)}: {self.why}"


def plan(feed: Feed, policy: Policy, now: float) -> Schedule:
    """The feed's schedule, given its other records. Planning twice gives the same one."""
    state = state_of(feed)
    checked_at = feed.health.checked_at
    interval_seconds = None
    if state in UNCHECKED:
        reason = UNCHECKED[state]
        due = None
    elif checked_at is None:
        is_throttled = feed.health.throttled_since is not None
        reason = "not read yet: the server answered 429" if is_throttled else "due at once: not checked yet"
        due = now
    else:
        interval = interval_for(feed, policy, now)
        interval_seconds = round(interval.seconds)
        wait, reason = _wait_and_reason(feed, policy, interval, checked_at, now)
        due = checked_at + wait

    priority = _priority_of(feed, state)
    if _is_wanted_now(feed, state) and not feed.publisher.opted_out:
        due = now
    next_check_at = None if due is None else _earliest_allowed(feed, due, now)
    return Schedule(state, priority.value, next_check_at, interval_seconds, reason)


def _wait_and_reason(
    feed: Feed, policy: Policy, interval: Interval, checked_at: float, now: float
) -> tuple[float, str]:
    if policy.follow_habits and (limits := _limits(feed, policy, interval, now)):
        timetable = adaptive.timetable_for(feed, limits)
        if timetable.check_times:
            wait = wait_after(timetable.check_times, checked_at)
            wait = min(max(wait, limits.shortest_wait), limits.longest_wait)
            return wait, f"{every(interval.seconds)} on average: {timetable.habit}"
    return spread(interval, policy, _luck(feed.id, checked_at)), interval.reason


def plan_timetable(feed: Feed, policy: Policy, now: float) -> Timetable:
    """The timetable that `plan` will follow. Keeping it in the feed saves `plan` from making it each time."""
    if not policy.follow_habits or feed.health.checked_at is None or state_of(feed) in UNCHECKED:
        return _NO_TIMETABLE
    limits = _limits(feed, policy, interval_for(feed, policy, now), now)
    return adaptive.timetable_for(feed, limits) if limits else _NO_TIMETABLE


def _limits(feed: Feed, policy: Policy, interval: Interval, now: float) -> Limits | None:
    return adaptive.limits_for(feed, policy, interval.seconds, spread(interval, policy, luck=0.5), now)


def _is_wanted_now(feed: Feed, state: str) -> bool:
    if state == "idle" and feed.probe_for is None and feed.request.requested_by is CheckReason.SUBSCRIPTION:
        return False  # Whoever subscribed has left again, or is not active.
    return state == "new" or feed.request.requested_at is not None or _awaits_second_try(feed, state)


def _awaits_second_try(feed: Feed, state: str) -> bool:
    return feed.request.second_try is not None and state not in UNCHECKED


def _priority_of(feed: Feed, state: str) -> Priority:
    """Bulk work is due at once too, but must not keep anyone waiting behind it."""
    request = feed.request
    someone_waits = request.requested_at is not None and request.requested_by not in NOBODY_WAITS
    if someone_waits or _awaits_second_try(feed, state):
        return Priority.URGENT
    if state == "new" or feed.audience.paid or feed.audience.boosted:
        return Priority.PAID
    return Priority.NORMAL


def _earliest_allowed(feed: Feed, due: float, now: float) -> float:
    if due <= now:
        # An overdue feed keeps its place in the queue, and none is made to look overdue.
        due = min(now, feed.schedule.next_check_at or now)
    return max(due, feed.health.not_before or 0, feed.request.postponed_until or 0)


def state_of(feed: Feed) -> str:
    if feed.publisher.opted_out:
        return "opted_out"
    if feed.health.gone and feed.request.requested_at is None:
        return "gone"
    if not feed.audience.subscribers:
        return "idle"
    if feed.health.checked_at is None:
        return "new"
    return "failing" if feed.health.failures else "active"


def interval_for(feed: Feed, policy: Policy, now: float) -> Interval:
    """Apply the rules in order: a later one overrides an earlier one."""
    silence = now - (feed.posts.last_post_at or now)
    interval = _due_to_readers(feed, policy, now, silence)
    # After a failed check a pushed post may be waiting, so back-off starts from the interval without a hub.
    if is_pushed(feed.push, now) and not feed.health.failures:
        interval = _with_hub(interval, policy)
    elif feed.document.listed >= policy.scroll_entries and feed.document.oldest_listed_at is not None:
        age = now - feed.document.oldest_listed_at
        if age < 2 * interval.seconds:
            seconds = min(interval.seconds, max(age / 2, policy.scroll_fastest))
            why = "entries would scroll out of the feed unseen"
            interval = Interval(seconds, why, min(seconds, policy.scroll_fastest), interval.most)

    if policy.obey_hints:
        interval.at_least(adaptive.hinted_interval(feed), "the feed asks not to be checked more often")
    if feed.health.failures:
        interval = _after_failures(interval, feed, policy, dormant=silence >= policy.dormant_after)
    if policy.fastest:
        interval.at_least(policy.fastest, "the shortest interval that this policy allows")
    if feed.publisher.min_interval:
        interval.at_least(feed.publisher.min_interval, "the publisher asked for this minimum")
    if feed.health.not_before and feed.health.checked_at:
        interval.at_least(feed.health.not_before - feed.health.checked_at, "the server sent Retry-After")
        interval.most = min(interval.most, max(interval.seconds, policy.longest_retry_after))
    return interval


def spread(interval: Interval, policy: Policy, luck: float) -> float:
    """Move an interval a little, so that feeds imported together drift apart. `luck` is in [0, 1)."""
    low = max(interval.seconds * (1 - policy.spread), interval.least)
    high = min(interval.seconds * (1 + policy.spread), interval.most)
    return low + (high - low) * luck


def _due_to_readers(feed: Feed, policy: Policy, now: float, silence: float) -> Interval:
    """The shortest interval that any active reader is due."""
    audience = feed.audience
    if not audience.asking or audience.asking < audience.subscribers:
        interval = _usual_interval(feed, policy, now, silence)
    else:
        interval = Interval(inf, "every reader asked for an interval")
    if audience.boosted:
        interval.at_most(policy.boost_interval, "a reader boosted it")
    if audience.asked_interval:
        interval.at_most(audience.asked_interval, "a reader asked for this interval")
    return interval


def _usual_interval(feed: Feed, policy: Policy, now: float, silence: float) -> Interval:
    """What is due to the readers who have asked for no interval of their own."""
    if silence >= policy.dormant_after:
        return Interval(policy.dormant_interval, f"no post for {duration(policy.dormant_after)}")
    if silence >= policy.window:
        return Interval(policy.quiet_interval, f"no post for {duration(policy.window)}")
    interval = _by_posts(count_recent(feed, policy, now), policy)
    _by_readers(interval, feed, policy)
    return interval


def _by_posts(posts: int, policy: Policy) -> Interval:
    number = f"{posts} or more posts" if posts >= most_counted(policy) else count(posts, "post")
    why = f"{number} in the last {duration(policy.window)}"
    if posts >= policy.busy_posts:
        seconds = min(max(policy.busy_period / posts, policy.busy_fastest), policy.busy_slowest)
        return Interval(seconds, why, policy.busy_fastest, policy.busy_slowest)
    for fewest, seconds in policy.tiers:
        if posts >= fewest:
            return Interval(seconds, why)
    return Interval(policy.tiers[-1][1], "no posts yet")


def _by_readers(interval: Interval, feed: Feed, policy: Policy) -> None:
    if feed.audience.subscribers < policy.small_audience:
        interval.seconds *= policy.small_audience_factor
        interval.most = inf
        interval.why += f", and only {count(feed.audience.subscribers, 'reader')}"
        interval.at_least(policy.small_audience_fastest, interval.why)
    if feed.audience.paid > feed.audience.paid_asking:
        interval.at_most(policy.paid_interval, "a reader has a paid plan")


def _with_hub(interval: Interval, policy: Policy) -> Interval:
    seconds = min(max(interval.seconds * policy.push_factor, policy.push_fastest), policy.push_slowest)
    if seconds <= interval.seconds:
        return interval
    least = max(policy.push_fastest, interval.seconds)
    return Interval(seconds, "a WebSub hub pushes new posts", least, policy.push_slowest)


def _after_failures(interval: Interval, feed: Feed, policy: Policy, *, dormant: bool) -> Interval:
    why = f"{count(feed.health.failures, 'failed check')} in a row"
    if policy.backoff_steps:
        seconds: float = policy.backoff_steps[min(feed.health.failures, len(policy.backoff_steps)) - 1]
        return Interval(seconds, why)
    base = interval.seconds if feed.health.succeeded_at else policy.first_backoff / 2
    longest = max(base, policy.dormant_interval if dormant else policy.longest_backoff)
    return Interval(min(base * 2 ** min(feed.health.failures, 32), longest), why, most=longest)


def _luck(feed_id: int, checked_at: float) -> float:
    # The same for one feed and check, so that planning again does not move the next check.
    # Ids are large, and a product as large would have no fraction left.
    return (feed_id % 1_000_003 * 0.6180339887498949 * (1 + checked_at % 997)) % 1
