"""Polls that a push asks for: at most one a minute for a feed, and none forgotten."""

import secrets
import time
from collections.abc import Collection
from typing import TYPE_CHECKING

from crawler.model import MINUTE, CheckReason, Feed
from crawler.policy import push
from crawler.policy.check_requests import postpone, request_check
from crawler.policy.rules import Policy
from crawler.policy.schedule import UNCHECKED
from crawler.store.feeds import FeedStore
from crawler.websub import timers
from crawler.websub.timers import Action, Timer

if TYPE_CHECKING:
    from redis import Redis

COOLDOWN = MINUTE
# A poll can meet a cache that is older than the push, so it is repeated until the feed has a new entry.
REPEAT_AFTER = (3 * MINUTE, 16 * MINUTE)
# A push that no worker has stored by then is taken for lost.
STORED_WITHIN = MINUTE


def request(redis: "Redis", store: FeedStore, feed_ids: Collection[int]) -> set[Timer]:
    """Make feeds due now or, if a push did so within the last minute, later. Returns the later polls."""
    now = time.time()
    allowed = []
    deferred = set()
    for feed_id in feed_ids:
        if timers.schedule_if_absent(redis, Timer(Action.END_COOLDOWN, feed_id), now + COOLDOWN):
            allowed.append(feed_id)
        else:
            deferred.add(Timer(Action.POLL, feed_id))
    for timer in deferred:
        timers.schedule(redis, timer, now + COOLDOWN)
    for feed in _make_due(store, allowed, spacing=0):
        for wait in REPEAT_AFTER:
            timers.schedule(
                redis, Timer(Action.REPEAT_POLL, feed.id, f"{feed.posts.stored} {wait}"), now + wait
            )
    return deferred


def request_without_redis(store: FeedStore, feed_id: int) -> None:
    _make_due(store, [feed_id], spacing=COOLDOWN)


def run_timers(redis: "Redis", store: FeedStore, due: Collection[Timer]) -> int:
    """Act on those of the timers that concern polls. Returns how many polls they asked for."""
    cooldowns = {timer for timer in due if timer.action is Action.END_COOLDOWN}
    polls = {timer for timer in due if timer.action is Action.POLL}
    repeats = {timer for timer in due if timer.action is Action.REPEAT_POLL}
    timers.cancel(redis, cooldowns)
    deferred = request(redis, store, {timer.feed_id for timer in polls})
    repeated = _repeat(store, repeats) if repeats else 0
    timers.cancel(redis, (polls - deferred) | repeats)
    return len(polls) + repeated


def plan_fallback(redis: "Redis", feed_id: int) -> str:
    """Plan a poll in case a push never reaches the database. Returns the receipt that cancels it."""
    receipt = secrets.token_hex(8)
    timers.schedule(redis, Timer(Action.POLL, feed_id, receipt), time.time() + STORED_WITHIN)
    return f"{feed_id} {receipt}"


def cancel_fallbacks(redis: "Redis", receipts: Collection[str]) -> None:
    timers.cancel(redis, [Timer.parse(f"{Action.POLL} {receipt}") for receipt in receipts])


def poll_soon(feed: Feed, policy: Policy, now: float, spacing: float = 0) -> None:
    """Unlike a person's refresh, this keeps to the publisher's and the policy's minimum interval."""
    least_gap = max(spacing, feed.publisher.min_interval or 0, policy.fastest or 0)
    request_check(feed, CheckReason.PUSH, now)
    postpone(feed, (feed.health.checked_at or 0) + least_gap)


def _repeat(store: FeedStore, repeats: Collection[Timer]) -> int:
    """Poll again the feeds that have no more entries than when they were pushed."""
    stored_then = {(timer.feed_id, int(timer.detail.split()[0])) for timer in repeats}
    repeated = 0
    with store.edit() as editor:
        for feed in editor.lock({timer.feed_id for timer in repeats}):
            if feed.schedule.state in UNCHECKED or feed.request.requested_at is not None:
                continue
            if (feed.id, feed.posts.stored) in stored_then:
                poll_soon(feed, store.policy, editor.now, COOLDOWN)
                repeated += 1
    return repeated


def _make_due(store: FeedStore, feed_ids: Collection[int], *, spacing: float) -> list[Feed]:
    if not feed_ids:
        return []
    with store.edit() as editor:
        checked = [feed for feed in editor.lock(feed_ids) if feed.schedule.state not in UNCHECKED]
        for feed in checked:
            push.count_push(feed.push, editor.now)
            if feed.request.requested_at is None:
                poll_soon(feed, store.policy, editor.now, spacing)
            elif not spacing:
                _renew_request(feed, editor.now)
    return checked


def _renew_request(feed: Feed, now: float) -> None:
    """The check that was asked for may have started before this push, so it must not be the last."""
    postponed_until = feed.request.postponed_until
    request_check(feed, CheckReason.PUSH, now)
    if postponed_until:
        postpone(feed, postponed_until)
