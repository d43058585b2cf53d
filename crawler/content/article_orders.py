"""Articles that an app asks for without waiting. Each is a job, and comes as an `article.ready` event."""

import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from crawler.content import articles, queries
from crawler.content.article_page import shown, without_article
from crawler.content.robots import RobotsRules
from crawler.content.visit import visit
from crawler.fetch.messages import Response
from crawler.model import FeedwrightError, InvalidInput, NotFound, Outcome
from crawler.model.jobs import Failed, Job
from crawler.policy import answers, urls
from crawler.services import Services
from crawler.store import jobs
from crawler.store.dialects import Event, Row

MOST_AT_ONCE = 1000
MOST_WAITING = 100_000
# An article whose site says to slow down is asked for this many times, before it comes as `failed`.
MOST_TRIES = 3


class NotUnderThisPolicy(FeedwrightError):
    """The policy fetches an article only while a reader is opening it."""


class TooManyWaiting(FeedwrightError):
    """The queue of articles is full."""


def order_articles(services: Services, entry_ids: Collection[int], reader: str | None = None) -> int:
    """Queue all of the entries or none. Returns how many they are. One that is waiting already comes once."""
    if not services.policy.articles_on_order:
        raise NotUnderThisPolicy(
            f"the policy {services.settings.policy} fetches an article only when a reader opens it"
        )
    if len(entry_ids) > MOST_AT_ONCE:
        raise InvalidInput(f"ask for at most {MOST_AT_ONCE:,} articles at once")
    now = time.time()
    with services.db.write() as tx:
        articles.require_plan(services, tx, reader)
        found = queries.entry_links(tx, entry_ids)
        if missing := [entry_id for entry_id in entry_ids if entry_id not in found]:
            raise NotFound(f"there is no entry {missing[0]}")
        if jobs.count(tx, articles.KIND) + len(found) > MOST_WAITING:
            raise TooManyWaiting(f"at most {MOST_WAITING:,} articles can wait: ask again when some have come")
        stored = queries.stored_versions(tx, [entry.id for entry in found.values()], now)
        ordered = []
        for place, entry_id in enumerate(dict.fromkeys(entry_ids)):
            link = articles.Link.of(found[entry_id])
            needs_request = link.address and stored.get(link.entry.id) != link.version
            # What needs no request has a lane of its own, and so does not wait behind its host's others.
            lane = urls.budget_host_of(link.address) if link.address and needs_request else ""
            # A lane runs in the order of these times.
            due_at = now - (len(entry_ids) - place) / 1e6
            job = Job(articles.KIND, f"{entry_id} {reader or ''}", due_at, lane, {"entry_id": entry_id})
            ordered.append(replace(job, feed_id=link.entry.feed_id, reader_id=reader))
        jobs.add(tx, ordered, now)
    return len(ordered)


def deliver_article(services: Services, job: Job) -> None:
    """The job: fetch one article, or take a stored copy, and raise its event."""
    try:
        link = articles.link_of(services, job.payload["entry_id"])
    except NotFound as error:  # Retention has removed the entry since.
        _announce(services, job, None, without_article("failed", str(error)))
        return
    get = partial(_visit, services, RobotsRules(services), may_retry=job.tries < MOST_TRIES)
    found = articles.find_or_fetch(services, link, get, services.parse_limiter.parsing_in_spare_time)
    _announce(services, job, link, found)


def give_up(services: Services, job: Job) -> None:
    _announce(services, job, None, without_article("failed", "Feedwright failed while reading the page"))


def _visit(services: Services, rules: RobotsRules, url: str, *, may_retry: bool) -> Response:
    response = visit(services, url, vet=rules.vet)
    if may_retry and answers.outcome_of(response.status, response.headers, b"") is Outcome.THROTTLED:
        response.body.take()
        wait = answers.retry_after(response.headers, time.time()) or 0
        raise Failed(f"the site answered HTTP {response.status}", retry_after=wait)
    return response


def _announce(services: Services, job: Job, link: articles.Link | None, found: Row) -> None:
    """The event holds the article itself, so it stays as it was even if the page is fetched again."""
    assert job.feed_id is not None
    detail = {"article": shown(link.shown if link else None, found)}
    with services.db.write() as tx:
        if not jobs.finish(tx, job):
            return
        if link:
            articles.keep(tx, link, found)
        event = Event("article.ready", job.feed_id, time.time(), job.payload["entry_id"], detail=detail)
        tx.events.append(replace(event, reader_id=job.reader_id))
