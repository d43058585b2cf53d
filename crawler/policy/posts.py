"""A feed's recent posting times, packed so that they fit in its row."""

import struct
from bisect import bisect_right
from collections.abc import Iterable

from crawler.model import DAY, HOUR, Feed, PostHistory
from crawler.policy.rules import Policy

# Clocks that were never set say 1970; nothing was published in a feed before 1995.
EARLIEST_PLAUSIBLE = 788_918_400
# Readers come and go. A feed that had none for less than this has missed nothing.
BRIEF_IDLE_SPELL = HOUR


def plausible(published_at: float | None, now: float) -> float | None:
    """The date if it can be believed. Up to a day ahead is a time zone mistake, and means now."""
    if published_at is None or not EARLIEST_PLAUSIBLE <= published_at <= now + DAY:
        return None
    return min(published_at, now)


def most_counted(policy: Policy) -> int:
    """Past this many posts in the window, more would not change the interval."""
    return max(policy.busy_posts, -(-policy.busy_period // max(policy.busy_fastest, 1)))


def count_recent(feed: Feed, policy: Policy, now: float) -> int:
    times = _unpack(feed.posts.recent_posts)
    return len(times) - bisect_right(times, now - policy.window)


def note_posts(
    feed: Feed, published: Iterable[float | None], policy: Policy, now: float, *, backfill: bool
) -> None:
    """Count new entries: at their own dates when catching up, otherwise as seen now."""
    if backfill:
        dates = [plausible(date, now) for date in published]
        times = [date for date in dates if date is not None] + [now] * (None in dates)
    else:
        times = [now for _ in published]
    if not times:
        return
    # Until its first entry, a feed's `last_post_at` only marks when it was found empty.
    feed.posts.last_post_at = max(*times, (feed.posts.stored and feed.posts.last_post_at) or 0)
    recent = sorted(int(at) for at in (*_unpack(feed.posts.recent_posts), *times) if at > now - policy.window)
    recent = recent[-most_counted(policy) :]
    feed.posts.recent_posts = struct.pack(f"<{len(recent)}I", *recent)


def mark_caught_up(posts: PostHistory, now: float) -> None:
    """The feed has been read, so whatever appears from here on was posted since."""
    posts.last_post_at = posts.last_post_at or now
    posts.backfill = False


def track_idle_spell(posts: PostHistory, now: float, *, is_idle: bool) -> None:
    """What was posted while nobody was reading is old by the time that someone is."""
    if posts.idle_since is not None and now - posts.idle_since > BRIEF_IDLE_SPELL:
        posts.backfill = True
    posts.idle_since = (posts.idle_since or now) if is_idle else None


def _unpack(packed: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 4}I", packed)
