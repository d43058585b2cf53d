"""Trying each part of an installation, and saying how to mend those that fail."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request
from crawler.fetch.sockets import check_egress
from crawler.model import FeedwrightError
from crawler.monitor.overview import RECENT_MINUTES, SILENT_AFTER, overview
from crawler.monitor.words import capacity, verdict
from crawler.policy.words import count, duration
from crawler.services import Services
from crawler.store.views import JSON

HEALTHY = b'{"status":"ok"}'


class Finding(NamedTuple):
    part: str
    found: str
    # None if all is well.
    fix: str | None = None


def examine(services: Services) -> Iterator[Finding]:
    """Parts that depend on one that has failed are left out."""
    try:
        services.db.revision()
    except FeedwrightError as error:
        yield Finding("database", str(error), "start the database, or correct FEEDWRIGHT_DATABASE_URL")
        return
    yield Finding("database", str(services.db.url.set(query={})))
    try:
        services.db.require_schema()
    except FeedwrightError as error:
        problem, _, fix = str(error).rpartition(": ")
        yield Finding("schema", problem, fix)
        return
    yield Finding("schema", f"revision {services.db.revision()}")
    yield _redis(services)
    view = overview(services, time.time())
    if view["clustered"] and view["redis"] == "up":
        yield _beat(view["tick_age_seconds"])
    for egress in view["egresses"]:
        if egress["health"] != "unknown" and (egress["name"] in services.egresses or egress["workers"]):
            yield _egress(services, egress, clustered=view["clustered"])
    yield _schedule(view)
    yield _public_url(services)


def _redis(services: Services) -> Finding:
    from redis import RedisError

    if not services.settings.redis_url:
        return Finding("Redis", "not set: one process does everything, without WebSub")
    try:
        services.redis.ping()
    except (RedisError, FeedwrightError) as error:
        return Finding("Redis", str(error), "start Redis, or correct FEEDWRIGHT_REDIS_URL")
    return Finding("Redis", "it answers")


def _beat(age: float | None) -> Finding:
    found = "no tick yet" if age is None else f"last tick {duration(age)} ago"
    if age is None or age > SILENT_AFTER:
        return Finding("beat", found, "start `feedwright beat`; if it is running, its log says what stops it")
    return Finding("beat", found)


def _egress(services: Services, egress: JSON, *, clustered: bool) -> Finding:
    name, part = egress["name"], f"egress {egress['name']}"
    if not clustered:
        # In a cluster the address may be another machine's, and each worker tries its own as it starts.
        try:
            check_egress(services.egresses[name])
        except FeedwrightError as error:
            return Finding(part, str(error), "give this machine that address, or start the proxy")
    lately = f"in the last {RECENT_MINUTES} minutes"
    match egress["health"]:
        case "no workers":
            fix = f"start `feedwright worker --egress {name}`, or take it out of FEEDWRIGHT_EGRESSES"
            return Finding(part, "no worker is running", fix)
        case "resting":
            return Finding(part, "its workers can reach no host", "mend its route, DNS or proxy")
        case "blocked":
            found = f"{egress['block_rate']:.0%} of attempts were refused or throttled {lately}"
            return Finding(part, found, "find the hosts in its workers' logs, and lower their budgets")
    found = f"{egress['succeeded']:,} of {count(egress['attempts'], 'attempt')} succeeded {lately}"
    return Finding(part, f"{count(egress['workers'], 'worker')}; {found}" if egress["workers"] else found)


def _schedule(view: JSON) -> Finding:
    if verdict(view) == "stalled":
        return Finding("schedule", "feeds are due, and no egress can check them", "mend what fails above")
    if verdict(view) == "keeping up":
        return Finding("schedule", capacity(view))
    fix = "mend what fails above, or else add workers"
    if not view["clustered"]:
        fix = "start `feedwright run`; if it is running, move to a cluster"
    return Finding("schedule", f"a feed has been due for {duration(view['lag_seconds'])}", fix)


def _public_url(services: Services) -> Finding:
    if not (url := services.settings.public_url):
        return Finding("public URL", "not set: no WebSub, and publishers have no page to find")
    fix = "start `feedwright serve`, and make FEEDWRIGHT_PUBLIC_URL lead to it without a redirect"
    # The address is the operator's own, as a webhook's is, so it may be a private one.
    request = Request(f"{url}/healthz", limit="max_icon_bytes", follow_redirects=False, timeout=10)
    try:
        response = services.webhook_client.fetch(request)
    except FetchError as error:
        return Finding("public URL", f"{url}: {error}", fix)
    if (response.status, response.body.take()) != (200, HEALTHY):
        return Finding("public URL", f"{request.url} gave an HTTP {response.status} that is not ours", fix)
    return Finding("public URL", f"{url} answers from this machine")
