"""Moving a feed's next check away from its schedule: sooner on request, or later for reasons of our own."""

from crawler.model import CheckReason, Feed, Outcome, SecondTry
from crawler.policy.rules import Policy

WORTH_ANOTHER_ADDRESS = frozenset(
    {Outcome.DNS, Outcome.CONNECT, Outcome.TLS, Outcome.TIMEOUT, Outcome.FORBIDDEN, Outcome.SERVER_ERROR}
)
_PRECEDENCE = list(CheckReason)


def request_check(feed: Feed, reason: CheckReason, now: float) -> None:
    """Make a feed due now, whatever its schedule. Opt-outs and Retry-After still hold."""
    if feed.publisher.opted_out:
        return
    request = feed.request
    request.requested_at = now
    request.requested_by = min(reason, request.requested_by or reason, key=_PRECEDENCE.index)
    request.postponed_until = None


def request_refresh(
    feed: Feed, reason: CheckReason, now: float, *, once_within: float = 0, force: bool = False
) -> None:
    """Like `request_check`, but asking again within `once_within` seconds adds no second fetch.

    A plain refresh just before does not count against a forced one, since it may have met a 304.
    """
    request = feed.request
    last_asked_at = request.forced_at if force else request.refreshed_at
    if once_within and now - (last_asked_at or 0) < once_within:
        return
    request.refreshed_at = now
    if force:
        request.forced_at, request.is_forced = now, True
    request_check(feed, reason, now)


def end_force(feed: Feed, started_at: float) -> None:
    """A check has succeeded. If it began before the refresh was forced, it was not the one wanted."""
    if feed.request.is_forced and (feed.request.forced_at or 0) <= started_at:
        feed.request.is_forced = False


def cancel_request(feed: Feed) -> None:
    feed.request.requested_at = None
    feed.request.requested_by = None


def postpone(feed: Feed, until: float) -> None:
    feed.request.postponed_until = until


def second_try_for(
    feed: Feed, outcome: Outcome, policy: Policy, *, egress: str, other_egress: bool, browser: bool
) -> SecondTry | None:
    """Where this check gets its one more try, if anywhere."""
    if feed.request.second_try is not None:
        return None
    if outcome is Outcome.CHALLENGE and browser and policy.browser:
        return SecondTry(in_browser=True)
    if outcome in WORTH_ANOTHER_ADDRESS and other_egress and policy.second_address:
        return SecondTry(avoid_egress=egress)
    return None


def set_second_try(feed: Feed, second_try: SecondTry | None) -> None:
    feed.request.second_try = second_try


def fulfil_request(feed: Feed, started_at: float) -> None:
    """A check has ended. A request made while it was under way still stands."""
    request = feed.request
    request.second_try = None
    request.postponed_until = None
    if request.requested_at is not None and request.requested_at <= started_at:
        cancel_request(feed)
