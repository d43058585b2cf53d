"""What hubs send to a callback: verifications, denials and pushes."""

import hmac
import time
from collections.abc import Mapping
from contextlib import suppress

from redis import RedisError

from crawler.log import log
from crawler.model import Unavailable
from crawler.policy.words import printable
from crawler.services import Services
from crawler.store import feeds
from crawler.websub import fetches, inbox, state
from crawler.websub.callbacks import Callback
from crawler.websub.review import review, wanted
from crawler.websub.subscription import LEASE

LONGEST_CHALLENGE = 1024
ALGORITHMS = ("sha1", "sha256", "sha384", "sha512")


def verify(services: Services, callback: Callback, query: Mapping[str, str]) -> str | None:
    """The text that confirms a verification or a denial. None if it is not for something that we want."""
    mode, challenge, now = query.get("hub.mode", ""), query.get("hub.challenge", ""), time.time()
    lease = query.get("hub.lease_seconds") or str(LEASE)

    def edit(held: state.Held) -> str | None:
        subscription = held.get(callback.name)
        if subscription is None or query.get("hub.topic") != subscription.topic:
            return None
        if mode == "denied":
            reason = printable(query.get("hub.reason") or "no reason given", limit=200)
            subscription.deny(f"the hub denied the subscription: {reason}", now)
        elif not subscription.awaits(mode, now) or not 0 < len(challenge) <= LONGEST_CHALLENGE:
            return None
        elif mode == "subscribe":
            if not (lease.isascii() and lease.isdigit() and len(lease) < 20 and int(lease)):
                return None
            subscription.grant(int(lease), now)
        if subscription.leaving:
            del held[callback.name]
        return "" if mode == "denied" else challenge

    try:
        return state.change(services.redis, callback.feed_id, edit)
    except RedisError as error:
        raise Unavailable("the subscription cannot be looked up just now") from error


def follow_up(services: Services, feed_id: int) -> None:
    """Let the schedule follow a verification at once. Failing that, the feed's next review does."""
    with suppress(RedisError, Unavailable):
        review(services, [feed_id])


def accept(services: Services, callback: Callback, body: bytes | None, signature: str | None) -> bool:
    """Queue a push, or a poll in its place. `body` is None if it was too large.

    False means that the subscription is over, and the hub should stop.
    """
    try:
        outcome = _sort(services, callback, body, signature)
        if outcome not in ("queued", "forged", "unwanted"):
            fetches.request(services, [callback.feed_id])
        services.redis.hincrby(state.PUSHES, outcome)
    except (RedisError, Unavailable) as error:
        log.warning("cannot queue a push: polling instead", feed_id=callback.feed_id, error=str(error))
        fetches.request_without_redis(services, callback.feed_id)
        return True
    return outcome != "unwanted"


def _sort(services: Services, callback: Callback, body: bytes | None, signature: str | None) -> str:
    subscription = state.load(services.redis, callback.feed_id).get(callback.name)
    if subscription is None:
        with services.db.read() as tx:
            feed = next(iter(feeds.load(tx, [callback.feed_id])), None)
        if callback.name not in wanted(services, feed):
            return "unwanted"
        review(services, [callback.feed_id])  # Redis has lost it.
        return "unverifiable"
    if subscription.leaving:
        return "unwanted"
    if body is None:
        return "oversized"
    if not signature:
        return "unsigned"
    if not _is_signed(body, signature, subscription.secret):
        # After a wipe, the hub signs with the lost secret until it has verified the new one.
        return "forged" if subscription.verified_at else "unverifiable"
    if not subscription.trusted:
        return "unverifiable"
    if not inbox.has_room(services, callback.feed_id, len(body)):
        return "oversized"
    inbox.put(services, callback.feed_id, subscription.topic, body)
    return "queued"


def _is_signed(body: bytes, signature: str, secret: str) -> bool:
    algorithm, _, offered = signature.strip().lower().partition("=")
    if algorithm not in ALGORITHMS:
        return False
    return hmac.compare_digest(offered.encode(), hmac.digest(secret.encode(), body, algorithm).hex().encode())
