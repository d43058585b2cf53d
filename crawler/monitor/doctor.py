"""Trying each part of an installation, and saying how to mend those that fail."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from redis import RedisError

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request
from crawler.fetch.sockets import check_egress
from crawler.model import DiskFull, FeedwrightError
from crawler.monitor import words
from crawler.monitor.health import FREE_SOME_SPACE
from crawler.monitor.overview import RECENT_MINUTES, overview
from crawler.monitor.records import Effect, EgressState, Overview
from crawler.policy.words import count, duration
from crawler.services import Services
from crawler.settings import unknown_settings
from crawler.store.redis_client import require_supported

HEALTHY = b'{"status":"ok"}'


class Finding(NamedTuple):
    part: str
    found: str
    # None if all is well.
    fix: str | None = None


def examine(services: Services) -> Iterator[Finding]:
    """Parts that depend on one that has failed are left out."""
    for variable, fix in unknown_settings().items():
        yield Finding("settings", f"{variable} is not a setting, and is ignored", fix)
    try:
        services.db.revision()
    except DiskFull as error:
        yield Finding("database", str(error), FREE_SOME_SPACE)
        return
    except FeedwrightError as error:
        yield Finding("database", str(error), "start the database, or correct FEEDWRIGHT_DATABASE_URL")
        return
    try:
        services.db.require_supported()
        services.db.require_owner()
    except FeedwrightError as error:
        yield _from_error("database", error)
        return
    caveat = "; a cluster needs FEEDWRIGHT_DATABASE_URL" if services.settings.lacks_shared_database else ""
    yield Finding("database", services.db.name + caveat)
    try:
        services.db.require_schema()
    except FeedwrightError as error:
        yield _from_error("schema", error)
        return
    yield Finding("schema", f"revision {services.db.revision()}")
    if unsupported := _unsupported_redis(services):
        yield unsupported
        return
    yield from _crawl(services, overview(services, time.time()))
    try:
        _ = services.clients  # They load the CA bundle and the signing key, as a worker does at its start.
    except FeedwrightError as error:
        yield Finding("settings", str(error), "correct the setting, or the file that it names")
        return
    yield _public_url(services)


def _from_error(part: str, error: FeedwrightError) -> Finding:
    """For an error whose message is a problem, a colon and the remedy."""
    problem, _, fix = str(error).rpartition(": ")
    return Finding(part, problem, fix)


def _unsupported_redis(services: Services) -> Finding | None:
    """A Redis that is not set, or does not answer, is left to the judgement of health."""
    try:
        redis = services.redis
    except FeedwrightError:
        return None
    try:
        with suppress(RedisError):
            require_supported(redis)
    except FeedwrightError as error:
        return _from_error("Redis", error)
    return None


def _crawl(services: Services, view: Overview) -> Iterator[Finding]:
    """Each part's problems from the judgement, or else what shows that the part is well."""
    problems = view.health.problems
    for finding in _parts(services, view):
        its_own = [each for each in problems if each.part == finding.part]
        if finding.fix or not its_own:
            yield finding
        for problem in its_own:
            if problem.effect == Effect.IDLE:
                yield Finding(finding.part, f"{problem.found} just now, and no feed has waited long")
            else:
                yield Finding(finding.part, problem.found, problem.fix)
    for pause in view.pauses:
        yield Finding("paused", words.pause(pause))


def _parts(services: Services, view: Overview) -> Iterator[Finding]:
    if view.database_read_only or view.database_full:
        yield Finding("writes", "they are refused")
    no_redis = "not set: one process does everything, without WebSub"
    yield Finding("Redis", no_redis if view.cluster.redis == "off" else "it answers")
    if view.clustered and view.cluster.redis == "up":
        yield Finding("beat", f"last tick {duration(view.cluster.tick_age_seconds or 0)} ago")
    for egress in view.egresses:
        if egress.health not in ("unknown", "retired"):
            yield _egress(services, egress, clustered=view.clustered)
    stalled = any(problem.effect == Effect.STALLED for problem in view.health.problems)
    explained_above = stalled and all(problem.part != "schedule" for problem in view.health.problems)
    if not explained_above:
        yield Finding("schedule", words.capacity(view))
    if not stalled or any(problem.part == "jobs" for problem in view.health.problems):
        yield Finding("jobs", words.jobs(view))


def _egress(services: Services, egress: EgressState, *, clustered: bool) -> Finding:
    name = egress.name
    part = f"egress {name}"
    # In a cluster the egress's address may be on another machine. Each worker tries its egress as it starts.
    if not clustered and name in services.egresses:
        try:
            check_egress(services.egresses[name])
        except FeedwrightError as error:
            return Finding(part, str(error), "give this machine that address, or start the proxy")
    attempts = count(egress.attempts, "attempt")
    found = f"{egress.succeeded:,} of {attempts} succeeded in the last {RECENT_MINUTES} minutes"
    return Finding(part, f"{count(egress.workers, 'worker')}; {found}" if egress.workers else found)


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
