"""What a feed lacks or gets wrong, as the crawler has read it, and how to fix it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from itertools import chain, islice

from crawler.formats.inspection import requirements
from crawler.formats.inspection.reading import Inspection, Part, Remark
from crawler.model import DAY, MINUTE, Entry, HubLinks, InvalidInput, Reading
from crawler.policy import urls
from crawler.policy.words import count, duration, listed, printable, utc
from crawler.publishers.findings import Findings
from crawler.publishers.report import Problem, quote

# Anyone may ask, so the cost is bounded.
MOST_EXAMINED = 5_000
MOST_BYTES_EXAMINED = 16 * 2**20
MOST_FIELDS_EXAMINED = 200_000
# Clocks differ by less than this. The smallest mistake in a time zone is 15 minutes.
CLOCK_TOLERANCE = 10 * MINUTE
_YEAR_1000 = -30_610_224_000

_LOCAL_DOMAINS = (".localhost", ".local", ".internal", ".lan", ".test")
# In sanitised HTML. A link may lead to the reader's own machine on purpose, as in a tutorial.
_SOURCE_IN_HTML = re.compile(r'<(?:img|audio|video|source) (?:[^<>"]++"[^"]*+" )*?src="(http[^"]*)"')

_KEEP_GUIDS = "Give each entry its own guid (id in Atom and JSON Feed), and never change it."
# For each thing that an entry may lack: the fix, the formats that let it, and when that is sensible.
_PARTS: dict[str, tuple[str, tuple[str, ...], str]] = {
    "title": ("Give each entry a title.", ("rss2", "json"), "these are short posts"),
    "link": ("Link each entry to its page, so that readers can visit your site.", (), ""),
    "text": ("Add a summary or the full text.", ("rss", "atom"), "you mean to give only headlines"),
}


@dataclass(frozen=True, slots=True)
class _Examined:
    number: int
    offset: int
    entry: Entry
    # The topics that it need not have, or whose absence another problem explains.
    excused: frozenset[str]


class Content:
    """Examines the feed's own fields and its first entries."""

    def __init__(self, inspection: Inspection) -> None:
        self._inspection, self._info = inspection, inspection.info
        places = (
            place for start, place in requirements.ENTRY_PLACES.items() if self._info.format.startswith(start)
        )
        self._entry_name, self._entry_parent = next(places, ("", ""))
        parts = inspection.entries()
        first = list(islice(parts, 1))
        self._findings = Findings(inspection, _is_show(inspection, first[0].entry if first else None))
        self.excused = self._findings.add(inspection.head)
        self._read: list[_Examined] = []
        self._refused: list[tuple[int, int, str]] = []
        self._repeats: list[tuple[int, int]] = []
        fields = 0
        for number, part in enumerate(chain(first, parts), 1):
            self._examine(number, part)
            fields += sum(1 for _ in part.outline.walk()) if part.outline else 0
            if number >= MOST_EXAMINED or part.offset > MOST_BYTES_EXAMINED or fields > MOST_FIELDS_EXAMINED:
                break

    @property
    def entries(self) -> list[Entry]:
        return [each.entry for each in self._read]

    @property
    def examined(self) -> int:
        return len(self._read) + len(self._refused)

    def problems(self, url: str, now: float) -> Iterator[Problem]:
        yield from self._findings.problems()
        yield from self._of_listing()
        yield from self._of_nesting()
        if self._findings.is_show:
            yield from self._of_episodes()
        if self._info.format != "news_sitemap":  # A sitemap has no place for what these look for.
            yield from self._of_feed()
            yield from self._of_parts()
            yield from self._of_guids()
        yield from self._of_dates(now)
        yield from self._of_hosts(url)

    def of_second_reading(self, second: Reading) -> Iterator[Problem]:
        """Compare two copies of the feed that were fetched a moment apart."""
        first_guids = {entry.guid for entry in self.entries}
        second_guids = {entry.guid for entry in second.entries.values()}
        newcomers = [entry for entry in second.entries.values() if entry.guid not in first_guids]
        new_guids = {trait: entry.guid for entry in newcomers for trait in _traits(entry)}

        def new_guid_of(entry: Entry) -> str | None:
            return next((new_guids[trait] for trait in _traits(entry) if trait in new_guids), None)

        if changed := self._matching(lambda entry: entry.guid not in second_guids and new_guid_of(entry)):
            entry = changed[0].entry
            example = f"{quote(entry.guid or '')} became {quote(new_guid_of(entry) or '')}"
            message = (
                f"The guid changed between two requests in {self._point_to(changed)}: {example}. "
                "Many readers will show these posts again at every check."
            )
            fix = "Make each guid from the post's own id, with no time, session or random part."
            yield Problem("warning", "guids_unstable", message, fix)

    def _examine(self, number: int, part: Part) -> None:
        if part.is_repeat:
            self._repeats.append((number, part.offset))
            return
        excused = self._findings.add(part, self._unmet_by_entry(part))
        if part.entry is None:
            self._refused.append((number, part.offset, part.refusal or ""))
            return
        if part.outline and part.outline.child("atom:content"):  # Atom then asks for no link.
            excused |= {"link"}
        self._read.append(_Examined(number, part.offset, part.entry, excused))

    def _unmet_by_entry(self, part: Part) -> Iterator[requirements.Finding]:
        """What depends on the feed around it. In Atom, its author may be the feed's or its source's."""
        if part.outline is None or part.entry is None:
            return
        if self._entry_name and part.outline.written_name.rpartition(":")[2] != self._entry_name:
            yield requirements.Finding(Remark(requirements.misspelt(self._entry_name), part.outline), "entry")
        if part.outline.name == "atom:entry" and not part.entry.authors and "author" not in self.excused:
            remark = Remark(requirements.missing("<author>"), part.outline)
            yield requirements.Finding(remark, "atom:author", is_absence=True)

    def _matching(self, test: Callable[[Entry], object], unless: str = "") -> list[_Examined]:
        return [each for each in self._read if unless not in each.excused and test(each.entry)]

    def _point_to(self, some: Sequence[_Examined]) -> str:
        return self._in_words(len(some), some[0].number, some[0].offset)

    def _in_words(self, how_many: int, number: int, offset: int) -> str:
        """As in "2 of 5 entries (first: entry 3, line 40)"."""
        of_which = "the first " if self.examined < self._inspection.entry_count else ""
        total = count(self.examined + len(self._repeats), "entry", "entries")
        first = "first: " if how_many > 1 else ""
        line = self._inspection.line_of(offset)
        return f"{how_many:,} of {of_which}{total} ({first}entry {number}, line {line})"

    def _of_listing(self) -> Iterator[Problem]:
        total = self._inspection.entry_count
        if not total and "entries" not in self.excused:
            yield Problem(
                "note", "no_entries", "The feed has no entries.", "Nothing, if you have yet to publish."
            )
        if self.examined < total:
            message = f"Only the first {self.examined:,} of {total:,} entries were checked."
            yield Problem("note", "partly_checked", message, "Nothing. The crawler reads them all.")
        if self._refused:
            number, offset, reason = self._refused[0]
            message = f"{self._in_words(len(self._refused), number, offset)} could not be read: {reason}."
            yield Problem("warning", "unreadable", message, "Give each entry an id, a link and a title.")
        copies = self._later_with_same(_link_title_and_date)
        if repeats := sorted([*self._repeats, *((each.number, each.offset) for each in copies)]):
            where = self._in_words(len(repeats), *repeats[0])
            message = f"An earlier entry is listed again in {where}."
            yield Problem("warning", "entry_repeated", message, "List each post once.")

    def _later_with_same(self, trait: Callable[[Entry], object]) -> list[_Examined]:
        """Those that share a trait with an earlier entry. A shared guid is another problem."""
        first: dict[object, Entry] = {}
        return [
            each
            for each in self._read
            if (value := trait(each.entry)) and first.setdefault(value, each.entry).guid != each.entry.guid
        ]

    def _of_nesting(self) -> Iterator[Problem]:
        root = self._inspection.head.outline
        # If there is no <channel> at all, that is the problem.
        if not root or not any(each.written_name == self._entry_parent for each in root.walk()):
            return
        for parent, offset in self._inspection.parents_of_entries().items():
            if parent != self._entry_parent:
                line, name = self._inspection.line_of(offset), printable(parent, 80)
                message = f"The entry on line {line} is inside <{name}>, where most readers will not look."
                fix = f"Put each <{self._entry_name}> directly inside <{self._entry_parent}>."
                yield Problem("warning", "entry_misplaced", message, fix)
                return

    def _of_episodes(self) -> Iterator[Problem]:
        if silent := self._matching(_has_nothing_to_play):
            fix = "Enclose each episode's audio, with a type such as audio/mpeg."
            yield Problem(
                "warning", "podcast_incomplete", f"No audio or video in {self._point_to(silent)}.", fix
            )
        copies = {each.number for each in self._later_with_same(_link_title_and_date)}
        sharing = self._later_with_same(lambda entry: entry.enclosures and entry.enclosures[0].url)
        if sharing := [each for each in sharing if each.number not in copies]:
            message = f"An earlier episode has the same file as {self._point_to(sharing)}."
            yield Problem("warning", "enclosure_invalid", message, "Give each episode its own file.")

    def _of_feed(self) -> Iterator[Problem]:
        if refusal := self._inspection.head.refusal:
            message = f"The feed's title and other fields could not be read: {refusal}."
            yield Problem("warning", "unreadable", message, "Keep what is outside the entries short.")
            return
        if not self._info.title and "title" not in self.excused:
            message = "The feed has no title, so readers list it by its address."
            yield Problem(
                "warning", "title_missing", message, "Give the feed itself a title, before its entries."
            )
        if not self._info.site_url and "link" not in self.excused:
            fix = "Name your home page: <link> in RSS and Atom, home_page_url in JSON Feed."
            yield Problem("warning", "site_link_missing", "The feed has no link to its site.", fix)

    def _of_parts(self) -> Iterator[Problem]:
        if empty := [each for each in self._read if len(_missing_parts(each)) > 1]:
            *others, last = _missing_parts(empty[0])
            message = f"No {', '.join(others)} or {last} in {self._point_to(empty)}."
            yield Problem(
                "warning", "entries_incomplete", message, "Give each entry a title, a link and some text."
            )
        for name, (fix, optional_in, excuse) in _PARTS.items():
            if lacking := [each for each in self._read if _missing_parts(each) == [name]]:
                code, message = f"entry_{name}_missing", f"No {name} in {self._point_to(lacking)}."
                if self._info.format.startswith(optional_in):
                    yield Problem("note", code, message, f"Nothing, if {excuse}. Otherwise, {fix.lower()}")
                else:
                    yield Problem("warning", code, message, fix)

    def _of_guids(self) -> Iterator[Problem]:
        if missing := self._matching(lambda entry: entry.guid is None, unless="guid"):
            message = f"No guid in {self._point_to(missing)}, so an edit can look like a new post."
            yield Problem("warning", "guids_missing", message, _KEEP_GUIDS)
        uses = Counter(entry.guid for entry in self.entries)
        if repeated := self._matching(lambda entry: entry.guid and uses[entry.guid] > 1):
            guid = quote(repeated[0].entry.guid or "")
            message = f"{self._point_to(repeated)} share a guid, such as {guid}. Many readers show only one."
            yield Problem("warning", "guids_repeated", message, _KEEP_GUIDS)

    def _of_dates(self, now: float) -> Iterator[Problem]:
        if undated := self._matching(lambda entry: entry.published_at is None, unless="date"):
            fix = "Add a date: Tue, 05 Mar 2024 14:30:00 +0000 in <pubDate>, 2024-03-05T14:30:00Z elsewhere."
            yield Problem("warning", "dates_missing", f"No readable date in {self._point_to(undated)}.", fix)
        if ahead := self._matching(lambda entry: _latest_date(entry) > now + CLOCK_TOLERANCE):
            date = _latest_date(ahead[0].entry)
            message = (
                f"The date {utc(date)} is {duration(date - now)} in the future in {self._point_to(ahead)}."
            )
            fix = "Check the server's clock and time zone: local time may be labelled as GMT."
            yield Problem("warning", "dates_implausible", message, fix)
        if unset := self._matching(_has_unset_date):
            message = f"The date is one that programs write when they have none, in {self._point_to(unset)}."
            yield Problem("warning", "dates_implausible", message, "Give the real time of publication.")

    def _of_hosts(self, url: str) -> Iterator[Problem]:
        """A site that was built for a preview has that host in all its addresses."""
        own_host = urls.hostname(url)

        def dead_ends(addresses: Sequence[str | None]) -> list[str]:
            return [each for each in addresses if each and _leads_nowhere(each, own_host)]

        in_feed = dead_ends([self._info.site_url, self._info.image, self._info.icon_url])
        entries = self._matching(lambda entry: dead_ends(_addresses(entry)))
        if in_feed or entries:
            example = (in_feed or dead_ends(_addresses(entries[0].entry)))[0]
            places = ["the feed's own fields"] * bool(in_feed) + (
                [self._point_to(entries)] if entries else []
            )
            message = (
                f"Readers cannot reach an address such as {quote(urls.masked(example))}, in {listed(places)}."
            )
            fix = "Set your site's public https:// address as its base URL, and build it again."
            yield Problem("warning", "link_unreachable", printable(message, 600), fix)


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


