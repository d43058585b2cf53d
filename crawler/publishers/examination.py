"""One run of the validator: fetch a feed as the crawler would, and say what is wrong with it."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from crawler.checking.check import Fetch
from crawler.checking.leads import Lead, next_lead
from crawler.checking.link_header import hub_links
from crawler.checking.refusals import bad_status
from crawler.fetch.errors import FetchError
from crawler.fetch.messages import FEED_HEADERS, Request, Response, resource_key
from crawler.formats.decoding import decode, unpack
from crawler.formats.discovery import feed_links
from crawler.formats.document import read_document
from crawler.formats.errors import NotAFeed, TooLarge
from crawler.model import FeedInfo, Reading
from crawler.policy import hub_discovery, urls
from crawler.policy.validators import both_forms_of
from crawler.policy.words import printable
from crawler.publishers import (
    content_problems,
    json_structure,
    server_problems,
    syntax,
    text_problems,
    unreadable,
    value_problems,
    xml_structure,
)
from crawler.publishers.content_problems import Entries
from crawler.publishers.report import Problem, Report, Sample
from crawler.publishers.structure import Structure
from crawler.settings import Settings
from crawler.store.views import rfc3339

# Anyone may ask, so the cost is bounded: only so many entries are parsed, one document at a time.
ENTRIES_PARSED = 500
_parsing = threading.Lock()
ENTRIES_SHOWN = 5
MOST_LINKS_LOOKED_UP = 20


@dataclass(slots=True)
class Examination:
    settings: Settings
    fetch: Fetch
    # Of some URLs, the first whose feed we crawl.
    first_crawled: Callable[[Sequence[str]], str | None]
    report: Report
    # Every address that was asked for or redirected to, in order.
    visited: list[str] = field(default_factory=list)

    def run(self, lead: Lead) -> None:
        """Fill in the report. Raises FetchError if no feed can be read."""
        if lead.discovered or lead.refreshes:
            self._note_detour(lead)
        self.visited.append(lead.url)
        response = self.fetch(Request(lead.url, headers=dict(FEED_HEADERS)))
        self.visited += [target for _, target in response.hops]
        if not 200 <= response.status < 300:
            raise unreadable.diagnose_status(response, bad_status(response, response.body.take()))
        with _parsing:
            found = self._examine_body(lead, response)
        if isinstance(found, Lead):
            self.run(found)
            return
        self.report.problems += server_problems.of_answer(response)
        self._ask_again(response, found)

    def _note_detour(self, lead: Lead) -> None:
        self.report.url = urls.masked(lead.url)
        message = "That address is a web page. This report is about the feed that it leads to."
        note = Problem("note", "discovered", message, "Nothing: readers find it this way.")
        if note not in self.report.problems:
            self.report.problems.append(note)

    def _examine_body(self, lead: Lead, response: Response) -> Entries | Lead:
        """Put the document's facts and faults in the report; or, for a web page, return where it leads."""
        body = response.body.take()
        try:
            body = unpack(body, self.settings.max_feed_bytes)
            reading = self._read(response, body)
        except (NotAFeed, TooLarge) as error:
            return self._follow_page(lead, response, body, error)
        assert reading.info  # Nothing was said to be known already.
        self._describe(reading, reading.info, len(body))

        content_type = response.headers.get("content-type")
        encoding, text = decode(body, content_type)
        is_json = reading.info.format.startswith("json")
        structure = _read_structure(text, is_json=is_json, was_read_whole=reading.complete)
        entries = Entries(reading, structure.entry_lines)
        self.report.problems += [
            *text_problems.of_encoding(body, encoding, content_type, is_json=is_json),
            *text_problems.of_syntax(text, is_json=is_json, was_read_whole=reading.complete),
            *value_problems.of_values(structure.values),
            *content_problems.of_entries(entries, time.time()),
        ]
        if reading.info.format != "news_sitemap":  # A sitemap has no place for what these look for.
            self.report.problems += content_problems.of_missing_parts(
                reading.info, structure.missing, entries
            )
            self._examine_links(lead, response, reading.info)
        return entries

    def _read(self, response: Response, body: bytes) -> Reading:
        return read_document(
            body,
            urls.without_credentials(response.url),
            content_type=response.headers.get("content-type"),
            max_entries=self.settings.max_entries,
            max_bytes=self.settings.max_feed_bytes,
            most_parsed=ENTRIES_PARSED,
        )

    def _follow_page(self, lead: Lead, response: Response, body: bytes, error: NotAFeed | TooLarge) -> Lead:
        """Of the feeds that a page offers, prefer one that we crawl: its publisher has seen us ask for it."""
        try:
            onward = next_lead(lead, response, body, error)
        except FetchError as failure:
            raise unreadable.diagnose_body(response, body, failure) from error
        if lead.discovered or not onward.discovered:
            return onward
        links = feed_links(body, urls.without_credentials(response.url), response.headers.get("link", ""))
        offered = [value_problems.normalised(link.url) for link in links[:MOST_LINKS_LOOKED_UP]]
        return replace(onward, url=self.first_crawled([url for url in offered if url]) or onward.url)

    def _describe(self, reading: Reading, info: FeedInfo, size: int) -> None:
        self.report.format = info.format
        self.report.title = _short(info.title)
        self.report.entries = len(reading.slices)
        self.report.bytes = size
        self.report.first_entries = [
            Sample(_short(entry.title), rfc3339(entry.published_at))
            for entry in list(reading.entries.values())[:ENTRIES_SHOWN]
        ]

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

    def _ask_again(self, first: Response, entries: Entries) -> None:
        """Send the validators back, as the next check would, and compare a second copy with the first."""
        pairs = (("If-None-Match", "etag"), ("If-Modified-Since", "last-modified"))
        validators = {condition: first.headers[name] for condition, name in pairs if first.headers.get(name)}
        again = self._try(first.url, validators)
        etag = first.headers.get("etag", "")
        if again and again.status == 200 and again.headers.get("etag") == etag != both_forms_of(etag):
            again = self._try(first.url, validators | {"If-None-Match": both_forms_of(etag)})
        self.report.problems += server_problems.of_validators(first, again)
        if again and again.status == 304 and entries.examined:
            again = self._try(first.url, {})
        if again is None or again.status != 200:
            return
        with _parsing:
            try:
                second = self._read(again, again.body.take())
            except (NotAFeed, TooLarge):
                return
        self.report.problems += content_problems.of_second_reading(entries, second)

    def _try(self, url: str, validators: dict[str, str]) -> Response | None:
        request = Request(url, headers=dict(FEED_HEADERS), validators=validators)
        request.validators_for = resource_key(url)
        try:
            return self.fetch(request)
        except FetchError:
            return None


def _read_structure(text: str, *, is_json: bool, was_read_whole: bool) -> Structure:
    examined = text[: syntax.STRICTLY_PARSED]
    if is_json:
        return json_structure.read(examined, ENTRIES_PARSED)
    return xml_structure.read(examined, ENTRIES_PARSED, is_whole=was_read_whole and examined == text)


def _short(text: str | None) -> str | None:
    return text and printable(text)
