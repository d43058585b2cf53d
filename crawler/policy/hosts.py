"""Which egress a host belongs to, how much it may be asked, and when it is left alone."""

from collections.abc import Collection
from functools import lru_cache
from math import ceil, pow
from zlib import crc32

from crawler.model import HOUR, MINUTE, Host
from crawler.policy.hashing import digest

# Hosts are hashed into buckets, and buckets onto egresses, so that SQL can select an egress's hosts.
BUCKETS = 256
# A batch holds a host for about this long, so that urgent feeds and other requests soon get a turn.
TURN_SECONDS = 5
MOST_FEEDS_A_TURN = 100
# The usual size of a batch. Very slow and very fast workers ask for another.
HOSTS_A_BATCH = 100
# Each 429 halves a host's rate, which then doubles again in this many seconds.
RECOVERY_DOUBLES_IN = HOUR
MOST_HALVINGS = 12
# Requests a minute. No number of 429s makes a host slower than this.
SLOWEST_RATE = 0.5


def bucket_of(host: str) -> int:
    return crc32(host.encode()) % BUCKETS


def egress_for(host: str, egresses: Collection[str]) -> str:
    return _owner(bucket_of(host), egresses)


@lru_cache(maxsize=256)
def buckets_for(egress: str, egresses: frozenset[str]) -> list[int]:
    return [bucket for bucket in range(BUCKETS) if _owner(bucket, egresses) == egress]


def _owner(bucket: int, egresses: Collection[str]) -> str:
    # Rendezvous hashing: when an egress comes or goes, only its own hosts move.
    return max(egresses, key=lambda egress: digest(egress, bucket))


def rate_of(host: Host, default_rate: float, now: float) -> float:
    """Requests a minute: the host's budget, or less while it recovers from 429s."""
    usual = host.rate or default_rate
    if host.slowed_until is None or host.slowed_until <= now:
        return usual
    halvings = min((host.slowed_until - now) / RECOVERY_DOUBLES_IN, MOST_HALVINGS)
    return max(usual * pow(0.5, halvings), min(usual, SLOWEST_RATE))


def spacing_of(host: Host, default_rate: float, now: float) -> float:
    """Seconds between the starts of a host's requests."""
    return MINUTE / rate_of(host, default_rate, now)


def feeds_a_turn(host: Host, default_rate: float, now: float) -> int:
    if host.throttled_by is not None:
        return 1  # After a pause, one feed finds out whether the host takes requests again.
    return min(ceil(rate_of(host, default_rate, now) / MINUTE * TURN_SECONDS), MOST_FEEDS_A_TURN)


def slow_down(host: Host, now: float) -> None:
    """Halve the rate of a host that has answered 429. Call it before `pause`."""
    # Requests that were in flight together may all get a 429. Only the first, before the pause, halves it.
    if host.paused_until <= now:
        slowed_until = max(host.slowed_until or 0, now) + RECOVERY_DOUBLES_IN
        host.slowed_until = min(slowed_until, now + MOST_HALVINGS * RECOVERY_DOUBLES_IN)


def pause(host: Host, feed_id: int | None, wait: float, now: float) -> None:
    """A feed was told to wait. The first such feed pauses its host for only a minute, since the limit may be
    that feed's own. Once a second feed is told too, the host pauses for the whole `wait`.
    """
    if host.throttled_by in (None, feed_id):
        host.throttled_by, wait = feed_id, MINUTE
    host.paused_until = max(host.paused_until, now + min(max(wait, MINUTE), HOUR))