def normalised(url: str) -> str | None:
    try:
        return urls.normalise(url)
    except InvalidInput:
        return None


def _is_show(inspection: Inspection, newest: Entry | None) -> bool:
    """Some blogs have an `itunes:author` too, so a show needs a category or something to play."""
    show = inspection.info.podcast
    if not inspection.info.format.startswith("rss2") or not (show or (newest and newest.podcast)):
        return False
    types = [each.type or "" for each in newest.enclosures] if newest else []
    return bool(show and show.categories) or any(each.startswith(("audio", "video")) for each in types)


def _has_nothing_to_play(entry: Entry) -> bool:
    """A missing enclosure, or one with no proper type, is another problem."""
    return bool(entry.enclosures) and all(
        (each.type or "").startswith(("image/", "text/")) for each in entry.enclosures
    )


def _link_title_and_date(entry: Entry) -> object:
    return entry.url and entry.title and entry.published_at and (entry.url, entry.title, entry.published_at)


def _missing_parts(examined: _Examined) -> list[str]:
    """An episode's file stands for its link and, with a title, its text."""
    entry = examined.entry
    parts = {
        "title": entry.title,
        "link": entry.url or entry.enclosures or entry.podcast,
        "text": entry.content_html or (entry.title and (entry.enclosures or entry.podcast)),
    }
    return [name for name, value in parts.items() if not value and name not in examined.excused]


def _addresses(entry: Entry) -> list[str | None]:
    shown = (found[1] for found in islice(_SOURCE_IN_HTML.finditer(entry.content_html or ""), 3))
    return [entry.url, entry.image, *(enclosure.url for enclosure in entry.enclosures[:10]), *shown]


def _leads_nowhere(address: str, own_host: str) -> bool:
    url = normalised(address.replace(" ", "%20"))
    host = urls.hostname(url) if url else ""
    if host == own_host:
        return False
    if urls.is_address(host):
        return not ip_address(host).is_global
    return "." not in host or host.endswith(_LOCAL_DOMAINS)


def _has_unset_date(entry: Entry) -> bool:
    """The start of 1970 in any zone, or a year that has lost its century."""
    date = entry.published_at
    return date is not None and (abs(date) < DAY or date < _YEAR_1000)


def _latest_date(entry: Entry) -> float:
    return max(entry.published_at or 0, entry.updated_at or 0)


def _traits(entry: Entry) -> list[object]:
    """Any of these shows two entries to be one post. Whatever changes a guid may change some of them too."""
    if entry.written_title:
        return [entry.written_title]
    return [trait for trait in (entry.written_link, entry.written_digest) if trait]
