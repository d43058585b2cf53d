"""Reading a server's answer: what its status and headers mean."""

import re
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from crawler.model import Outcome, timestamp

_CHALLENGE_WORDS = re.compile(
    rb"_cf_chl|just a moment\.\.\.|checking your browser|enable javascript and cookies|anubis_challenge"
    rb"|awswaf|_incapsula_resource|captcha-delivery|sgcaptcha|sucuri_cloudproxy|ddos-guard",
    re.IGNORECASE,
)
# Cloudflare, AWS, SiteGround and Vercel say so in a header.
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "sg-captcha", "x-vercel-mitigated")
# Imunify360's form and SiteGround's refresh, which may come without a script.
_CHALLENGE_MARKUP = re.compile(
    rb"<form[^<>]{0,300}wsidchk-form|<meta[^<>]{0,300}/\.well-known/sgcaptcha", re.IGNORECASE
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
    if any(headers.get(name) == "challenge" for name in _CHALLENGE_HEADERS):
        return True
    page = body[:65536]
    if _CHALLENGE_MARKUP.search(page):
        return True
    if b"<script" not in page.lower():
        return False
    sets_cookie_and_reloads = len(body) < 32768 and b"document.cookie" in page and _RELOADS.search(page)
    return bool(sets_cookie_and_reloads or _CHALLENGE_WORDS.search(page))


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
        return timestamp(date)
    except (ValueError, OverflowError):
        return None
