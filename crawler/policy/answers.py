"""What a server's answer means for its feed."""

import re
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime

from crawler.model import DAY, Answer, Feed, Outcome
from crawler.policy.rules import Policy

BROWSER = "browser"
ELSEWHERE = "not:"  # followed by the egress that the first try left from
# A feed that loses this many leases in a row may be what kills its workers, and is checked alone.
ISOLATE_AFTER = 2

WORTH_ANOTHER_ADDRESS = frozenset(
    {Outcome.DNS, Outcome.CONNECT, Outcome.TLS, Outcome.TIMEOUT, Outcome.FORBIDDEN, Outcome.SERVER_ERROR}
)

_CHALLENGE_WORDS = re.compile(
    rb"_cf_chl|just a moment\.\.\.|checking your browser|enable javascript and cookies|anubis_challenge"
    rb"|awswaf|_incapsula_resource|captcha-delivery|sgcaptcha|sucuri_cloudproxy|ddos-guard",
    re.IGNORECASE,
)
_RELOADS = re.compile(rb"location\s*(\.\s*(reload|replace|assign|href)|=)")
_MAX_AGE = re.compile(r"\bmax-age=(\d{1,9})")


def outcome_of(status: int, headers: Mapping[str, str], body: bytes) -> Outcome:
    """Classify an answer that did not hold a feed."""
    if status == 404:
        return Outcome.NOT_FOUND
    if status == 410:
        return Outcome.GONE
    if status == 429 or (status == 503 and "retry-after" in headers):
        return Outcome.THROTTLED
    if is_challenge(headers, body):
        return Outcome.CHALLENGE
    if status == 403:
        return Outcome.FORBIDDEN
    if status >= 500:
        return Outcome.SERVER_ERROR
    return Outcome.CLIENT_ERROR if status >= 400 else Outcome.NOT_A_FEED


def is_challenge(headers: Mapping[str, str], body: bytes) -> bool:
    """Is this a page that wants JavaScript run before it lets a visitor through?"""
    if "challenge" in (headers.get("cf-mitigated"), headers.get("x-amzn-waf-action")):
        return True
    page = body[:65536]
    if b"<script" not in page.lower():
        return False
    sets_cookie_and_reloads = len(body) < 32768 and b"document.cookie" in page and _RELOADS.search(page)
    return bool(sets_cookie_and_reloads or _CHALLENGE_WORDS.search(page))


def second_try(
    feed: Feed, outcome: Outcome, policy: Policy, *, egress: str, other_egress: bool, browser: bool
) -> str | None:
    """Where this check gets its one more try, if anywhere."""
    if feed.retry is not None:
        return None
    if outcome is Outcome.CHALLENGE and browser and policy.browser:
        return BROWSER
    if outcome in WORTH_ANOTHER_ADDRESS and other_egress and policy.second_address:
        return ELSEWHERE + egress
    return None


def conditional_headers(feed: Feed, now: float) -> dict[str, str]:
    """The validators to send. Now and then none, in case a server says 304 to everything."""
    # A merge compares whole documents.
    if feed.merge_target is not None:
        return {}
    age = now - (feed.read_at or 0)
    if age >= 30 * DAY or (age >= DAY and (http_date(feed.last_modified) or 0) > now + DAY):
        return {}
    headers = {}
    if feed.etag:
        headers["If-None-Match"] = feed.etag
    if feed.last_modified:
        headers["If-Modified-Since"] = feed.last_modified
    return headers


def settle(feed: Feed, answer: Answer, policy: Policy, *, started_at: float, now: float) -> str | None:
    """Record a finished check in the feed, and return the event that it raises, if any."""
    was_failing, was_gone = feed.failures > 0, feed.gone
    feed.checked_at, feed.lost_leases = now, 0
    feed.retry = feed.not_before = feed.postponed_until = None
    # A refresh asked for while this check was under way still stands.
    if feed.requested_at is not None and feed.requested_at <= started_at:
        feed.requested_at = None

    if answer.outcome is Outcome.NOT_FOUND:
        feed.missing_since, feed.missing_checks = feed.missing_since or now, feed.missing_checks + 1
    else:
        feed.missing_since, feed.missing_checks = None, 0
    feed.gone = answer.outcome is Outcome.GONE or (
        feed.missing_checks >= policy.missing_checks
        and now - (feed.missing_since or now) >= policy.missing_for
    )

    if answer.outcome.succeeded:
        _succeed(feed, answer, now)
        return "feed.recovered" if was_failing else None
    feed.failures += 1
    feed.cause, feed.error = answer.outcome.value, answer.error
    feed.merge_target, feed.merge_since, feed.merge_checks = None, None, 0
    if answer.outcome is Outcome.CRASHED:
        feed.lost_leases = ISOLATE_AFTER  # It stays in isolation until a check survives.
    if answer.outcome is Outcome.THROTTLED and answer.retry_after is not None:
        feed.not_before = now + min(answer.retry_after, policy.longest_retry_after)
    if feed.gone:
        return None if was_gone else "feed.gone"
    return "feed.failing" if was_gone or not was_failing else None


def _succeed(feed: Feed, answer: Answer, now: float) -> None:
    feed.succeeded_at, feed.failures, feed.cause, feed.error = now, 0, None, None
    feed.last_post_at, feed.backfill = feed.last_post_at or now, False
    if answer.outcome is Outcome.NOT_MODIFIED:
        feed.etag = answer.etag or feed.etag
        feed.last_modified = answer.last_modified or feed.last_modified
        feed.max_age = answer.max_age or feed.max_age
        return
    feed.max_age, feed.body_hash, feed.outline_hash = answer.max_age, None, None
    # With the validators of a document that was cut short, the rest of it would never be sent.
    if answer.complete:
        feed.body_hash, feed.outline_hash = answer.body_hash, answer.outline_hash
        feed.etag, feed.last_modified = answer.etag, answer.last_modified
        feed.validators_for, feed.read_at = answer.validators_for, now


def agrees_to_merge(feed: Feed, target: int | None, policy: Policy, now: float) -> bool:
    """Note which other feed this check was sent to for good, and say whether to merge with it now."""
    if target != feed.merge_target:
        feed.merge_target, feed.merge_since, feed.merge_checks = target, None, 0
    if target is None:
        return False
    feed.merge_since, feed.merge_checks = feed.merge_since or now, feed.merge_checks + 1
    settled = feed.merge_checks >= policy.merge_checks and now - feed.merge_since >= policy.merge_after
    return settled or not feed.stored


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    value = headers.get("retry-after", "").strip()
    if value.isascii() and value.isdigit():
        return float(value[:12])
    date = http_date(value)
    return None if date is None else max(date - now, 0)


def max_age(headers: Mapping[str, str]) -> int | None:
    match = _MAX_AGE.search(headers.get("cache-control", ""))
    return int(match[1]) if match else None


def http_date(value: str | None) -> float | None:
    try:
        date = parsedate_to_datetime(value or "")
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
