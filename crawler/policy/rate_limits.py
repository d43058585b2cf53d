"""Reading the rate limit that a host states in an answer's headers.

    RateLimit: "default";r=0;t=30                       the IETF's draft, with one item for each limit
    RateLimit: limit=60, remaining=0, reset=30          its earlier form
    X-RateLimit-Remaining: 0.0, X-RateLimit-Reset: 30   also spelt RateLimit- and X-Rate-Limit-

A reset is a number of seconds, an epoch time in seconds or milliseconds, or a date.
"""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from crawler.model import HOUR, MINUTE, timestamp
from crawler.policy.answers import http_date, retry_after

# One mistaken header must not silence a host for longer than this.
LONGEST_RESET = HOUR
# Hosts round a reset to whole seconds, and some round it down.
ROUNDING = 1.0
# A reset above the first is an epoch time (of 2001 or later), and one above the second is in milliseconds.
EPOCH_SECONDS = 10**9
EPOCH_MILLISECONDS = 10**12

_PREFIXES = ("x-ratelimit-", "ratelimit-", "x-rate-limit-")
_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]+)?")
_QUOTED = re.compile(r'"[^"]*"')
_PARAMETER = re.compile(r"\b([a-z]{1,9})=([^;,\s]+)")


class Allowance(NamedTuple):
    """How many more requests the host will take, and after how many seconds it will take more again."""

    requests: int
    resets_in: float


def stated_allowance(headers: Mapping[str, str], now: float) -> Allowance | None:
    """The tightest of the limits that the headers state, if they state any."""
    allowances = [
        Allowance(max(int(requests), 0), _seconds_until(reset, headers, now))
        for remaining, reset in _stated_limits(headers)
        if (requests := _number(remaining)) is not None
    ]
    return min(allowances, key=lambda each: (each.requests, -each.resets_in), default=None)


def _stated_limits(headers: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """What remains of each limit, and its reset, as they are written."""
    for prefix in _PREFIXES:
        if remaining := headers.get(prefix + "remaining"):
            reset = headers.get(prefix + "reset-after") or headers.get(prefix + "reset", "")
            # A host with several limits, such as "1, 900" for a second and a month, lists both in one order.
            parts = remaining.split(",")
            resets = reset.split(",") if reset.count(",") == len(parts) - 1 else [reset] * len(parts)
            yield from zip(parts, resets, strict=True)
    if field := headers.get("ratelimit"):
        field = _QUOTED.sub("", field.lower())
        for item in [field] if "remaining=" in field else field.split(","):
            stated = dict(_PARAMETER.findall(item))
            yield stated.get("r", stated.get("remaining", "")), stated.get("t", stated.get("reset", ""))


def _seconds_until(reset: str, headers: Mapping[str, str], now: float) -> float:
    number = _number(reset)
    if number is not None and number < EPOCH_SECONDS:
        seconds = number
    elif (resets_at := _moment(reset, number)) is not None:
        # The time is by the host's clock, which may differ from ours.
        seconds = resets_at - (http_date(headers.get("date")) or now)
    else:
        seconds = retry_after(headers, now) or MINUTE
    # A cache may have kept the answer, and its headers, for a while.
    seconds -= _number(headers.get("age", "")) or 0
    return min(max(seconds, 0) + ROUNDING, LONGEST_RESET)


def _moment(text: str, number: float | None) -> float | None:
    if number is not None:
        return number / 1000 if number >= EPOCH_MILLISECONDS else number
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        return http_date(text)
    return timestamp(moment)


def _number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text.strip()) else None
