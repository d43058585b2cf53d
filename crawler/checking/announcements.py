"""Following `itunes:new-feed-url`, by which a podcast moves when its old host will not redirect."""

from collections.abc import Callable

from crawler.checking.attempt import Attempt
from crawler.model import InvalidInput
from crawler.policy import moves, urls

MOST_ANNOUNCEMENTS = 3


def follow_announcement(first: Attempt, attempt_at: Callable[[str], Attempt]) -> Attempt:
    """The attempt at the address that the feed has moved to, or else `first`.

    As with a 301, the new address counts only once it has given a feed.
    """
    feed = first.feed
    url = first.answer.announced_url = _named_by(first)
    just_read = first.reading is not None and first.reading.info is not None
    if url is None or not moves.should_try_announcement(feed, first.started_at, just_read=just_read):
        return first
    passed = [feed.url, *first.answer.visited]
    if moves.is_same_address(url, passed[-1]) and first.answer.visited:
        first.answer.moved_to = passed[-1]  # A temporary redirect has led there, and is meant to last.
        return first
    if any(moves.is_same_address(url, each) for each in passed):
        return first
    return _end_of_chain(first, url, passed, attempt_at)


def _end_of_chain(
    first: Attempt, url: str, passed: list[str], attempt_at: Callable[[str], Attempt]
) -> Attempt:
    """The last feed that works, where one names the next. A circle or an endless chain gives `first`."""
    last_working = first
    for _ in range(MOST_ANNOUNCEMENTS):
        last_working.answer.tried_announcement = True
        attempt = attempt_at(url)
        way = attempt.answer.visited
        if not set(way).isdisjoint(passed):
            break
        if not attempt.answer.outcome.succeeded:
            return last_working
        attempt.answer.moved_to = attempt.answer.moved_to or url
        attempt.answer.followed_announcement = True
        onward = attempt.answer.announced_url = _named_by(attempt)
        if onward is None or any(moves.is_same_address(onward, each) for each in way):
            return attempt
        passed = [*passed, *way]
        if onward in passed:
            break
        last_working, url = attempt, onward
    return first


def _named_by(attempt: Attempt) -> str | None:
    if attempt.reading is None or attempt.reading.info is None:
        return attempt.feed.announcement.announced_url  # The feed's own fields have not changed.
    try:
        url = urls.normalise(attempt.reading.info.new_feed_url or "")
    except InvalidInput:
        return None
    # A public feed would become a private one.
    return None if urls.has_credentials(url) else url
