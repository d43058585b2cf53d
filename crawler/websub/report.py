"""WebSub's state in words, for the command line and the operator."""

import time

from crawler.policy.words import count, duration
from crawler.services import Services
from crawler.settings import Settings
from crawler.store import feeds
from crawler.store.views import JSON
from crawler.websub import state, turns
from crawler.websub.subscription import Subscription, current, why_not

UNREACHABLE = "unknown: Redis cannot be reached"


def why_off(settings: Settings) -> str | None:
    missing = [
        f"FEEDWRIGHT_{name.upper()}" for name in ("redis_url", "public_url") if not getattr(settings, name)
    ]
    return f"off: set {' and '.join(missing)}" if missing else None


def describe_feed(services: Services, feed: JSON) -> JSON:
    if off := why_off(services.settings):
        return {"summary": off}
    from redis import RedisError

    with services.db.read() as tx:
        records = feeds.load(tx, [feed["id"]])
    if reason := why_not(records[0]) if records else "the feed was merged into another":
        return {"summary": f"not subscribed: {reason}"}
    try:
        subscription = current(state.load(services.redis, feed["id"]))
    except RedisError:
        return {"summary": UNREACHABLE}
    return {"summary": _in_words(subscription, time.time(), missed=records[0].push.push_missed)}


def describe(services: Services) -> JSON:
    """With a summary, these are the counts: they are left out while WebSub is off or Redis is down."""
    if off := why_off(services.settings):
        return {"summary": off}
    from redis import RedisError

    pipeline = services.redis.pipeline(transaction=False)
    pipeline.zcard(state.LEASES)
    pipeline.zcount(state.LEASES, time.time(), "+inf")
    pipeline.zcard(turns.WAITING)
    pipeline.hgetall(state.PUSHES)
    try:
        wanted, verified, hubs_waiting, pushes = pipeline.execute()
    except RedisError:
        return {"summary": UNREACHABLE}
    return {
        "summary": f"on: {verified:,} of {count(wanted, 'subscription')} verified",
        "verified": verified,
        "unverified": wanted - verified,
        "hubs_waiting": hubs_waiting,
        **{f"pushes_{outcome}": int(pushes.get(outcome.encode(), 0)) for outcome in state.PUSH_OUTCOMES},
    }


def _in_words(subscription: Subscription | None, now: float, *, missed: bool) -> str:
    if subscription is None:
        return "waiting to ask the hub"
    if subscription.until > now:
        notes = ["subscribed"]
        if missed:
            notes.append("the hub missed an entry, so polling is at its normal pace")
        if not subscription.trusted:
            notes.append("the hub has no TLS, so its pushes only trigger a poll")
    elif subscription.error:
        notes = ["not subscribed"]
    else:
        notes = ["waiting for the hub to verify" if subscription.pending else "waiting to ask the hub"]
    if subscription.error:
        notes.append(subscription.error)
    if (subscription.error or subscription.pending) and subscription.ask_at > now:
        notes.append(f"asking again in {duration(subscription.ask_at - now)}")
    return "; ".join(notes)
