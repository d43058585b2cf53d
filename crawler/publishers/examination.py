"""One run of the validator: fetch a feed as the crawler would, and say what is wrong with it."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from crawler.checking.check import Fetch
from crawler.checking.leads import Lead, alternative_to, is_dead, next_lead
from crawler.checking.link_header import hub_links
from crawler.checking.refusals import bad_status
from crawler.fetch.errors import FetchError
from crawler.fetch.messages import FEED_HEADERS, Request, Response, resource_key
from crawler.formats.decoding import unpack
from crawler.formats.discovery import feed_links
from crawler.formats.document import read_document
from crawler.formats.errors import NotAFeed, TooLarge
from crawler.formats.guard import ParseLimiter
from crawler.formats.inspection.reading import Inspection
from crawler.model import Enclosure, Entry, FeedInfo
from crawler.policy import hub_discovery, urls
from crawler.policy.validators import both_forms_of
from crawler.policy.words import printable
from crawler.publishers import content_problems, encoding_problems, server_problems, unreadable
from crawler.publishers.content_problems import Content, normalised
from crawler.publishers.report import Problem, Report, Sample, quote
from crawler.settings import Settings
from crawler.store.views import rfc3339

# Anyone may ask, so one document is parsed at a time.
_parsing = threading.Lock()
ENTRIES_COMPARED = 100
ENTRIES_SHOWN = 5
ENCLOSURES_SHOWN = 3
LONGEST_ADDRESS = 2048
MOST_LINKS_LOOKED_UP = 20


@dataclass(slots=True)
class Examination:
    settings: Settings
    fetch: Fetch
    parse_limiter: ParseLimiter
    # Of some URLs, the first whose feed we crawl.
    first_crawled: Callable[[Sequence[str]], str | None]
    report: Report
    # Every address that was asked for or redirected to, in order.
    visited: list[str] = field(default_factory=list)
    _last_status: int | None = None

    def run(self, lead: Lead) -> None:
        """Fill in the report. Raises FetchError if no feed can be read."""
        if lead.discovered or lead.refreshes:
            self._note_detour(lead)
        self.visited.append(lead.url)
        self._last_status = None
        response = self.fetch(Request(lead.url, headers=dict(FEED_HEADERS)))
        self._last_status = response.status
        self.visited += [target for _, target in response.hops]
        if not 200 <= response.status < 300:
            raise unreadable.diagnose_status(response, bad_status(response, response.body.take()))
        with _parsing:
            body = response.body.take()
            with self.parse_limiter.parsing(body, max_unpacked=self.settings.max_feed_bytes):
                found = self._examine_body(lead, response, body)
            del body
        if not isinstance(found, Lead):
            self.report.problems += server_problems.of_answer(response)
            self._ask_again(response, found)
        elif found.discovered and not lead.discovered:
            self._run_first_that_works(found)
        else:
            self.run(found)

    def _run_first_that_works(self, best: Lead) -> None:
        """Try a page's feeds in turn, as a check does. If none works, the report is about the best."""
        way_to_page = list(self.visited)
        try:
            self.run(best)
            return
        except FetchError as error:
            failure = error
        way_to_best, lead, outcome = self.visited, best, failure.outcome
        while is_dead(outcome, self._last_status) and (other := alternative_to(lead)):
            lead, self.visited = other, list(way_to_page)
            try:
                self.run(lead)
            except FetchError as error:
                outcome = error.outcome
                continue
            message = f"The page also names {quote(urls.masked(best.url))}, where no feed can be read."
            fix = "Take that link off the page, or mend it. Many readers try only the first."
            self.report.problems.append(Problem("warning", "feed_link_dead", message, fix))
            return
        self.visited, self.report.url = way_to_best, urls.masked(best.url)
        raise failure

    def _note_detour(self, lead: Lead) -> None:
        self.report.url = urls.masked(lead.url)
        message = "That address is a web page. This report is about the feed that it leads to."
        note = Problem("note", "discovered", message, "Nothing: readers find it this way.")
        if note not in self.report.problems:
            self.report.problems.append(note)

    def _examine_body(self, lead: Lead, response: Response, body: bytes) -> Content | Lead:
        """Put the document's facts and faults in the report; or, for a web page, return where it leads."""
        try:
            body = unpack(body, self.settings.max_feed_bytes)
            inspection = Inspection(body, **self._options(response))
            content = Content(inspection)
        except (NotAFeed, TooLarge) as error:
            return self._follow_page(lead, response, body, error)
        self._describe(inspection, content, len(body))
        content_type = response.headers.get("content-type")
        self.report.problems += [
            *encoding_problems.of_encoding(
                body, inspection.encoding, content_type, is_json=inspection.is_json
            ),
            *content.problems(response.url, time.time()),
        ]
        if inspection.info.format != "news_sitemap" and "self" not in content.excused:
            self._examine_links(lead, response, inspection.info)
        return content

    def _options(self, response: Response) -> dict[str, Any]:
        """How a check would read this answer."""
        return {
            "url": urls.without_credentials(response.url),
            "content_type": response.headers.get("content-type"),
            "max_entries": self.settings.max_entries,
            "max_bytes": self.settings.max_feed_bytes,
        }

    def _follow_page(self, lead: Lead, response: Response, body: bytes, error: NotAFeed | TooLarge) -> Lead:
        """Of the feeds that a page offers, prefer one that we crawl: its publisher has seen us ask for it."""
        try:
            onward = next_lead(lead, response, body, error)
        except FetchError as failure:
            raise unreadable.diagnose_body(response, body, failure) from error
        if lead.discovered or not onward.discovered:
            return onward
        links = feed_links(body, urls.without_credentials(response.url), response.headers.get("link", ""))
        offered = [normalised(link.url) for link in links[:MOST_LINKS_LOOKED_UP]]
        best = self.first_crawled([url for url in offered if url]) or onward.url
        others = tuple(url for url in (onward.url, *onward.alternatives) if url != best)
        return replace(onward, url=best, alternatives=others[: len(onward.alternatives)])

    def _describe(self, inspection: Inspection, content: Content, size: int) -> None:
        report = self.report
        report.format = inspection.info.format
        report.title = _short(inspection.info.title)
        report.bytes = size
        report.entries = inspection.entry_count
        report.entries_checked = content.examined
        report.first_entries = [_sample(entry) for entry in content.entries[:ENTRIES_SHOWN]]

    def _examine_links(self, lead: Lead, response: Response, info: FeedInfo) -> None:
        url = urls.without_credentials(response.url)
        in_header = hub_links(response.headers.get("link", ""), url)
        links = hub_discovery.discover(url, in_header, info)
        self.report.hub_url = _short(next(iter(links.hubs), None))
        addresses = [urls.without_credentials(each) for each in (lead.url, *(to for _, to in response.hops))]
        self_url = in_header.topic or info.self_url
        self.report.problems += content_problems.of_self_link(self_url, addresses, has_hub=bool(links.hubs))
        if self.settings.uses_websub and not urls.has_credentials(response.url):
            self.report.problems += content_problems.of_hubs(links)

    def _ask_again(self, first: Response, content: Content) -> None:
        """Send the validators back, as the next check would, and compare a second copy with the first."""
        pairs = (("If-None-Match", "etag"), ("If-Modified-Since", "last-modified"))
        validators = {condition: first.headers[name] for condition, name in pairs if first.headers.get(name)}
        again = self._try(first.url, validators)
        etag = first.headers.get("etag", "")
        if again and again.status == 200 and again.headers.get("etag") == etag != both_forms_of(etag):
            again = self._try(first.url, validators | {"If-None-Match": both_forms_of(etag)})
        self.report.problems += server_problems.of_validators(first, again)
        if again and again.status == 304 and content.examined:
            again = self._try(first.url, {})
        if again is None or again.status != 200:
            return
        with _parsing:
            try:
                second = read_document(
                    again.body.take(), most_parsed=ENTRIES_COMPARED, **self._options(again)
                )
            except (NotAFeed, TooLarge):
                return
        self.report.problems += content.of_second_reading(second)

    def _try(self, url: str, validators: dict[str, str]) -> Response | None:
        request = Request(url, headers=dict(FEED_HEADERS), validators=validators)
        request.validators_for = resource_key(url)
        try:
            return self.fetch(request)
        except FetchError:
            return None


def _sample(entry: Entry) -> Sample:
    files = [
        Enclosure(printable(each.url, LONGEST_ADDRESS), _short(each.type), each.length)
        for each in entry.enclosures[:ENCLOSURES_SHOWN]
    ]
    url, image = (address and printable(address, LONGEST_ADDRESS) for address in (entry.url, entry.image))
    return Sample(_short(entry.title), rfc3339(entry.published_at), url, image, files)


def _short(text: str | None) -> str | None:
    return text and printable(text)
