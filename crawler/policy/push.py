"""What the scheduler believes of a feed's WebSub hub."""

from crawler.model import HubLinks, PushState


def is_pushed(push: PushState, now: float) -> bool:
    """Does a hub hold a verified subscription, and has it missed nothing?"""
    return push.push_until is not None and push.push_until > now and not push.push_missed


def ask_for_review(push: PushState, now: float) -> None:
    """Have the WebSub subscriber look at the feed again, if it names a hub."""
    if push.hub_url:
        push.hub_due_at = now


def name_hubs(push: PushState, links: HubLinks, link_header_hash: int | None, now: float) -> None:
    """Keep what a check found. A hub stays in use for as long as the feed names it."""
    push.link_header_hash = link_header_hash
    if links.hubs == push.hub_urls and links.topic == push.topic_url:
        return
    if links.hubs or push.hub_url:
        push.hub_due_at = now
    if push.hub_url not in links.hubs:
        push.hub_url = next(iter(links.hubs), None)
    push.hub_urls = links.hubs
    push.topic_url = links.topic


def finish_review(push: PushState, hub_in_use: str | None, lease_ends_at: float | None) -> None:
    push.hub_url = hub_in_use or push.hub_url
    push.push_until = lease_ends_at
    push.hub_due_at = None


def forget_lease(push: PushState, now: float) -> None:
    """Poll normally until a review finds that the lease still stands."""
    push.push_until = None
    push.hub_due_at = now


def count_push(push: PushState, now: float) -> None:
    push.pushed_at = now
    push.push_missed = False


def count_missed_post(push: PushState, now: float) -> None:
    """A scheduled poll found a new post, which a working hub would have pushed."""
    if is_pushed(push, now):
        push.push_missed = True
        push.hub_due_at = now
