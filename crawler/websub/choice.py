"""Which of its hubs a feed is subscribed at, and when to look at it again. No I/O."""

from crawler.model import HOUR, Feed, InvalidInput
from crawler.policy import urls
from crawler.policy.schedule import UNCHECKED
from crawler.policy.secrets import gains_secret
from crawler.websub.subscription import (
    FIRST_BACKOFF,
    State,
    Subscription,
    Superseded,
    TimePassed,
    Unwanted,
    Wanted,
    transition,
)

# A feed's subscriptions, by the names of their callbacks. There are several while it changes hubs.
Record = dict[str, Subscription]

# A request that has been due this long is queued again, in case it was lost with its worker.
QUEUE_AGAIN_AFTER = HOUR


def usable_hubs(feed: Feed) -> list[str]:
    return [hub for hub in feed.push.hub_urls if _is_usable(hub)]


def why_not(feed: Feed) -> str | None:
    """Why a feed is not to be subscribed to, if it is not."""
    topic = feed.push.topic_url
    if not feed.push.hub_url:
        return "the feed names no hub" if feed.health.succeeded_at else "the feed has not been read yet"
    if feed.private:
        return "a private feed is never given to a hub"
    if feed.schedule.state in UNCHECKED:
        return "the feed is not being checked"
    if not topic:
        return "the feed names a hub, but has no self link"
    if not usable_hubs(feed) or not _is_usable(topic):
        return "the hub or the self link is not a usable URL"
    if urls.has_credentials(urls.normalise(topic)) or gains_secret(feed.url, topic):
        return "the self link holds credentials"
    return None


def reconcile(record: Record, candidates: Record, now: float) -> Record:
    """Bring a record in line with the subscriptions that the feed could have, which are in its own order.

    One hub is enough. The next is tried once all before it have failed, and those go on being retried.
    The first to verify is kept.
    """
    record = {name: transition(each, TimePassed(), now) for name, each in record.items()}
    for name in record.keys() - candidates.keys():
        record[name] = transition(record[name], Unwanted(), now)
    record = {name: each for name, each in record.items() if each.state is not State.ENDED}

    tried = [name for name in candidates if name in record and record[name].is_wanted]
    active = [name for name in tried if record[name].state is State.ACTIVE]
    untried = [name for name in candidates if name not in tried]
    if active:
        for name in set(tried) - {active[0]}:
            record[name] = transition(record[name], Superseded(), now)
    elif untried and all(_has_failed(record[name], now) for name in tried):
        name = untried[0]
        record[name] = transition(record[name], Wanted(), now) if name in record else candidates[name]
    return record


def in_use(record: Record) -> Subscription | None:
    """The subscription with the longest lease or, without any, the last to be tried."""
    wanted = [each for each in reversed(record.values()) if each.is_wanted]
    return max(wanted, key=lambda each: each.lease_ends_at or 0, default=None)


def next_review_at(record: Record, now: float) -> float | None:
    times: list[float] = []
    for each in record.values():
        if each.state is not State.STANDBY:
            times += [each.ask_at, each.lease_ends_at or 0]
        if each.state is State.NEW:
            times.append(each.ask_at + FIRST_BACKOFF)
        if each.is_due(now):
            times.append(now + QUEUE_AGAIN_AFTER)
    return min((time for time in times if time > now), default=None)


def _has_failed(subscription: Subscription, now: float) -> bool:
    if subscription.state is State.NEW:
        # The request is stuck in the queue of a hub that is down, or has told us to wait.
        return subscription.ask_at + FIRST_BACKOFF <= now
    never_verified = subscription.tries > 1 or subscription.is_due(now)
    return never_verified or subscription.error is not None


def _is_usable(url: str) -> bool:
    try:
        urls.normalise(url)
    except InvalidInput:
        return False
    return True
