"""WebSub's state in words, for the command line and the operator."""

import time
from typing import Any

from crawler.policy.words import count, duration
from crawler.services import Services
from crawler.settings import Settings
from crawler.store import feeds, jobs, shapes
from crawler.store.shapes import JSON
from crawler.websub import keys, records
from crawler.websub.choice import Record, in_use, why_not
from crawler.websub.inbox import PushOutcome
from crawler.websub.subscription import State, Subscription

UNREACHABLE = "unknown: Redis cannot be reached"
NOT_ASKED = "waiting to ask the hub"


def why_off(settings: Settings) -> str | None:
    missing = [
        f"FEEDWRIGHT_{name.upper()}" for name in ("redis_url", "public_url") if not getattr(settings, name)
    ]
    return f"off: set {' and '.join(missing)}" if missing else None


def describe_feed(services: Services, feed: shapes.Feed) -> JSON:
    if off := why_off(services.settings):
        return {"summary": off}
    from redis import RedisError

    with services.db.read() as tx:
        found = feeds.get(tx, feed["id"])
    if found is None:
        return {"summary": "not subscribed: the feed was merged into another"}
    if reason := why_not(found):
        return {"summary": f"not subscribed: {reason}"}
    try:
        record = records.load(services.redis, feed["id"])
    except RedisError:
        return {"summary": UNREACHABLE}
    return {"summary": _record_in_words(record, time.time(), missed=found.push.push_missed)}


def describe(services: Services) -> JSON:
    """With a summary, these are the counts: they are left out while WebSub is off or Redis is down."""
    if off := why_off(services.settings):
        return {"summary": off}
    from redis import RedisError

    try:
        stored: Any = services.redis.hgetall(keys.COUNTS)
    except RedisError:
        return {"summary": UNREACHABLE}
    with services.db.read() as tx:
        hubs_waiting = jobs.count_lanes(tx, "ask_hub")
    counts = {field.decode(): int(number) for field, number in stored.items()}
    verified = counts.get("verified", 0)
    unverified = counts.get("unverified", 0)
    return {
        "summary": f"on: {verified:,} of {count(verified + unverified, 'subscription')} verified",
        "verified": verified,
        "unverified": unverified,
        "hubs_waiting": hubs_waiting,
        **{f"pushes_{outcome}": counts.get(outcome, 0) for outcome in PushOutcome},
    }


def _record_in_words(record: Record, now: float, *, missed: bool) -> str:
    """The state of the subscription in use, and then what the feed's other hubs said."""
    used = in_use(record)
    if used is None:
        return NOT_ASKED
    others = [
        each for each in record.values() if each is not used and each.error and each.mode == "subscribe"
    ]
    state = _state_in_words(used, now)
    parts = [f"{state} ({used.hub})" if others else state]
    if used.has_lease(now) and missed:
        parts.append("the hub missed an entry, so polling is at its normal pace")
    if used.has_lease(now) and used.secret_exposed:
        parts.append("the hub has no TLS, so its pushes only trigger a poll")
    if used.error:
        parts.append(used.error)
    if used.state in (State.ASKED, State.REFUSED) and used.ask_at > now:
        parts.append(f"asking again in {duration(used.ask_at - now)}")
    parts += [f"at {each.hub} {each.error}" for each in others]
    return "; ".join(parts)


def _state_in_words(subscription: Subscription, now: float) -> str:
    if subscription.has_lease(now):
        return "subscribed"
    if subscription.error:
        return "not subscribed"
    return "waiting for the hub to verify" if subscription.state is State.ASKED else NOT_ASKED
