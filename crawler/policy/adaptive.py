"""Policy `adaptive`: the checks that `service` would make, moved to when the feed usually posts."""

from crawler.model import DAY, MINUTE, WEEK, Feed, Timetable
from crawler.policy import habits
from crawler.policy.habit_words import describe
from crawler.policy.hashing import digest, fraction, hash_bytes
from crawler.policy.posts import post_times
from crawler.policy.push import is_pushed
from crawler.policy.rules import Policy
from crawler.policy.timetable import Limits, place_checks

SHORTEST_WAIT = 10 * MINUTE
# However unlikely a post is, the wait is at most this many of the usual intervals.
_LONGEST_STRETCH = 3
# A new timetable may bring a check forward, and a month may have more than its share of busy days.
_BUDGET_SHARE = 0.97


def limits_for(feed: Feed, policy: Policy, interval: float, usual_wait: float, now: float) -> Limits | None:
    """How far checks may be moved. None if they may not be, as during a back-off or while a hub pushes.

    `interval` is the one that `service` gives the feed, and `usual_wait` its mean once it has been spread.
    """
    if feed.health.failures or feed.health.not_before or is_pushed(feed.push, now):
        return None
    shortest, longest = _shortest_wait(feed, policy), _longest_wait(feed, policy, usual_wait)
    limits = Limits(int(_BUDGET_SHARE * WEEK / usual_wait), shortest, longest)
    if not (shortest < interval < longest and limits.leave_a_choice):
        return None
    listed, oldest = feed.document.listed, feed.document.oldest_listed_at
    if listed >= policy.scroll_entries and oldest is not None and now - oldest < 2 * longest:
        return None  # Entries could scroll out of the feed during a long wait.
    return limits


def timetable_for(feed: Feed, limits: Limits) -> Timetable:
    """The feed's own timetable if nothing has changed, since making one costs as much as several checks."""
    key = digest(hash_bytes(feed.posts.post_times or b""), *limits)
    if key == feed.timetable.timetable_key:
        return feed.timetable
    times = post_times(feed.posts)
    likelihoods = habits.likelihoods(times)
    if likelihoods is None:
        return Timetable(key)
    return Timetable(key, place_checks(likelihoods, limits, fraction(feed.id)), describe(times))


def _shortest_wait(feed: Feed, policy: Policy) -> float:
    waits = [SHORTEST_WAIT, policy.fastest, feed.publisher.min_interval or 0]
    if policy.obey_hints:
        waits.append(hinted_interval(feed))
    return max(waits)


def _longest_wait(feed: Feed, policy: Policy, usual_wait: float) -> float:
    audience, waits = feed.audience, [_LONGEST_STRETCH * usual_wait]
    if audience.paid > audience.paid_asking:
        waits.append(policy.paid_interval)
    if audience.boosted:
        waits.append(policy.boost_interval)
    if audience.asked_interval:
        waits.append(audience.asked_interval)
    return min(waits)


def hinted_interval(feed: Feed) -> int:
    """What `ttl`, `sy:updatePeriod` and `Cache-Control` ask for."""
    return min(max(feed.document.suggested_interval or 0, feed.validators.max_age or 0), DAY)
