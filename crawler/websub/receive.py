"""What hubs send to a callback: verifications, denials and pushes."""

import hmac
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

from redis import RedisError

from crawler.log import log
from crawler.model import Unavailable
from crawler.services import Services
from crawler.store import feeds
from crawler.websub import callbacks, inbox, keys, polls, records
from crawler.websub.callbacks import Callback
from crawler.websub.choice import Record, usable_hubs, why_not
from crawler.websub.inbox import PushOutcome
from crawler.websub.request import hubs_own_words
from crawler.websub.review import review, review_or_remember
from crawler.websub.subscription import LEASE, Denied, Verified

if TYPE_CHECKING:
    from redis import Redis

LONGEST_CHALLENGE = 1024
ALGORITHMS = ("sha1", "sha256", "sha384", "sha512")
_SECONDS = re.compile(r"[0-9]{1,19}")
_NEEDS_A_POLL = (PushOutcome.UNSIGNED, PushOutcome.UNVERIFIABLE, PushOutcome.OVERSIZED)


def verify(redis: "Redis", callback: Callback, query: Mapping[str, str]) -> str | None:
    """The text that confirms a verification or a denial. None if it is not for something that we want."""
    try:
        subscription = records.load(redis, callback.feed_id).get(callback.name)
        if subscription is None or not _names_topic(query, subscription.topic):
            return None
        if query.get("hub.mode") != "denied":
            return _confirm(redis, callback, query)
        reason = hubs_own_words(query.get("hub.reason") or "no reason given", subscription)
        records.apply(redis, callback, Denied(f"the hub denied the subscription: {reason}"))
    except RedisError as error:
        raise Unavailable("the subscription cannot be looked up just now") from error
    return ""


def _names_topic(query: Mapping[str, str], topic: str) -> bool:
    """Some hubs do not escape the topic, so `/feed?lang=en&tag=boats` arrives as two parameters."""
    if query.get("hub.topic") == topic:
        return True
    unescaped = dict(parse_qsl(f"hub.topic={topic}", keep_blank_values=True))
    return all(query.get(name) == value for name, value in unescaped.items())


def _confirm(redis: "Redis", callback: Callback, query: Mapping[str, str]) -> str | None:
    mode = query.get("hub.mode", "")
    challenge = query.get("hub.challenge", "")
    # The standard has a lease ignored when unsubscribing.
    lease = (mode == "subscribe" and query.get("hub.lease_seconds")) or str(LEASE)
    if not 0 < len(challenge) <= LONGEST_CHALLENGE or not _SECONDS.fullmatch(lease) or not int(lease):
        return None
    verified = Verified(int(lease))
    change = records.apply(
        redis, callback, verified, lambda each: each.expects_verification(mode, time.time())
    )
    return challenge if change else None


def follow_up(services: Services, feed_id: int) -> None:
    """Let the schedule follow a verification at once. Failing that, the next round of reviews does."""
    with suppress(RedisError, Unavailable):
        review_or_remember(services, [feed_id])


def accept(services: Services, callback: Callback, body: bytes | None, headers: Mapping[str, str]) -> bool:
    """Queue a push, or a poll in its place. `body` is None if it was too large.

    False means that the subscription is over, and the hub should stop.
    """
    try:
        outcome = _judge_and_queue(services, callback, body, headers)
        if outcome in _NEEDS_A_POLL:
            polls.request(services.feeds, [callback.feed_id])
        services.redis.hincrby(keys.COUNTS, outcome)
    except (RedisError, Unavailable) as error:
        log.warning("cannot queue a push: polling instead", feed_id=callback.feed_id, error=str(error))
        polls.request(services.feeds, [callback.feed_id])
        return True
    return outcome is not PushOutcome.UNWANTED


def _judge_and_queue(
    services: Services, callback: Callback, body: bytes | None, headers: Mapping[str, str]
) -> PushOutcome:
    record = records.load(services.redis, callback.feed_id)
    subscription = record.get(callback.name)
    if subscription is None and _was_lost(services, callback, record):
        review(services, [callback.feed_id])
        return PushOutcome.UNVERIFIABLE
    if subscription is None or not subscription.is_wanted:
        return PushOutcome.UNWANTED
    if body is None:
        return PushOutcome.OVERSIZED
    signature = headers.get("x-hub-signature")
    if not signature:
        return PushOutcome.UNSIGNED
    if not _is_signed(body, signature, subscription.secret):
        # After a wipe, the hub signs with the lost secret until it has verified the new one.
        return PushOutcome.FORGED if subscription.verified_at else PushOutcome.UNVERIFIABLE
    if subscription.secret_exposed:
        return PushOutcome.UNVERIFIABLE
    if not inbox.admits(services.redis, callback.feed_id, len(body), services.settings.max_push_bytes):
        return PushOutcome.OVERSIZED
    content_type = headers.get("content-type")
    inbox.put(services.redis, services.jobs, callback.feed_id, subscription.topic, content_type, body)
    return PushOutcome.QUEUED


def _was_lost(services: Services, callback: Callback, record: Record) -> bool:
    """Redis does not know this callback. Could the feed use it, having no other hub that works?"""
    if any(each.has_lease(time.time()) for each in record.values()):
        return False
    with services.db.read() as tx:
        feed = feeds.get(tx, callback.feed_id)
    if feed is None or not feed.push.topic_url or why_not(feed):
        return False
    ours = callbacks.load(services.db, services.settings)
    return any(ours.callback_for(feed.id, hub, feed.push.topic_url) == callback for hub in usable_hubs(feed))


def _is_signed(body: bytes, signature: str, secret: str) -> bool:
    algorithm, _, offered = signature.strip().lower().partition("=")
    if algorithm not in ALGORITHMS:
        return False
    return hmac.compare_digest(offered.encode(), hmac.digest(secret.encode(), body, algorithm).hex().encode())
