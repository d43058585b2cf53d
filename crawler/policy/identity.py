"""Which stored entry an item of a document is, if any.

No field can be trusted alone: guids are missing, repeated or made afresh at each build, and links
are shared. So an item has four keys, and each is believed only until two different entries of the
feed have had it. From then on it is marked as shared, and the item's other keys decide.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from crawler.model import MINUTE, Entry
from crawler.policy.hashing import digest

# In place of an entry id: more than one entry has had this key.
SHARED = 0

_TRACKING = re.compile(
    r"(utm_\w*|mtm_\w*|pk_(campaign|kwd|source|medium)|at_(medium|campaign)|ns_(campaign|mchannel|source)"
    r"|fbclid|gclid|dclid|gbraid|wbraid|msclkid|yclid|igshid|mc_cid|mc_eid|_hsenc|_hsmi|mkt_tok)(=|$)",
    re.IGNORECASE,
)


class Keys(NamedTuple):
    """An item's keys, in the order in which they are tried."""

    exact: int
    story: int | None
    guid: int | None
    place: int | None


@dataclass(slots=True)
class Match:
    entry_id: int | None = None
    # A second copy of an entry that the document already holds: it must change nothing.
    repeat: bool = False


def keys_of(entry: Entry) -> Keys:
    guid, link = comparable(entry.guid), comparable(entry.written_link)
    title, date, text = entry.title or "", entry.published_at, entry.written_digest
    # The same link, title and date are the same story, whatever the guid. Lacking one, the text decides.
    story = digest("story", link, title, date, None if title and date is not None else text)
    if link:
        place = None if link == guid else digest("place", guid, link)
    else:
        place = digest("place", guid, title, date) if title else None
    return Keys(
        # Two items that agree in all four names are versions of one post, whatever their texts.
        exact=digest("exact", guid, link, title, date, None if guid and link and title and date else text),
        story=story,
        # An item with only a link and one whose guid is that link are the same.
        guid=digest("place", "", guid) if guid else None,
        place=place,
    )


def reconcile(
    items: Sequence[Keys], known: Mapping[int, int], present: Mapping[int, int]
) -> tuple[list[Match], set[int]]:
    """Match items, which differ in their exact keys, to stored entries; also find newly shared keys.

    `known` maps the feed's keys to entry ids. `present` maps the exact keys of slices that are in
    the same document unchanged: an item with another exact key cannot be one of those entries.
    """
    uses = Counter(key for keys in items for key in keys if key is not None)
    matches = [Match(present.get(keys.exact), repeat=keys.exact in present) for keys in items]
    taken = set(present.values())
    for rank in range(len(Keys._fields) if known else 0):
        for keys, match in zip(items, matches, strict=True):
            key = keys[rank]
            if match.entry_id or key is None or uses[key] > 1:
                continue
            entry_id = known.get(key, SHARED)
            if entry_id != SHARED and entry_id not in taken:
                match.entry_id = entry_id
                taken.add(entry_id)

    shared = {
        key
        for keys, match in zip(items, matches, strict=True)
        for key in each(keys)
        if key != keys.exact
        and known.get(key) != SHARED
        and (uses[key] > 1 or known.get(key, match.entry_id) != match.entry_id)
    }
    return matches, shared


def likeness(entry: Entry) -> int:
    """A hash of an item without what a feed may make afresh at each build: its guid, or else its date."""
    date = entry.published_at if entry.guid else None
    return digest(comparable(entry.written_link), entry.title, date, entry.written_digest)


def match_lookalikes(
    strangers: Sequence[tuple[Entry, Match]], before: Mapping[int, int], listed: Set[int | None]
) -> None:
    """Take items that no key recognised for the entries like them that have just left the document.

    `before` gives the likeness of each entry in the last document, and `listed` those in this one.
    """
    # If one of a kind stays, they are posts that happen to be alike.
    staying = {look for entry_id, look in before.items() if entry_id in listed}
    left = defaultdict[int, deque[int]](deque)
    for entry_id, look in before.items():
        if look not in staying:
            left[look].append(entry_id)
    pairs = [
        (entry, match, ids.popleft()) for entry, match in strangers if (ids := left.get(likeness(entry)))
    ]
    # A build stamps every item with one date. Items with dates of their own are the same news again.
    dates = [entry.published_at or 0 for entry, _, _ in pairs if not entry.guid]
    restamped = len(dates) > 1 and max(dates) - min(dates) <= MINUTE
    for entry, match, entry_id in pairs:
        if entry.guid or restamped:
            match.entry_id = entry_id


def each(keys: Keys) -> Iterator[int]:
    return (key for key in keys if key is not None)


def fingerprint(entry: Entry) -> int:
    """A hash of what a reader would notice changing. Dates are left out: many feeds restamp them."""
    return digest(
        comparable(entry.written_link),
        entry.title,
        entry.content_html,
        entry.summary_html,
        entry.authors,
        sorted(entry.categories),
        entry.image,
        [comparable(enclosure.url) for enclosure in entry.enclosures],
        entry.podcast,
    )


def comparable(link: str | None) -> str:
    """A guid or link without its scheme and tracking parameters."""
    if not link:
        return ""
    if link[:8].lower().startswith(("http://", "https://")):
        link = link[link.index(":") + 1 :]
    if "=" not in link:
        return link
    address, _, fragment = link.partition("#")
    address, _, query = address.partition("?")
    query, fragment = (
        "&".join(part for part in text.split("&") if part and not _TRACKING.match(part))
        for text in (query, fragment)
    )
    return address + (query and "?" + query) + (fragment and "#" + fragment)
