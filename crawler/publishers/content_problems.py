"""What is wrong inside a feed, and how to fix it."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from xml.parsers import expat

from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding, read_bom

from crawler.model import InvalidInput, Reading
from crawler.policy import urls
from crawler.policy.posts import plausible
from crawler.policy.words import count, printable
from crawler.publishers.report import Problem

# Characters. A strict parser can be made to use a hundred times as much memory.
STRICTLY_PARSED = 2_000_000

_RFC_822 = re.compile(
    r"((Mon|Tue|Wed|Thu|Fri|Sat|Sun), *)?\d\d? +(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
    r" +\d\d(\d\d)? +\d\d:\d\d(:\d\d)? +([+-]\d{4}|UTC?|GMT|Z|[ECMP][SD]T)",
    re.IGNORECASE,
)
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.IGNORECASE)
# Where each family of formats writes its dates, and how it should.
_DATES = {
    "rss": (re.compile(r"<pubDate>(?:<!\[CDATA\[)?([^<\]]{1,200})"), _RFC_822),
    "atom": (re.compile(r"<(?:published|updated)>(?:<!\[CDATA\[)?([^<\]]{1,200})"), _RFC_3339),
    "json": (re.compile(r'"date_(?:published|modified)"\s*:\s*"([^"]{1,200})'), _RFC_3339),
}
_WRITE_DATES = "Write dates as Tue, 05 Mar 2024 14:30:00 +0000 in RSS, and as 2024-03-05T14:30:00Z otherwise."


def of_text(body: bytes, feed_format: str, content_type: str | None) -> Iterator[Problem]:
    encoding, text = html_to_unicode(None, body)
    family = next(name for name in _DATES if feed_format.startswith(name))
    served_as = http_content_type_encoding(content_type)
    message = None
    if "\ufffd" in text:
        message = f"Some characters are not valid {encoding}, and show as \ufffd."
    elif encoding != "utf-8" and not (read_bom(body)[0] or html_body_declared_encoding(body)):
        message = f"The feed is not UTF-8 and declares no encoding. We guessed {encoding}."
    elif served_as and served_as != encoding and not body.isascii():
        message = f"The Content-Type header says {served_as}, but the document is {encoding}."
    if message:
        fix = "Write UTF-8, and say so in both the XML declaration and the Content-Type header."
        yield Problem("warning", "encoding", message, fix)

    try:
        is_short = len(text) <= STRICTLY_PARSED
        if family != "json":
            expat.ParserCreate(namespace_separator=" ").Parse(text[:STRICTLY_PARSED], is_short)
        elif is_short:
            json.loads(text)
    except (expat.ExpatError, ValueError, RecursionError) as error:
        message = f"We can repair the document, but stricter readers stop with “{error}”."
        fix = "Correct it at that place. The usual causes are a bare &, and output before the first line."
        yield Problem("warning", "malformed", message, fix)

    written, standard = _DATES[family]
    dates = (found[1].strip() for found in written.finditer(text))
    if odd := next((date for date in dates if date and not standard.fullmatch(date)), None):
        yield Problem(
            "warning", "date_format", f"{_quote(odd)} is not this format's kind of date.", _WRITE_DATES
        )


def of_entries(reading: Reading, now: float) -> Iterator[Problem]:
    entries = list(reading.entries.values())
    looked_at = len(entries) + len(reading.unreadable)

    def some(number: int) -> str:
        first = "the first " if looked_at < len(reading.slices) else ""
        return f"{number:,} of {first}{count(looked_at, 'entry', 'entries')}"

    if not reading.complete:
        fix = "Look for a time or memory limit in whatever writes the feed."
        yield Problem("warning", "cut_short", "The document stops before its end.", fix)
    if not reading.slices:
        yield Problem(
            "note", "no_entries", "The feed has no entries.", "Nothing, if you have yet to publish."
        )
    if reading.unreadable:
        message = (
            f"{some(len(reading.unreadable))} could not be read: {next(iter(reading.unreadable.values()))}."
        )
        yield Problem("warning", "unreadable", message, "Give each entry an id, a link and a title.")

    guids = Counter(entry.guid for entry in entries)
    fix = "Give each entry its own guid (id in Atom and JSON Feed), and never change it."
    if missing := guids.pop(None, 0):
        message = f"No guid in {some(missing)}, so an edit can look like a new post."
        yield Problem("warning", "guids_missing", message, fix)
    if repeated := {guid: uses for guid, uses in guids.items() if guid and uses > 1}:
        message = f"{some(sum(repeated.values()))} share a guid, such as {_quote(next(iter(repeated)))}."
        yield Problem("warning", "guids_repeated", message + " Many readers show only one of them.", fix)

    dates = [entry.published_at for entry in entries if entry.published_at is not None]
    if undated := len(entries) - len(dates):
        yield Problem("warning", "dates_missing", f"No readable date in {some(undated)}.", _WRITE_DATES)
    if wrong := sum(not plausible(date, now) for date in dates):
        message = f"The date is in the future, or too long ago to be true, in {some(wrong)}."
        fix = "Give the real time of publication. Check the server's clock and time zone."
        yield Problem("warning", "dates_implausible", message, fix)


def of_links(self_url: str | None, hub_url: str | None, addresses: Sequence[str]) -> Iterator[Problem]:
    """`addresses` are those that the feed was reached by, from the one asked for to the one that answered."""
    fix = 'Put the feed\'s own public address in its rel="self" link (feed_url in JSON Feed).'
    if self_url is None and hub_url:
        message = "The feed names a hub but has no self link, which WebSub needs as the topic."
        yield Problem("warning", "self_link_missing", message, fix)
    elif self_url is None:
        yield Problem("note", "self_link_missing", "The feed does not state its own address.", fix)
    elif _normalised(self_url) not in addresses:
        message = f"The self link is {_quote(urls.masked(self_url))}, which is not where the feed was found."
        yield Problem("warning", "self_link_wrong", message, fix)

    if hub_url is None:
        message = "The feed names no WebSub hub, so new posts wait for the next check."
        yield Problem(
            "note", "no_hub", message, 'Add a rel="hub" link, and notify that hub when you publish.'
        )
    elif hub_url.startswith("http:"):
        message = "The hub's address is plain HTTP, so others on the way can read a subscription's secret."
        yield Problem("note", "hub_insecure", message, "Name the hub by its https:// address.")


def _normalised(url: str) -> str | None:
    try:
        return urls.normalise(url)
    except InvalidInput:
        return None


def _quote(text: str) -> str:
    return f"“{printable(text, 200)}”"
