"""A feed's run of successes and failures, and the events that a change in it raises."""

from crawler.model import DAY, MINUTE, Answer, EventType, Health, Outcome
from crawler.policy.rules import Policy

# A feed that loses this many leases in a row may be what kills its workers, and is checked alone.
ISOLATE_AFTER = 2
# The count only has to fit its column.
MOST_LOST_LEASES = 1000
# A feed that has had nothing but 429s for this long is not waiting for its turn: it is being refused.
THROTTLED_FOR_GOOD = DAY


def count_success(health: Health, now: float) -> EventType | None:
    """Returns the event to raise, if any."""
    was_failing = health.failures > 0
    _count_check(health, Outcome.OK, now)
    health.succeeded_at = now
    health.gone = False
    _clear_failures(health)
    return "feed.recovered" if was_failing else None


def count_failure(health: Health, answer: Answer, policy: Policy, now: float) -> EventType | None:
    """Returns the event to raise, if any."""
    was_failing = health.failures > 0
    was_gone = health.gone
    _count_check(health, answer.outcome, now)
    health.failures += 1
    health.cause = answer.outcome.value
    health.error = answer.error
    health.gone = answer.outcome is Outcome.GONE or _is_missing_for_good(health, policy, now)
    if answer.outcome is Outcome.CRASHED:
        health.lost_leases = ISOLATE_AFTER  # It is checked alone until a check survives.
    if answer.outcome is Outcome.THROTTLED and answer.retry_after is not None:
        health.not_before = now + min(answer.retry_after, policy.longest_retry_after)

    if health.gone:
        return None if was_gone else "feed.gone"
    return "feed.failing" if was_gone or not was_failing else None


def count_429(health: Health, retry_after: float | None, policy: Policy, now: float) -> float | None:
    """A 429 is no failure at first. Returns how long the feed waits, or None if it does count as one."""
    since = health.throttled_since = health.throttled_since or now
    if now - since >= THROTTLED_FOR_GOOD:
        return None
    health.lost_leases = 0
    if retry_after is not None:
        health.not_before = now + min(retry_after, policy.longest_retry_after)
    # The wait is as long as the 429s have lasted so far, so it doubles each time.
    return max(now - since, MINUTE, policy.fastest)


def retract_failure(health: Health) -> EventType | None:
    """Take back the last failure, which turned out to be ours. Returns the event to raise, if any."""
    health.failures -= 1
    if health.failures:
        return None
    _clear_failures(health)
    return "feed.recovered"


def forget_retry_after(health: Health) -> None:
    """For a feed that has moved away from the server that sent the Retry-After."""
    health.not_before = None
    health.throttled_since = None


def count_lost_lease(health: Health) -> None:
    health.lost_leases = min(health.lost_leases + 1, MOST_LOST_LEASES)


def _count_check(health: Health, outcome: Outcome, now: float) -> None:
    health.checked_at = now
    health.lost_leases = 0
    health.not_before = None
    if outcome is not Outcome.THROTTLED:
        health.throttled_since = None
    if outcome is Outcome.NOT_FOUND:
        health.missing_since = health.missing_since or now
        health.missing_checks += 1
    else:
        health.missing_since = None
        health.missing_checks = 0


def _clear_failures(health: Health) -> None:
    health.failures = 0
    health.cause = None
    health.error = None


def _is_missing_for_good(health: Health, policy: Policy, now: float) -> bool:
    if health.missing_since is None or health.missing_checks < policy.missing_checks:
        return False
    return now - health.missing_since >= policy.missing_for
