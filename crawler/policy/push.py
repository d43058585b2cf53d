"""What the scheduler believes of a feed's WebSub hub."""

from crawler.model import PushState


def is_pushed(push: PushState, now: float) -> bool:
    """Does a hub hold a verified subscription, and has it missed nothing?"""
    return push.push_until is not None and push.push_until > now and not push.push_missed


def ask_for_review(push: PushState, now: float) -> None:
    """Have the subscriber look at the feed again, if it names a hub."""
    if push.hub_url:
        push.hub_due_at = now


def name_hub(push: PushState, hub_url: str | None, topic_url: str | None, now: float) -> None:
    if (hub_url or push.hub_url) and (hub_url, topic_url) != (push.hub_url, push.topic_url):
        push.hub_due_at = now
    push.hub_url = hub_url
    push.topic_url = topic_url


def count_missed_post(push: PushState, now: float) -> None:
    """A scheduled poll found a new post, which a working hub would have pushed."""
    if is_pushed(push, now):
        push.push_missed = True
        push.hub_due_at = now
