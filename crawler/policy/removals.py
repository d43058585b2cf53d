"""Telling a post that its publisher pulled from one that scrolled out, or that a server has yet to get."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

# A last post that lies this many times further back than the rest reach is pinned there.
PINNED_DISTANCE = 3
# How many missing posts are remembered until a later document tells.
MOST_UNDECIDED = 50


class Times(NamedTuple):
    published_at: float | None
    first_seen_at: float


class Verdict(NamedTuple):
    pulled: list[int]
    # Those that are missing from the top. They were pulled if a newer post appears without them.
    undecided: list[int]


def judge_missing(
    missing: Sequence[int], before: Sequence[int], after: Sequence[int], times: Mapping[int, Times]
) -> Verdict:
    """`before` and `after` are the entry ids of two whole documents in a row. `times` lacks expired ones."""
    dates = {entry_id: each.published_at for entry_id, each in times.items()}
    verdict = Verdict([], [])
    listed = _ordered_dates(after, dates)
    still_listed = _ordered_dates(_kept(before, after), dates)
    if not listed or not still_listed or not _ordered_dates(before, dates):
        return verdict
    latest_found = max(times[entry_id].first_seen_at for entry_id in after if entry_id in times)
    has_shrunk = len(after) < len(before)
    for entry_id in missing:
        date = dates.get(entry_id)
        if date is None or date <= still_listed[0]:
            continue
        # A server that lags lacks the latest post, whatever date that bears.
        if date >= listed[-1] or times[entry_id].first_seen_at > latest_found:
            verdict.undecided.append(entry_id)
        elif has_shrunk or not _is_above_pinned_post(date, listed):
            verdict.pulled.append(entry_id)
    del verdict.undecided[MOST_UNDECIDED:]
    return verdict


def _kept(before: Sequence[int], after: Sequence[int]) -> list[int]:
    earlier = set(before)
    return [entry_id for entry_id in after if entry_id in earlier]


def _ordered_dates(ids: Sequence[int], dates: Mapping[int, float | None]) -> list[float]:
    """The entries' dates, oldest first. Empty unless all have one and the document goes by them."""
    given = [dates[entry_id] for entry_id in ids if entry_id in dates]
    known = [date for date in given if date is not None]
    steps = [later - earlier for earlier, later in pairwise(known)]
    is_ordered = all(step <= 0 for step in steps) or all(step >= 0 for step in steps)
    return sorted(known) if is_ordered and len(known) == len(given) else []


def _is_above_pinned_post(date: float, listed: Sequence[float]) -> bool:
    """Posts scroll out from above a trailer or a welcome that stays at the end."""
    return date <= listed[1] and date - listed[0] > PINNED_DISTANCE * (listed[-1] - date)
