"""What a feed lacks or gets wrong, as the crawler has read it, and how to fix it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from crawler.model import MINUTE, Entry, FeedInfo, HubLinks, Reading
from crawler.policy import urls
from crawler.policy.posts import EARLIEST_PLAUSIBLE
from crawler.policy.words import count, duration, utc
from crawler.publishers.report import Problem, quote
from crawler.publishers.syntax import A_JSON_FEED_HAS
from crawler.publishers.value_problems import normalised

# Clocks differ by less than this. The smallest mistake in a time zone is 15 minutes.
CLOCK_TOLERANCE = 10 * MINUTE

_KEEP_GUIDS = "Give each entry its own guid (id in Atom and JSON Feed), and never change it."


@dataclass(frozen=True, slots=True)
class _Part:
    name: str
    fix: str
    # How the names start of the formats in which an entry may do without it, and when that is sensible.
    optional_in: tuple[str, ...] = ()
    excuse: str = ""


_PARTS = (
    _Part("title", "Give each entry a title.", ("rss2", "json"), "these are short posts"),
    _Part("link", "Link each entry to its page, so that readers can visit your site."),
    _Part("text", "Add a summary or the full text.", ("rss", "atom"), "you mean to give only headlines"),
)


@dataclass(frozen=True, slots=True)
class Entries:
    """A document's entries, and the words that point a publisher to some of them."""

    reading: Reading
    # The line on which each starts, if that is known.
    lines: Sequence[int] = ()

    @property
    def examined(self) -> int:
        return len(self.reading.entries) + len(self.reading.unreadable)

    def matching(self, test: Callable[[Entry], object]) -> list[int]:
        """The hashes of the entries that pass a test."""
        return [hashed for hashed, entry in self.reading.entries.items() if test(entry)]

    def point_to(self, hashes: Sequence[int]) -> str:
        """As in "2 of 5 entries (first: entry 3, line 40)"."""
        index = self.reading.slices.index(hashes[0])
        line = f", line {self.lines[index]}" if len(self.lines) == self.examined else ""
        of_which = "the first " if self.examined < len(self.reading.slices) else ""
        first = "first: " if len(hashes) > 1 else ""
        total = count(self.examined, "entry", "entries")
        return f"{len(hashes):,} of {of_which}{total} ({first}entry {index + 1}{line})"


def of_missing_parts(info: FeedInfo, missing: Sequence[str], entries: Entries) -> Iterator[Problem]:
    if missing:
        message = f"The feed lacks {' and '.join(missing)}, which its format requires."
        yield Problem("warning", "member_missing", message, A_JSON_FEED_HAS)
    if not info.title:
        message = "The feed has no title, so readers list it by its address."
        yield Problem(
            "warning", "title_missing", message, "Give the feed itself a title, before its entries."
        )
    if not info.site_url:
        fix = (
            'Name your home page: <link> in RSS, <link rel="alternate"> in Atom, home_page_url in JSON Feed.'
        )
        yield Problem("warning", "site_link_missing", "The feed has no link to its site.", fix)
    yield from _of_parts(entries, info.format)
    yield from _of_guids(entries)


def of_entries(entries: Entries, now: float) -> Iterator[Problem]:
    reading = entries.reading
    if not reading.slices:
        yield Problem(
            "note", "no_entries", "The feed has no entries.", "Nothing, if you have yet to publish."
        )
    if reading.unreadable:
        reason = next(iter(reading.unreadable.values()))
        message = f"{entries.point_to(list(reading.unreadable))} could not be read: {reason}."
        yield Problem("warning", "unreadable", message, "Give each entry an id, a link and a title.")
    yield from _of_dates(entries, now)


def of_second_reading(entries: Entries, second: Reading) -> Iterator[Problem]:
    """Compare two copies of the feed that were fetched a moment apart."""
    first_guids = {entry.guid for entry in entries.reading.entries.values()}
    second_guids = {entry.guid for entry in second.entries.values()}
    newcomers = [entry for entry in second.entries.values() if entry.guid not in first_guids]
    new_guids = {trait: entry.guid for entry in newcomers for trait in _traits(entry)}

    def new_guid_of(entry: Entry) -> str | None:
        return next((new_guids[trait] for trait in _traits(entry) if trait in new_guids), None)

    if changed := entries.matching(lambda entry: entry.guid not in second_guids and new_guid_of(entry)):
        entry = entries.reading.entries[changed[0]]
        example = f"{quote(entry.guid or '')} became {quote(new_guid_of(entry) or '')}"
        message = (
            f"The guid changed between two requests in {entries.point_to(changed)}: {example}. "
            "Many readers will show these posts again at every check."
        )
        fix = "Make each guid from the post's own id, with no time, session or random part."
        yield Problem("warning", "guids_unstable", message, fix)


