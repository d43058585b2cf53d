"""When a redirect is remembered, as a move or as a merge, and when a move is taken back."""

import struct
from collections.abc import Iterable

from crawler.model import (
    DAY,
    HOUR,
    Announcement,
    Answer,
    Feed,
    FormerAddress,
    Outcome,
    PendingMove,
)
from crawler.policy import urls
from crawler.policy.hashing import digest
from crawler.policy.rules import Policy
from crawler.policy.secrets import surely_has_secret

# An announced address that gave no feed is left alone for this long, unless someone asks for a check.
RETRY_ANNOUNCEMENT_AFTER = 6 * HOUR
# A feed that goes, or fails for a day, this soon after a move may have been sent to the wrong place.
LOOK_BACK_WITHIN = 30 * DAY
LOOK_BACK_AFTER_FAILING = DAY
# How many of its newest entries a feed is known by, while a redirect has it read another address.
MOST_OWN_ENTRIES = 200
_ID = struct.Struct("<q")


def count_redirect(feed: Feed, url: str, target: int | None, now: float) -> None:
    """Count a good check that was sent for good to the URL. `target` is the other feed that is there."""
    pending = feed.merge
    url_hash = None if target else digest(url)
    if (target, url_hash) != (pending.merge_target, pending.moving_to):
        pending = feed.merge = PendingMove(target, url_hash, own_entries=pending.own_entries)
    pending.merge_since = pending.merge_since or now
    pending.merge_checks += 1


def keep_own_entries(feed: Feed, entry_ids: Iterable[int]) -> None:
    newest = sorted(entry_ids, reverse=True)[:MOST_OWN_ENTRIES]
    feed.merge.own_entries = b"".join(map(_ID.pack, newest))


def is_astray(feed: Feed) -> bool:
    """Has a redirect had the feed read what may be another feed's posts?"""
    return feed.merge.own_entries is not None


def own_entries(feed: Feed) -> list[int]:
    return [entry_id for (entry_id,) in _ID.iter_unpack(feed.merge.own_entries or b"")]


def has_lasted(feed: Feed, policy: Policy, now: float) -> bool:
    if not feed.posts.stored:
        return True  # It has nothing to lose by a mistake.
    pending = feed.merge
    seconds = now - (pending.merge_since or now)
    return pending.merge_checks >= policy.merge_checks and seconds >= policy.merge_after


def is_pending(feed: Feed) -> bool:
    return feed.merge.merge_target is not None or feed.merge.moving_to is not None


def order_merge(feed: Feed, target: int) -> None:
    feed.merge = PendingMove(target, merge_ordered=True)


def interrupt_move(feed: Feed) -> None:
    """After a check without it, a redirect has to last afresh. A merge that the app ordered still stands."""
    if not feed.merge.merge_ordered:
        feed.merge = PendingMove(own_entries=feed.merge.own_entries)


def end_move(feed: Feed) -> None:
    feed.merge = PendingMove()


def leads_to(known: Feed, url: str, answer: Answer) -> bool:
    """Did a successful request for the URL end where the known feed's requests do?"""
    if known.url in (url, answer.moved_to):
        return True
    # Temporary redirects count too.
    return answer.validators_for is not None and answer.validators_for == known.validators.validators_for


def is_address_of(known: Feed, url: str, answer: Answer) -> bool:
    """Like `leads_to`, but the same URL with the other scheme is the known feed's too."""
    return known.url in urls.with_either_scheme(url) or leads_to(known, url, answer)


def most_pulled(feed: Feed, answer: Answer) -> int | None:
    """How many removals to believe of the first document from a new address, or with new credentials.

    A section's feed lacks many posts of its site's, and a free feed lacks those for members.
    """
    last_address = feed.validators.validators_for
    if last_address is None:
        return 0
    if answer.moved_to is None or answer.validators_for == last_address:
        return None
    return 0 if feed.private or surely_has_secret(feed.url) else 1


def ask_otherwise(feed: Feed) -> None:
    """For a feed that the app gives another URL or other headers, which may see another document."""
    feed.validators.etag = None
    feed.validators.last_modified = None
    feed.validators.validators_for = None


def forget_moves(feed: Feed) -> None:
    """For a feed that the app sends elsewhere: where it was, and where that pointed, no longer count."""
    end_move(feed)
    forget_former_address(feed)
    feed.announcement = Announcement()


def keep_former_address(feed: Feed, now: float) -> None:
    """For a feed that a redirect is about to move."""
    feed.former = FormerAddress(feed.url, now)


def forget_former_address(feed: Feed) -> None:
    feed.former = FormerAddress()


def former_url_to_ask(feed: Feed, outcome: Outcome, policy: Policy, now: float) -> str | None:
    """After each check: the URL that the feed moved from, the one time that it is worth asking."""
    former = feed.former
    if former.moved_at is None:
        return None
    former.failing_since = None if outcome.succeeded else former.failing_since or now
    is_too_late = (former.failing_since or now) - former.moved_at > LOOK_BACK_WITHIN
    is_final = outcome is Outcome.GONE and not policy.look_back_after_410
    if is_too_late or is_final or feed.private:
        forget_former_address(feed)
        return None
    if not feed.health.gone and now - (former.failing_since or now) < LOOK_BACK_AFTER_FAILING:
        return None
    feed.former = FormerAddress(former.former_url)
    return former.former_url


def is_asking(feed: Feed, url: str) -> bool:
    """Has `former_url_to_ask` given this URL, and does the feed still need it?"""
    was_given = feed.former.former_url == url and feed.former.moved_at is None
    return was_given and feed.health.failures > 0 and not feed.private and not feed.publisher.opted_out


def should_try_announcement(feed: Feed, now: float, *, just_read: bool) -> bool:
    if just_read or feed.request.requested_at is not None or is_pending(feed):
        return True
    return now - (feed.announcement.announcement_tried_at or 0) >= RETRY_ANNOUNCEMENT_AFTER


def keep_announcement(announcement: Announcement, answer: Answer, now: float) -> None:
    """It is remembered, because the old address will go on answering 304."""
    announcement.announced_url = answer.announced_url
    if answer.tried_announcement:
        announcement.announcement_tried_at = now


def is_same_address(announced: str, url: str) -> bool:
    """Many feeds name their own address as it was before they had HTTPS. That is no reason to give it up."""
    return announced in (url, url.replace("https://", "http://", 1))
