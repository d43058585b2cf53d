"""When a feed that points elsewhere is followed there, and when it is merged with the feed that is there."""

from crawler.model import HOUR, Announcement, Answer, Feed, PendingMerge
from crawler.policy.rules import Policy

# An announced address that gave no feed is left alone for this long, unless someone asks for a check.
RETRY_ANNOUNCEMENT_AFTER = 6 * HOUR


def agrees_to_merge(feed: Feed, target: int | None, policy: Policy, now: float) -> bool:
    """Count a check that was sent for good to the feed `target`, and say whether to merge with it now."""
    if target != feed.merge.merge_target:
        feed.merge = PendingMerge(target)
    if target is None:
        return False
    pending = feed.merge
    pending.merge_since = pending.merge_since or now
    pending.merge_checks += 1
    if not feed.posts.stored:
        return True  # It has nothing to lose by a mistake.
    return pending.merge_checks >= policy.merge_checks and now - pending.merge_since >= policy.merge_after


def order_merge(feed: Feed, target: int) -> None:
    feed.merge = PendingMerge(target, merge_ordered=True)


def call_off_merge(feed: Feed, *, even_if_ordered: bool = False) -> None:
    if even_if_ordered or not feed.merge.merge_ordered:
        feed.merge = PendingMerge()


def leads_to(known: Feed, url: str, answer: Answer) -> bool:
    """Did a successful request for the URL end where the known feed's requests do?"""
    if known.url in (url, answer.moved_to):
        return True
    # Temporary redirects count too.
    return answer.validators_for is not None and answer.validators_for == known.validators.validators_for


def forget_pending_moves(feed: Feed) -> None:
    """For a feed that the app sends elsewhere: where its old address pointed no longer counts."""
    call_off_merge(feed, even_if_ordered=True)
    feed.announcement = Announcement()


def should_try_announcement(feed: Feed, now: float, *, just_read: bool) -> bool:
    if just_read or feed.request.requested_at is not None or feed.merge.merge_target is not None:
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
