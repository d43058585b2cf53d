"""The job that sends one request to a hub. Each hub's host is a lane, so no hub holds up another."""

import secrets
import time

from crawler.log import log
from crawler.model import HOUR, MINUTE, Outcome, Unavailable
from crawler.model.jobs import Failed, Job
from crawler.services import Services
from crawler.store import jobs
from crawler.websub import records, subscription
from crawler.websub.callbacks import Callback
from crawler.websub.report import why_off
from crawler.websub.request import HubRequest, Reply
from crawler.websub.review import review

# Seconds. A hub that says to slow down gets no request of any feed for as long as it asks, within these.
SHORTEST_PAUSE = 5.0
LONGEST_PAUSE = HOUR


def ask_hub(services: Services, job: Job) -> None:
    if why_off(services.settings):
        return
    callback = Callback(**job.payload)
    # The feed may have turned private, or lost its readers, while the request waited.
    review(services, [callback.feed_id])
    reply = _send(services, callback)
    # The subscription plans its own next request, since only a verification shows that this one worked.
    # That request may be due already, and has this job's key. So this job is removed before the review.
    with services.db.write() as tx:
        jobs.finish(tx, job)
    review(services, [callback.feed_id])
    if reply and reply.error:
        pause = min(max(reply.retry_after or MINUTE, SHORTEST_PAUSE), LONGEST_PAUSE)
        raise Failed(reply.error, rest_lane=pause if reply.outcome is Outcome.THROTTLED else 0)


def _send(services: Services, callback: Callback) -> Reply | None:
    """None if the request is no longer needed."""
    # The request is noted before it is sent, because some hubs verify before they answer.
    requesting = subscription.Requesting(fresh_secret=secrets.token_hex())
    change = records.apply(services.redis, callback, requesting, lambda each: each.is_due(time.time()))
    if change is None:
        return None
    before, asked = change
    had_tls = before.has_lease(time.time()) and not before.secret_exposed
    reply = HubRequest(services, callback, asked).send(had_tls=had_tls)
    if reply.outcome is Outcome.POSTPONED:
        records.apply(services.redis, callback, subscription.Postponed(before))
        raise Unavailable(reply.error)
    if reply.error:
        failed = subscription.Failed(asked.mode, reply.error, reply.refused, reply.retry_after or 0)
        records.apply(services.redis, callback, failed)
        log.info("hub request failed", feed_id=callback.feed_id, mode=asked.mode, outcome=reply.outcome.value)
    return reply
