"""The feed validator: a feed's problems, found by a job, and what our records say of it."""

import re
import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from crawler.checking.leads import first_lead
from crawler.fetch.errors import FetchError
from crawler.model import MINUTE, Feed, Host, InvalidInput, Outcome
from crawler.policy import urls
from crawler.policy.words import duration, utc
from crawler.publishers import queries, unreadable
from crawler.publishers.examination import Examination
from crawler.publishers.history import history
from crawler.publishers.public_words import failure_in_public
from crawler.publishers.report import LEVELS, Problem, Report, quote, verdict
from crawler.services import Services
from crawler.store import feeds, hosts, pauses, search_terms
from crawler.store.database import Database
from crawler.store.dialects import Transaction
from crawler.store.views import rfc3339

_UNREACHED = (Outcome.CONNECT, Outcome.TLS)
# These refusals come before the address guard has had its say.
_NOT_SENT = (Outcome.POSTPONED, Outcome.OPTED_OUT)
# A query, or a long run of letters and digits in the path.
_MAY_HOLD_A_KEY = re.compile(r"\?|[^/]/(?!/).*?(?:[A-Za-z0-9]{20}|(?:[A-Za-z_-]*+\d){3})")
LOOKUP_TIMEOUT = 10
MOST_FEEDS_OF_A_SITE = 100


def report_on(services: Services, typed: str, *, public: bool) -> dict[str, Any]:
    """A `Report` as JSON. To the public, a private feed looks like one that nobody subscribes to."""
    spellings = urls.spellings(typed, services.settings.max_url_bytes)
    if public and urls.has_credentials(spellings[0]):
        raise InvalidInput("a feed with a user name or password cannot be checked here")
    report: dict[str, Any] = services.jobs.call(
        "validate", near=spellings[0], spellings=spellings, public=public
    )
    return report


def validate(services: Services, spellings: list[str], public: bool) -> dict[str, Any]:
    """The job. A URL typed without a scheme has a second spelling, tried if the first has no server."""
    fetch = partial(services.fetch, public=public)
    first_crawled = partial(_first_crawled, services.db, public=public)
    for url in spellings:
        examination = Examination(
            services.settings, fetch, services.parse_limiter, first_crawled, Report(urls.masked(url))
        )
        failure = _run(examination, url)
        if failure is None or failure.outcome not in _UNREACHED:
            break
    report, visited = examination.report, examination.visited
    if public and failure and failure.outcome in _NOT_SENT:
        failure = _refusal_by_guard(services, visited[-1]) or failure
    with services.db.read() as tx:
        if failure:
            _add_failure(tx, report, failure, visited[-1], public=public)
        # What we crawl on the operator's own networks is no public record.
        if not (public and failure and failure.outcome is Outcome.REFUSED_ADDRESS):
            _add_records(tx, report, [*spellings, *visited], public=public)
    report.problems.sort(key=lambda problem: LEVELS.index(problem.level))
    report.verdict = verdict(report) if report.format else None
    return asdict(report)


def _run(examination: Examination, url: str) -> FetchError | None:
    try:
        examination.run(first_lead(url, discover=True))
    except FetchError as error:
        examination.visited += [target for _, target in error.hops]
        return error
    return None


def _refusal_by_guard(services: Services, url: str) -> FetchError | None:
    guard = next(iter(services.public_form_clients.values())).route.guard
    try:
        guard.addresses(urls.hostname(url), LOOKUP_TIMEOUT)
    except FetchError as error:
        return error if error.outcome is Outcome.REFUSED_ADDRESS else None
    return None


def _add_failure(tx: Transaction, report: Report, failure: FetchError, url: str, *, public: bool) -> None:
    host = urls.budget_host_of(url)
    if failure.outcome is not Outcome.POSTPONED:
        cause = failure_in_public(failure) if public else str(failure)
        report.problems.append(unreadable.as_problem(failure, cause))
    elif pauses.load(tx).stopping(host=host):
        message = (
            f"We did not fetch the feed: our operator has paused requests to {host} until further notice."
        )
        report.problems.append(
            Problem("error", failure.outcome.value, message, "Nothing. Check again later.")
        )
    else:
        _add_wait(report, hosts.load(tx, host), time.time())


def _add_wait(report: Report, host: Host, now: float) -> None:
    if host.paused_until > now:
        reason = f"{host.name} asked us to slow down, so we have paused all requests to it"
    else:
        reason = "we keep to a limit of requests for each server, and have none to spare just now"
    retry_at = max(host.paused_until, host.ready_at, now + MINUTE)
    report.retry_at = rfc3339(retry_at)
    message = f"We did not fetch the feed: {reason}. It can be fetched after {utc(retry_at)}."
    fix = f"Nothing. Check again in {duration(round(retry_at - now))}."
    report.problems.append(Problem("error", Outcome.POSTPONED.value, message, fix))


def _add_records(tx: Transaction, report: Report, addresses: Sequence[str], *, public: bool) -> None:
    # The feed is named by the address that led to it, since its present one may be a secret.
    url, feed = next(iter(_crawled(tx, addresses, public=public).items()), ("", None))
    # A home page may have no link to the feed that we crawl, or be on a host that we cannot ask just now.
    if feed is None and (feed := _feed_of_site(tx, addresses)):
        url = feed.url
        message = (
            f"The updates and delivery shown are those of {quote(url)}, which names this page as its site."
        )
        fix = 'Name that feed in a <link rel="alternate"> on the page, or enter its own address here.'
        report.problems.append(Problem("note", "feed_of_site", message, fix))
    names = urls.covering_domains(urls.hostname(addresses[-1]))
    minimums = [choice.min_interval or 0 for choice in queries.choices(tx, names).values()]
    if feed:
        report.updates, report.delivery = history(tx, feed, urls.masked(url), time.time())
        minimums.append(feed.publisher.min_interval or 0)
    report.min_interval_seconds = max(minimums, default=0) or None


def _feed_of_site(tx: Transaction, pages: Sequence[str]) -> Feed | None:
    """The most read feed that calls one of these pages its site."""
    candidates = [
        feed
        for page in dict.fromkeys(pages)
        for feed in feeds.load(tx, search_terms.of_site(tx, page, MOST_FEEDS_OF_A_SITE))
        # Any feed can claim any site, so only one of the same domain is believed.
        if feed.host == urls.budget_host_of(page)
    ]
    # Its address will be shown, and may hold one reader's key although nobody marked the feed as private.
    public = [feed for feed in candidates if not feed.private and not _MAY_HOLD_A_KEY.search(feed.url)]
    return max(public, key=lambda feed: (feed.audience.subscribers, -feed.id), default=None)


def _first_crawled(db: Database, addresses: Sequence[str], *, public: bool) -> str | None:
    with db.read() as tx:
        return next(iter(_crawled(tx, addresses, public=public)), None)


def _crawled(tx: Transaction, addresses: Sequence[str], *, public: bool) -> dict[str, Feed]:
    """The feeds that this visitor may know of, by those of the addresses that name one, in order."""
    ids = feeds.ids_by_url(tx, addresses)
    visible = {feed.id: feed for feed in feeds.load(tx, set(ids.values())) if not (public and feed.private)}
    return {url: visible[ids[url]] for url in addresses if ids.get(url) in visible}
