"""A feed's recent posting times, packed so that they fit in its row."""

import struct
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from math import ceil

from crawler.model import DAY, HOUR, MINUTE, Feed, PostHistory
from crawler.policy.hashing import fraction
from crawler.policy.rules import Policy

# Clocks that were never set say 1970; nothing was published in a feed before 1995.
EARLIEST_PLAUSIBLE = 788_918_400
# Readers come and go. A feed that had none for less than this has missed nothing.
BRIEF_IDLE_SPELL = HOUR
REMEMBERED_POSTS = 128
# Posts closer than this are remembered as one, so that a busy feed's history still covers days.
SAME_MOMENT = 20 * MINUTE


def plausible(published_at: float | None, now: float) -> float | None:
    """The date if it can be believed. Up to a day ahead is a time zone mistake, and means now."""
    if published_at is None or not EARLIEST_PLAUSIBLE <= published_at <= now + DAY:
        return None
    return min(published_at, now)


def most_counted(policy: Policy) -> int:
    """Past this many posts in the window, more would not change the interval."""
    return max(policy.busy_posts, ceil(policy.busy_period / max(policy.busy_fastest, 1)))


def count_recent(feed: Feed, policy: Policy, now: float) -> int:
    times = _unpack(feed.posts.recent_posts)
    return len(times) - bisect_right(times, now - policy.window)


def note_posts(
    feed: Feed, published: Sequence[float | None], policy: Policy, now: float, *, backfill: bool
) -> None:
    """Count new entries: at their own dates when catching up, otherwise as seen now."""
    if backfill:
        dates = [plausible(date, now) for date in published]
        times = [date for date in dates if date is not None] + [now] * (None in dates)
    else:
        times = [now for _ in published]
    if not times:
        return
    _remember_times(feed, published, now, backfill=backfill)
    # Until its first entry, a feed's `last_post_at` only marks when it was found empty.
    feed.posts.last_post_at = max(*times, (feed.posts.stored and feed.posts.last_post_at) or 0)
    recent = sorted(int(at) for at in (*_unpack(feed.posts.recent_posts), *times) if at > now - policy.window)
    recent = recent[-most_counted(policy) :]
    feed.posts.recent_posts = _pack(recent)


def post_times(posts: PostHistory) -> tuple[int, ...]:
    """When the last posts appeared, oldest first."""
    return _unpack(posts.post_times or b"")


def _remember_times(feed: Feed, published: Iterable[float | None], now: float, *, backfill: bool) -> None:
    dates = [plausible(date, now) for date in published]
    last_look = feed.health.succeeded_at
    if backfill or last_look is None:
        # Midnight exactly is a date without a time.
        appeared = [date for date in dates if date is not None and date % DAY]
    else:
        # A post appeared since the last look, whatever date it bears. Always guessing the same moment
        # between two checks would make a habit of our own timetable.
        guess = last_look + (now - last_look) * fraction(feed.id, now)
        appeared = [date if date is not None and last_look < date < now else guess for date in dates]
    kept: list[int] = []
    for at in sorted([*post_times(feed.posts), *map(int, appeared)]):
        if not kept or at - kept[-1] >= SAME_MOMENT:
            kept.append(at)
    feed.posts.post_times = _pack(kept[-REMEMBERED_POSTS:])


def mark_caught_up(posts: PostHistory, now: float) -> None:
    """The feed has been read, so whatever appears from here on was posted since."""
    posts.last_post_at = posts.last_post_at or now
    posts.backfill = False
    posts.news_since = None


def ask_for_news_since(posts: PostHistory, since: float) -> None:
    """The earliest time that any subscriber gives counts. A feed that is being followed has no use for it."""
    if posts.backfill or posts.idle_since is not None:
        posts.news_since = since if posts.news_since is None else min(since, posts.news_since)


def is_handed_over(posts: PostHistory, published_at: float | None, now: float) -> bool:
    """Is a post news although it is in a first fetch, because it is dated after `news_since`?"""
    date = plausible(published_at, now)
    return posts.news_since is not None and date is not None and date > posts.news_since


def track_idle_spell(posts: PostHistory, now: float, *, is_idle: bool) -> None:
    """What was posted while nobody was reading is old by the time that someone is."""
    if posts.idle_since is not None and now - posts.idle_since > BRIEF_IDLE_SPELL:
        posts.backfill = True
    posts.idle_since = (posts.idle_since or now) if is_idle else None


def _pack(times: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(times)}I", *times)


def _unpack(packed: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 4}I", packed)
