"""A hub's turn: sending the requests in its queue, for as long as it takes them well."""

import secrets
import time
from collections import Counter

from crawler.log import log
from crawler.model import HOUR, MINUTE, Outcome
from crawler.services import Services, needing_redis
from crawler.websub import records, turns
from crawler.websub.callbacks import Callback
from crawler.websub.request import HubRequest, Reply
from crawler.websub.review import review
from crawler.websub.subscription import Failed, Postponed, Requesting

TURN_SECONDS = 10.0
# Between a host's turns, polls have its budget to themselves: many sites are their own hub.
PAUSE_BETWEEN_TURNS = 5.0
# A host that fails this many requests in a row is left alone for a while.
MOST_FAILURES = 5
PAUSE_AFTER_FAILURES = 5 * MINUTE
LONGEST_PAUSE = HOUR


@needing_redis()
def ask_hub(services: Services, host: str) -> dict[str, int]:
    """One turn at a host's queue. The client spaces the requests by the host's budget."""
    done = Counter(accepted=0, failed=0)
    failures_in_a_row = 0
    pause = 0.0
    stop_at = time.monotonic() + TURN_SECONDS
    try:
        while not pause and (callback := turns.pop(services.redis, host)):
            reply = _ask(services, callback)
            if reply and reply.outcome is not Outcome.POSTPONED:
                done["failed" if reply.error else "accepted"] += 1
                failures_in_a_row = failures_in_a_row + 1 if reply.error else 0
            pause = _pause_after(reply, failures_in_a_row, is_time_up=time.monotonic() >= stop_at)
    finally:
        turns.end(services.redis, host, pause)
    turns.start(services.redis, services.jobs)
    return dict(done)


def _pause_after(reply: Reply | None, failures_in_a_row: int, *, is_time_up: bool) -> float:
    """How long the host is left alone. With 0, its turn goes on."""
    if reply and reply.outcome is Outcome.THROTTLED:
        return min(max(reply.retry_after or MINUTE, PAUSE_BETWEEN_TURNS), LONGEST_PAUSE)
    if failures_in_a_row >= MOST_FAILURES:
        return PAUSE_AFTER_FAILURES
    if is_time_up or (reply and reply.outcome is Outcome.POSTPONED):
        return PAUSE_BETWEEN_TURNS
    return 0


def _ask(services: Services, callback: Callback) -> Reply | None:
    """None if the request is no longer needed."""
    # The feed may have turned private, or lost its readers, while the request waited.
    review(services, [callback.feed_id])
    # This is saved first, because some hubs verify before they answer.
    requesting = Requesting(fresh_secret=secrets.token_hex())
    change = records.apply(services.redis, callback, requesting, lambda each: each.is_due(time.time()))
    if change is None:
        return None
    before, asked = change
    had_tls = before.has_lease(time.time()) and not before.secret_exposed
    reply = HubRequest(services, callback, asked).send(had_tls=had_tls)
    if reply.outcome is Outcome.POSTPONED:
        records.apply(services.redis, callback, Postponed(before))
    elif reply.error:
        failed = Failed(asked.mode, reply.error, reply.refused, reply.retry_after or 0)
        records.apply(services.redis, callback, failed)
        log.info("hub request failed", feed_id=callback.feed_id, mode=asked.mode, outcome=reply.outcome.value)
    review(services, [callback.feed_id])
    return reply
