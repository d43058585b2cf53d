"""When a feed that redirects to another of ours has done so for long enough to be merged with it."""

from crawler.model import Feed, PendingMerge
from crawler.policy.rules import Policy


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


def call_off_merge(feed: Feed) -> None:
    feed.merge = PendingMerge()
