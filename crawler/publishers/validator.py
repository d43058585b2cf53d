"""The feed validator: fetch a feed as the crawler would, and say what is wrong with it."""

import threading
import time
from dataclasses import asdict
from functools import partial
from typing import Any

from crawler.checking.check import Fetch
from crawler.checking.leads import Lead, first_lead, next_lead
from crawler.checking.link_header import hub_links
from crawler.checking.refusals import bad_status
from crawler.fetch.errors import FetchError
from crawler.fetch.messages import FEED_HEADERS, Request, Response, resource_key
from crawler.formats.document import read_document
from crawler.formats.errors import NotAFeed, TooLarge
from crawler.model import InvalidInput, Outcome, Unavailable
from crawler.policy import hub_discovery, urls
from crawler.policy.words import printable
from crawler.publishers import content_problems, server_problems
from crawler.publishers.history import history
from crawler.publishers.report import LEVELS, Problem, Report, Sample
from crawler.services import Services
from crawler.store import feeds
from crawler.store.views import rfc3339

# Anyone may ask, so the cost is bounded: only so many entries are parsed, one document at a time.
ENTRIES_PARSED = 500
_parsing = threading.Lock()
_UNREACHED = (Outcome.CONNECT, Outcome.TLS)


def report_on(services: Services, typed: str, *, public: bool) -> dict[str, Any]:
    """A `Report` as JSON. To the public, a private feed looks like one that nobody subscribes to."""
    spellings = urls.spellings(typed, services.settings.max_url_bytes)
    if public and urls.has_credentials(spellings[0]):
        raise InvalidInput("a feed with a user name or password cannot be checked here")
    report: dict[str, Any] = services.jobs.call(
        "validate", near=spellings[0], spellings=spellings, public=public
    )
    if public and any(problem["code"] == Outcome.REFUSED_ADDRESS for problem in report["problems"]):
        return report  # What we crawl on the operator's own networks is no public record.
    with services.db.read() as tx:
        known = feeds.ids_by_url(tx, spellings)
        for feed in feeds.load(tx, [known[url] for url in spellings if url in known][:1]):
            if not (public and feed.private):
                updates, delivery = history(tx, feed, time.time())
                report |= {"updates": asdict(updates), "delivery": asdict(delivery)}
    return report


def validate(services: Services, spellings: list[str], public: bool) -> dict[str, Any]:
    """The job. A URL typed without a scheme has a second spelling, tried if the first has no server."""
    fetch = partial(services.fetch, public=public)
    for url in spellings:
        report = Report(urls.masked(url))
        try:
            _examine(services, fetch, report, first_lead(url, discover=True))
        except FetchError as error:
            if error.outcome is Outcome.POSTPONED:
                raise Unavailable(str(error)) from error
            report.problems.append(server_problems.failure(error))
            if error.outcome in _UNREACHED:
                continue
        break
    report.problems.sort(key=lambda problem: LEVELS.index(problem.level))
    return asdict(report)


def _examine(services: Services, fetch: Fetch, report: Report, lead: Lead) -> None:
    report.url = urls.masked(lead.url)
    if lead.url != lead.start and not report.problems:
        message = "That address is a web page. This report is about the feed that it leads to."
        report.problems.append(Problem("note", "discovered", message, "Nothing: readers find it this way."))
    response = fetch(Request(lead.url, headers=dict(FEED_HEADERS)))
    if not 200 <= response.status < 300:
        raise bad_status(response)
    with _parsing:
        onward = _read(services, report, lead, response)
    if onward:
        _examine(services, fetch, report, onward)
        return
    report.problems += server_problems.of_answer(response)
    report.problems += server_problems.of_validators(response, _ask_again(fetch, response))


def _read(services: Services, report: Report, lead: Lead, response: Response) -> Lead | None:
    """Put the document's facts and faults in the report; or, for a web page, say where it leads."""
    body, base = response.body.take(), urls.without_credentials(response.url)
    try:
        limit = services.settings.max_entries
        content_type = response.headers.get("content-type")
        reading = read_document(
            body, base, content_type=content_type, max_entries=limit, most_parsed=ENTRIES_PARSED
        )
    except (NotAFeed, TooLarge) as error:
        return next_lead(lead, response, body, error)
    assert reading and reading.info  # Nothing was said to be known already.
    info = reading.info
    links = hub_discovery.discover(base, hub_links(response.headers.get("link", ""), base), info)
    hub, self_url = next(iter(links.hubs), None), links.topic
    report.format, report.title, report.hub_url = info.format, _short(info.title), _short(hub)
    report.entries, report.bytes = len(reading.slices), len(body)
    report.first_entries = [
        Sample(_short(entry.title), rfc3339(entry.published_at))
        for entry in list(reading.entries.values())[:5]
    ]
    addresses = [urls.without_credentials(each) for each in (lead.url, *(to for _, to in response.hops))]
    report.problems += [
        *content_problems.of_text(body, info.format, response.headers.get("content-type")),
        *content_problems.of_entries(reading, time.time()),
        *content_problems.of_links(self_url or info.self_url, hub, addresses),
    ]
    return None


def _ask_again(fetch: Fetch, first: Response) -> Response | None:
    """Send the validators back, as the next check would."""
    pairs = (("If-None-Match", "etag"), ("If-Modified-Since", "last-modified"))
    validators = {ask: first.headers[name] for ask, name in pairs if first.headers.get(name)}
    if not validators:
        return None
    request = Request(first.url, headers=dict(FEED_HEADERS), validators=validators)
    request.validators_for = resource_key(first.url)
    try:
        again = fetch(request)
    except FetchError:
        return None
    again.body.take()
    return again


def _short(text: str | None) -> str | None:
    return text and printable(text)
