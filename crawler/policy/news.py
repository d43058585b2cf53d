"""Whether a post that is seen for the first time is news, or so old that nobody should be notified."""

from collections.abc import Iterable
from typing import NamedTuple

from crawler.model import DAY
from crawler.policy.posts import plausible

# Nothing younger than this is old, however young the feed's other posts are.
ALWAYS_NEWS = DAY
# A post at the top of the document was just added, even if it bears the date of its draft.
NEWS_AT_THE_TOP = 7 * DAY
# A pinned post makes a document reach back years, so being this far behind its newest is old too.
FAR_BEHIND = 60 * DAY


class Span(NamedTuple):
    """The times of the oldest and the newest post in a feed's last document."""

    oldest: float
    newest: float


def span_of(posted: Iterable[float]) -> Span | None:
    known = [at for at in posted if at]
    return Span(min(known), max(known)) if known else None


def first_span(published: Iterable[float | None], now: float) -> Span | None:
    """A feed that was empty has only its newest post to measure by."""
    newest = max((plausible(date, now) or 0 for date in published), default=0)
    return Span(0, newest) if newest else None


def is_old(published_at: float | None, listed: Span | None, *, at_the_top: bool, now: float) -> bool:
    """Age alone proves nothing: a feed's clock may be years out. The feed's other posts are the measure."""
    date = plausible(published_at, now)
    if date is None or listed is None or now - date < (NEWS_AT_THE_TOP if at_the_top else ALWAYS_NEWS):
        return False
    return date < listed.oldest or date < listed.newest - FAR_BEHIND
