"""Telling a post that its publisher pulled from one that scrolled out, or that a server has yet to get.

An app hides a removed post, so a removal needs proof. The proof is a hole in a list that goes by date, in
a feed that does not make such holes as a matter of course, as a front page or a list with pinned posts does.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence, Set
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from crawler.policy.posts import EARLIEST_PLAUSIBLE

# How many of a feed's last changes are remembered.
CHANGES_REMEMBERED = 40
# One post in this many may be out of order, such as a trailer on top. One always may.
ONE_MISPLACED_IN = 8
# More holes at once are a new layout or a fault. The second limit is for a list that has gained nothing.
MOST_HOLES = 2
MOST_CLEARED_OUT = 10
# Posts that lie this many times further back than the others are apart may be pinned there.
PINNED_DISTANCE = 3
# How many missing posts are remembered until a later document tells.
MOST_UNDECIDED = 50


class Change(StrEnum):
    """How a list changed. A feed's last changes are stored as a string of these letters."""

    GREW = "g"
    SCROLLED = "s"  # Its oldest posts made way for new ones.
    EXCHANGED = "e"  # A post from its middle made way for a new one. It may have been pulled.
    SHUFFLED = "x"  # It did what front pages do, such as exchanging posts again soon after.


class Times(NamedTuple):
    published_at: float | None
    first_seen_at: float


class Lists(NamedTuple):
    """The entry ids of two whole documents in a row."""

    before: Sequence[int]
    after: Sequence[int]
    # Those of `after` that no document has listed before.
    new: Set[int]
    # Entries that were pushed, or went missing earlier, and that neither document lists.
    undecided: Sequence[int]
    # The feed's changes before this one.
    changes: str


class Verdict(NamedTuple):
    change: Change | None
    pulled: Sequence[int] = ()
    undecided: Sequence[int] = ()


def plain_change(lists: Lists) -> Change | None:
    """How a list changed that has no hole."""
    if not lists.new:
        return None
    return Change.GREW if set(lists.before) <= set(lists.after) else Change.SCROLLED


def remember(changes: str, change: Change | None) -> str:
    return (changes + (change or ""))[-CHANGES_REMEMBERED:]


def judge_missing(lists: Lists, times: Mapping[int, Times]) -> Verdict:
    """`times` lacks the entries that retention removed."""
    listed, earlier = set(lists.after), set(lists.before)
    dates = _dates(lists, times)
    in_order = _in_date_order(lists, dates)
    kept = [dates[entry_id] for entry_id in in_order if entry_id in earlier]
    if not kept:
        return Verdict(Change.SHUFFLED)
    oldest, listed_dates = min(kept), [dates[entry_id] for entry_id in in_order]
    arrivals = [dates[entry_id] for entry_id in listed - earlier if entry_id in dates]

    # What is older than all that is still listed has scrolled out.
    missing = [
        each
        for each in (*lists.before, *lists.undecided)
        if each not in listed and dates.get(each, 0) > oldest
    ]
    # A server that lags lacks the latest post, whatever date that bears. Only a new post tells.
    newest = max(listed_dates)
    last_found = max(times[entry_id].first_seen_at for entry_id in listed & times.keys())
    latest = {each for each in missing if dates[each] >= newest or times[each].first_seen_at > last_found}
    holes = [each for each in missing if each in earlier and each not in latest]
    proven = [each for each in missing if each not in latest] if lists.new else holes
    waiting = [each for each in missing if each in latest or not (lists.new or each in earlier)]

    shuffles = lists.changes.count(Change.SHUFFLED)
    # An editor puts stories on a front page in any order, so they arrive among those that are there.
    newest_kept = max(kept)
    backdated = sum(oldest < date < newest_kept for date in arrivals)
    if not holes:
        if shuffles > 1 or (backdated and lists.changes.endswith(Change.EXCHANGED)):
            return Verdict(plain_change(lists))
        return Verdict(plain_change(lists), proven, waiting)
    if shuffles > 1 or len(holes) > (min(MOST_HOLES, len(kept)) if arrivals else MOST_CLEARED_OUT):
        return Verdict(Change.SHUFFLED)
    lowest_hole = min(dates[entry_id] for entry_id in holes)
    is_above_pinned = _is_above_pinned(lowest_hole, listed_dates)
    is_in_doubt = lists.undecided and lists.changes.endswith(Change.EXCHANGED)
    if not is_in_doubt and (not lists.new or (not backdated and min(arrivals, default=0) <= oldest)):
        # No post has come, or an older one has moved up into the list, so nothing pushed these out.
        return Verdict(Change.SHUFFLED if is_above_pinned else plain_change(lists), proven, waiting)

    # New posts may have pushed these out.
    if shuffles or backdated > 1 or Change.EXCHANGED in lists.changes[-2:]:
        return Verdict(Change.SHUFFLED)
    is_plain_window = lists.changes[-1:] in ("", Change.SCROLLED) or lowest_hole > newest_kept
    if is_plain_window and len(holes) == 1 and not backdated and not is_above_pinned:
        return Verdict(Change.EXCHANGED, proven, waiting)
    # They were pulled if the next new post pushes no other out of the middle.
    return Verdict(Change.EXCHANGED, (), missing)


def _dates(lists: Lists, times: Mapping[int, Times]) -> dict[int, float]:
    """Undated pages at the end of a list, where Hugo puts them, count as its oldest posts."""
    dates = {
        entry_id: each.published_at
        for entry_id, each in times.items()
        if each.published_at is not None and each.published_at >= EARLIEST_PLAUSIBLE
    }
    at_the_end = takewhile(lambda entry_id: entry_id not in dates, reversed(lists.after))
    return dates | dict.fromkeys(times.keys() & at_the_end, 0.0) if dates else {}


def _in_date_order(lists: Lists, dates: Mapping[int, float]) -> list[int]:
    """The later list's posts that are in order of date. None of them, unless both lists go by date."""
    for direction in (-1, 1):
        runs = []
        for ids in (lists.before, lists.after):
            dated = [entry_id for entry_id in ids if entry_id in dates]
            run = _longest_rising(dated, [direction * dates[entry_id] for entry_id in dated])
            misplaced = max(len(dated) // ONE_MISPLACED_IN, len(dated) > 2)
            if len(dated) - len(run) <= misplaced and len(dated) * 2 > len(ids):
                runs.append(run)
        if len(runs) == 2:
            return runs[1]
    return []


def _longest_rising(ids: Sequence[int], values: Sequence[float]) -> list[int]:
    """The most ids whose values never fall, by patience sorting."""
    tops: list[float] = []
    piles = []
    for value in values:
        pile = bisect_right(tops, value)
        tops[pile : pile + 1] = [value]
        piles.append(pile)
    run: list[int] = []
    for entry_id, pile in zip(reversed(ids), reversed(piles), strict=True):
        if pile == len(tops) - 1 - len(run):
            run.append(entry_id)
    return run


def _is_above_pinned(hole: float, listed: Sequence[float]) -> bool:
    """Posts scroll out from above a trailer or a welcome that stays at the end."""
    newer = [date for date in listed if date >= hole]
    next_older = max(date for date in listed if date < hole)
    return hole - next_older > PINNED_DISTANCE * (max(newer) - hole) / len(newer)
