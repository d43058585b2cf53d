"""Polls that a push asks for: at most one a minute for a feed, and none forgotten."""

import secrets
import time
from collections.abc import Collection
from typing import TYPE_CHECKING

from crawler.model import MINUTE, CheckReason, Feed
from crawler.policy.check_requests import request_check
from crawler.policy.rules import Policy
from crawler.policy.schedule import UNCHECKED
from crawler.services import Services
from crawler.store.feeds import editing
from crawler.websub import state

if TYPE_CHECKING:
    from redis import Redis

# Polls to ask for later, by time. A member is a feed's id, or a receipt, which starts with one.
LATER = state.PREFIX + "fetches"
SPACING = MINUTE
# A poll can meet a cache that is older than the push, so it is repeated until the feed has a new entry.
# A member is a feed's id, how many entries it had, and the wait.
REPEATS = state.PREFIX + "repeats"
REPEAT_AFTER = (3 * MINUTE, 16 * MINUTE)
# A push that no worker has stored by then is taken for lost.
STORED_WITHIN = MINUTE
BATCH = 1000


def request(services: Services, feed_ids: Collection[int]) -> set[str]:
    """Make feeds due now or, if a push did so within the last minute, later. Returns those put off."""
    redis, now, allowed, put_off = services.redis, time.time(), [], set()
    for feed_id in feed_ids:
        key = f"{state.PREFIX}fetched:{feed_id}"
        if redis.set(key, 1, nx=True, ex=SPACING):
            allowed.append(feed_id)
        else:
            redis.zadd(LATER, {str(feed_id): now + SPACING})
            put_off.add(str(feed_id))
    for feed in _make_due(services, allowed, spacing=0):
        redis.zadd(REPEATS, {f"{feed.id} {feed.posts.stored} {wait}": now + wait for wait in REPEAT_AFTER})
    return put_off


def request_without_redis(services: Services, feed_id: int) -> None:
    _make_due(services, [feed_id], spacing=SPACING)


def request_due(services: Services) -> int:
    members = state.due(services.redis, LATER, time.time(), BATCH)
    # They are struck off last, so that a database that is down loses none.
    if done := set(members) - request(services, {int(member.split()[0]) for member in members}):
        services.redis.zrem(LATER, *done)
    return len(members)


def repeat_due(services: Services) -> int:
    now, repeated = time.time(), 0
    if not (members := state.due(services.redis, REPEATS, now, BATCH)):
        return 0
    had = {(int(feed_id), int(stored)) for feed_id, stored, _ in map(str.split, members)}
    with services.db.write() as tx, editing(tx, services.policy, now) as editor:
        for feed in editor.lock({feed_id for feed_id, _ in had}):
            if (
                (feed.id, feed.posts.stored) in had
                and feed.schedule.state not in UNCHECKED
                and feed.request.requested_at is None
            ):
                poll_soon(feed, services.policy, now, SPACING)
                repeated += 1
    services.redis.zrem(REPEATS, *members)
    return repeated


def insure(redis: "Redis", feed_id: int) -> str:
    """Plan a poll in case a push never reaches the database. The receipt calls it off."""
    receipt = f"{feed_id} {secrets.token_hex(8)}"
    redis.zadd(LATER, {receipt: time.time() + STORED_WITHIN})
    return receipt


def call_off(services: Services, receipts: Collection[str]) -> None:
    services.redis.zrem(LATER, *receipts)


def note_push(feed: Feed, now: float) -> None:
    feed.push.pushed_at, feed.push.push_missed = now, False


def poll_soon(feed: Feed, policy: Policy, now: float, spacing: float = 0) -> None:
    """Unlike a person's refresh, this keeps to the publisher's and the policy's minimum interval."""
    request_check(feed, CheckReason.PUSH, now)
    feed.request.postponed_until = (feed.health.checked_at or 0) + max(
        spacing, feed.publisher.min_interval or 0, policy.fastest or 0
    )


def _make_due(services: Services, feed_ids: Collection[int], *, spacing: float) -> list[Feed]:
    if not feed_ids:
        return []
    now = time.time()
    with services.db.write() as tx, editing(tx, services.policy, now) as editor:
        checked = [feed for feed in editor.lock(feed_ids) if feed.schedule.state not in UNCHECKED]
        for feed in checked:
            note_push(feed, now)
            if feed.request.requested_at is None:
                poll_soon(feed, services.policy, now, spacing)
            elif not spacing:  # The check that was asked for may have started before this push.
                feed.request.requested_at = now
                feed.request.requested_by = CheckReason.PUSH
    return checked
