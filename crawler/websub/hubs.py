"""Asking hubs to subscribe and unsubscribe."""

import time
from dataclasses import dataclass, replace
from ipaddress import ip_address
from urllib.parse import urlencode, urlsplit

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request
from crawler.log import log
from crawler.model import DAY, HOUR, MINUTE, InvalidInput, Outcome
from crawler.policy import answers, urls
from crawler.services import Services, needing_redis
from crawler.websub import state, turns
from crawler.websub.callbacks import Callback
from crawler.websub.review import review
from crawler.websub.subscription import LEASE, Subscription

TURN = 10.0
# Between a host's turns, polls have its budget to themselves: many sites are their own hub.
BREAK = 5.0
TIMEOUT = 20.0
# A host that fails this many requests in a row is left alone for a while.
MOST_FAILURES = 5
REST = 5 * MINUTE


@dataclass(frozen=True, slots=True)
class _Reply:
    outcome: Outcome
    error: str | None = None
    # Whether the hub itself said no. After a timeout it may still verify.
    refused: bool = False
    retry_after: float | None = None


@needing_redis()
def ask_hub(services: Services, host: str) -> dict[str, int]:
    """One turn at a host's queue. The client spaces the requests by the host's budget."""
    done, failures, rest, stop_at = {"accepted": 0, "failed": 0}, 0, 0.0, time.monotonic() + TURN
    try:
        while not rest and (callback := turns.pop(services.redis, host)):
            reply = _ask(services, callback)
            if reply and reply.outcome is not Outcome.POSTPONED:
                done["failed" if reply.error else "accepted"] += 1
                failures = failures + 1 if reply.error else 0
            if reply and reply.outcome is Outcome.THROTTLED:
                rest = min(max(reply.retry_after or MINUTE, BREAK), HOUR)
            elif failures >= MOST_FAILURES:
                rest = REST
            elif time.monotonic() >= stop_at or (reply and reply.outcome is Outcome.POSTPONED):
                rest = BREAK
    finally:
        turns.end(services.redis, host, rest)
    turns.start(services)
    return done


def _ask(services: Services, callback: Callback) -> _Reply | None:
    def begin(subscription: Subscription) -> Subscription | None:
        if subscription.ask_at > time.time():
            return None
        before = replace(subscription)
        # Saved first: some hubs verify before they answer.
        subscription.ask(time.time())
        return replace(before, secret=subscription.secret)

    # The feed may have turned private, or lost its readers, while the request waited.
    review(services, [callback.feed_id])
    if not (asked := state.amend(services.redis, callback, begin)):
        return None
    reply = _send(services, callback, asked)

    def finish(subscription: Subscription) -> None:
        if not subscription.pending or subscription.mode != asked.mode:
            return
        if reply.outcome is Outcome.POSTPONED:
            subscription.pending, subscription.tries, subscription.ask_at = asked.pending, asked.tries, 0
            return
        subscription.pending, subscription.error = not reply.refused, reply.error
        subscription.ask_at = max(subscription.ask_at, time.time() + min(reply.retry_after or 0, DAY))

    if reply.error:
        state.amend(services.redis, callback, finish)
        log.info("hub request failed", feed_id=callback.feed_id, mode=asked.mode, outcome=reply.outcome.value)
    review(services, [callback.feed_id])
    return reply


def _send(services: Services, callback: Callback, subscription: Subscription) -> _Reply:
    hub = urls.normalise(subscription.hub)
    try:
        exposed = not _is_confidential(services, hub)
    except FetchError as error:
        return _Reply(error.outcome, str(error))
    # Many feeds still name the http:// address of a hub that has long had TLS.
    if exposed and urlsplit(hub).port is None:
        reply = _post(services, callback, subscription, hub.replace("http", "https", 1))
        worked_before = subscription.trusted and subscription.until > time.time()
        if worked_before or reply.outcome in (Outcome.OK, Outcome.THROTTLED, Outcome.POSTPONED):
            return reply
    return _post(services, callback, subscription, hub)


def _post(services: Services, callback: Callback, subscription: Subscription, url: str) -> _Reply:
    form = {
        "hub.mode": subscription.mode,
        "hub.topic": subscription.topic,
        "hub.callback": subscription.callback,
        "hub.verify": "async",  # PubSubHubbub 0.3 hubs insist on it, and the others ignore it.
    }
    if not subscription.leaving:
        form |= {"hub.secret": subscription.secret, "hub.lease_seconds": str(LEASE)}
    request = Request(
        url,
        "POST",
        {"Content-Type": "application/x-www-form-urlencoded"},
        urlencode(form).encode(),
        limit="max_push_bytes",
        # Followed here, to see each address before the secret goes to it.
        follow_redirects=False,
        timeout=min(TIMEOUT, services.settings.fetch_timeout),
    )
    try:
        for _ in range(services.settings.max_redirects + 1):
            if not _is_confidential(services, request.url):
                state.amend(services.redis, callback, lambda stored: setattr(stored, "trusted", False))
            response = services.fetch(request)
            response.body.take()
            if response.status not in (301, 302, 307, 308) or "location" not in response.headers:
                break
            request.url = urls.follow(request.url, response.headers["location"])
    except FetchError as error:
        return _Reply(error.outcome, str(error))
    except InvalidInput:
        return _Reply(Outcome.BAD_REDIRECT, "the hub redirected to an unusable URL", refused=True)
    if 200 <= response.status < 300:
        return _Reply(Outcome.OK)
    return _Reply(
        answers.outcome_of(response.status, response.headers, b""),
        f"the hub answered HTTP {response.status}",
        refused=True,
        retry_after=answers.retry_after(response.headers, time.time()),
    )


def _is_confidential(services: Services, url: str) -> bool:
    """Would a request go over TLS, or stay inside the operator's own networks?"""
    networks = services.settings.allow_networks
    if url.startswith("https:") or not networks:
        return url.startswith("https:")
    guard = next(iter(services.clients.values())).route.guard
    addresses = guard.addresses(urls.hostname(url), TIMEOUT)
    return all(any(ip_address(address) in network for network in networks) for address in addresses)