def of_self_link(self_url: str | None, addresses: Sequence[str], *, has_hub: bool) -> Iterator[Problem]:
    """`addresses` are those that the feed was reached by, from the one asked for to the one that answered."""
    fix = 'Put the feed\'s own public address in its rel="self" link (feed_url in JSON Feed).'
    if self_url is None and has_hub:
        message = "The feed names a hub but has no self link, which WebSub needs as the topic."
        yield Problem("warning", "self_link_missing", message, fix)
    elif self_url is None:
        yield Problem("note", "self_link_missing", "The feed does not state its own address.", fix)
    elif normalised(self_url) not in addresses:
        message = f"The self link is {quote(urls.masked(self_url))}, which is not where the feed was found."
        yield Problem("warning", "self_link_wrong", message, fix)


def of_hubs(links: HubLinks) -> Iterator[Problem]:
    if not links.hubs:
        message = "The feed names no WebSub hub, so new posts wait for the next check."
        yield Problem(
            "note", "no_hub", message, 'Add a rel="hub" link, and notify that hub when you publish.'
        )
    elif links.hubs[0].startswith("http:"):
        message = "The hub's address is plain HTTP, so others on the way can read a subscription's secret."
        yield Problem("note", "hub_insecure", message, "Name the hub by its https:// address.")


def _of_parts(entries: Entries, feed_format: str) -> Iterator[Problem]:
    if empty := entries.matching(lambda entry: len(_missing_parts(entry)) > 1):
        *others, last = _missing_parts(entries.reading.entries[empty[0]])
        message = f"No {', '.join(others)} or {last} in {entries.point_to(empty)}."
        fix = "Give each entry a title, a link and some text."
        yield Problem("warning", "entries_incomplete", message, fix)
    for part in _PARTS:
        by_hash = entries.reading.entries.items()
        lacking = [hashed for hashed, entry in by_hash if _missing_parts(entry) == [part.name]]
        if not lacking:
            continue
        code, message = f"entry_{part.name}_missing", f"No {part.name} in {entries.point_to(lacking)}."
        if feed_format.startswith(part.optional_in):
            yield Problem("note", code, message, f"Nothing, if {part.excuse}. Otherwise, {part.fix.lower()}")
        else:
            yield Problem("warning", code, message, part.fix)


def _missing_parts(entry: Entry) -> list[str]:
    """An episode's file stands for its link and, with a title, its text. A bad link is another problem."""
    parts = {
        "title": entry.title,
        "link": entry.url or entry.written_link or entry.enclosures,
        "text": entry.content_html or (entry.title and entry.enclosures),
    }
    return [name for name, value in parts.items() if not value]


def _of_guids(entries: Entries) -> Iterator[Problem]:
    if missing := entries.matching(lambda entry: entry.guid is None):
        message = f"No guid in {entries.point_to(missing)}, so an edit can look like a new post."
        yield Problem("warning", "guids_missing", message, _KEEP_GUIDS)
    uses = Counter(entry.guid for entry in entries.reading.entries.values())
    if repeated := entries.matching(lambda entry: entry.guid and uses[entry.guid] > 1):
        guid = quote(entries.reading.entries[repeated[0]].guid or "")
        message = (
            f"{entries.point_to(repeated)} share a guid, such as {guid}. Many readers show only one of them."
        )
        yield Problem("warning", "guids_repeated", message, _KEEP_GUIDS)


def _of_dates(entries: Entries, now: float) -> Iterator[Problem]:
    if undated := entries.matching(lambda entry: entry.published_at is None):
        fix = "Add a date: Tue, 05 Mar 2024 14:30:00 +0000 in <pubDate>, 2024-03-05T14:30:00Z elsewhere."
        yield Problem("warning", "dates_missing", f"No readable date in {entries.point_to(undated)}.", fix)
    if ahead := entries.matching(lambda entry: _latest_date(entry) > now + CLOCK_TOLERANCE):
        date = _latest_date(entries.reading.entries[ahead[0]])
        message = (
            f"The date {utc(date)} is {duration(date - now)} in the future in {entries.point_to(ahead)}."
        )
        fix = "Check the server's clock and time zone: local time may be labelled as GMT."
        yield Problem("warning", "dates_implausible", message, fix)
    if ancient := entries.matching(
        lambda e: e.published_at is not None and e.published_at < EARLIEST_PLAUSIBLE
    ):
        message = f"The date is too long ago to be true in {entries.point_to(ancient)}."
        yield Problem("warning", "dates_implausible", message, "Give the real time of publication.")


def _latest_date(entry: Entry) -> float:
    return max(entry.published_at or 0, entry.updated_at or 0)


def _traits(entry: Entry) -> list[object]:
    """Any of these shows two entries to be one post. Whatever changes a guid may change some of them too."""
    if entry.written_title:
        return [entry.written_title]
    return [trait for trait in (entry.written_link, entry.written_digest) if trait]
