"""The one decision on identity, for polls, pushes and merges.

An item that is a known version of an entry is that entry. The others are compared with the entries that
they might be, and paired one to one, the surest first. In doubt an item is new: losing a post is worse
than repeating one.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from math import inf

from crawler.model import MINUTE
from crawler.policy.identity.comparison import ENOUGH, Clue, compare
from crawler.policy.identity.keys import SHARED, each, fingerprint, unstamped_hash
from crawler.policy.identity.likeness import of_texts, of_titles
from crawler.policy.identity.records import Decision, History, Item, Reason
from crawler.policy.identity.traits import Traits
from crawler.policy.identity.trust import Trust
from crawler.policy.links import comparable
from crawler.policy.words import listed

# A value that more entries have finds no candidates, so the time grows with the posts and not their pairs.
MOST_ALIKE = 8
# A new post is said to resemble an entry if this many points speak for their being one.
RESEMBLANCE = 3
# Points for an item whose entry has left the document although it cannot have scrolled out.
VANISHED = 2


def identify(items: Sequence[Item], history: History) -> list[Decision]:
    """A decision for each of a document's changed items, which must differ in their exact keys."""
    matching = _Matching(items, history)
    matching.match_known_versions()
    matching.fold_copies()
    matching.match_restamped()
    matching.match_by_comparison()
    matching.match_expired()
    return matching.decisions


def candidates(items: Mapping[int, Item], history: History) -> Iterator[tuple[int, list[int]]]:
    """The position of each item that has entries worth comparing it with, and their ids."""
    if not history.entries:
        return
    # Posts that are equally alike are paired in the order in which they are listed.
    order = {entry_id: place for place, entry_id in enumerate(history.entries)}
    index = defaultdict[Hashable, list[int]](list)
    for entry_id, entry in history.entries.items():
        for value in _looked_up_by(entry):
            index[value].append(entry_id)
    for position, item in items.items():
        groups = [index.get(value, []) for value in _looked_up_by(item.traits)]
        found = {entry_id for group in groups if len(group) <= MOST_ALIKE for entry_id in group}
        found |= {history.keys.get(key, SHARED) for key in each(item.keys)}
        if found := {entry_id for entry_id in found if entry_id in order}:
            yield position, sorted(found, key=order.__getitem__)


def _looked_up_by(post: Traits) -> list[Hashable]:
    values = {
        "guid": post.undated_guid,
        "link": post.link,
        "path": post.path,
        "title": post.title,
        "first words of the title": tuple(post.title_words[:3]),
        "text": post.entry.content_html,
        "minute": post.date and post.date // MINUTE,
        "files": post.files,
        "title and date": (post.title, post.date),
        "guid and link": (post.guid, post.link),
    }
    return [(name, value) for name, value in values.items() if value]


class _Matching:
    def __init__(self, items: Sequence[Item], history: History) -> None:
        self._items, self._history = items, history
        self.decisions = [Decision(Reason.NEW)] * len(items)
        # The items that are still undecided, by position.
        self._open = dict(enumerate(items))
        # The entries that the document is known to list. No other item can be one of them.
        self._taken = set(history.unchanged.values())

    def match_known_versions(self) -> None:
        for position, item in list(self._open.items()):
            if entry_id := self._history.unchanged.get(item.keys.exact):
                self._decide(position, Decision(Reason.LISTED_TWICE, entry_id))
            else:
                self._take(position, Reason.KEY, self._history.keys.get(item.keys.exact))
        for position, item in list(self._open.items()):
            self._take(position, Reason.KEY, self._history.keys.get(item.keys.written or SHARED))

    def fold_copies(self) -> None:
        """Some sites list a story once for each section of their page, with the section as a fragment."""
        entries = self._history.entries
        guids = [item.entry.guid for item in self._items] + [post.entry.guid for post in entries.values()]
        if not any("#" in guid for guid in guids if guid):
            return
        known = {entry_id: post for entry_id, post in entries.items() if entry_id in self._taken}
        known |= {
            each.entry_id: item.traits
            for item, each in zip(self._items, self.decisions, strict=True)
            if each.entry_id
        }
        seen = {
            _copy_signature(post): Decision(Reason.LISTED_TWICE, entry_id) for entry_id, post in known.items()
        }
        for position, item in list(self._open.items()):
            first = seen.setdefault(
                _copy_signature(item.traits), Decision(Reason.LISTED_TWICE, copy_of=position)
            )
            if item.entry.guid and first.copy_of != position:
                self._decide(position, first)

    def match_restamped(self) -> None:
        """This goes by hashes from the last document, so it also holds for entries that have expired."""
        if not self._open:
            return
        before = self._history.last_listed
        # If one of a kind is still listed, they are posts that happen to be alike.
        still_listed = {hashed for entry_id, hashed in before.items() if entry_id in self._taken}
        left = defaultdict[int, deque[int]](deque)
        for entry_id, hashed in before.items():
            if hashed not in still_listed:
                left[hashed].append(entry_id)
        pairs = [
            (position, item.entry, ids.popleft())
            for position, item in self._open.items()
            if left and (ids := left.get(unstamped_hash(item.entry)))
        ]
        # A build stamps every item with one date. Items with dates of their own are the same news again.
        dates = [entry.published_at or 0 for _, entry, _ in pairs if not entry.guid]
        is_one_date = len(dates) > 1 and max(dates) - min(dates) <= MINUTE
        for position, entry, entry_id in pairs:
            if entry.guid or is_one_date:
                self._decide(position, Decision(Reason.RESTAMPED, entry_id))

    def match_by_comparison(self) -> None:
        stored = self._history.entries
        if not self._open or stored.keys() <= self._taken:
            return
        found = dict(candidates(self._open, self._history))
        pairs = [(position, entry_id) for position in found for entry_id in found[position]]
        if all(entry_id in self._taken for _, entry_id in pairs):
            return
        trust = Trust(
            [item.traits for item in self._items],
            list(stored.values()),
            [
                (self._items[place].traits, stored[entry_id])
                for place, entry_id in pairs
                if entry_id not in self._taken
            ],
        )
        clues = {pair: self._clues(*pair, trust) for pair in pairs}
        points = {pair: sum(clue.points for clue in clues[pair]) for pair in pairs}
        # How surely each entry is known to be listed, as another item.
        sureness = dict.fromkeys(self._taken, inf)
        for position, entry_id in sorted(pairs, key=lambda pair: -points[pair]):
            if position not in self._open or entry_id in self._taken:
                continue
            score = points[position, entry_id] + VANISHED * self._took_its_place(position, entry_id, trust)
            # An item that is just as like a post which is surely another is the next of a series.
            is_series = any(
                points[position, other] >= points[position, entry_id] and sureness.get(other, 0) > score
                for other in found[position]
            )
            if score >= ENOUGH and not is_series:
                sureness[entry_id] = score
                self._decide(position, Decision(Reason.ALIKE, entry_id))
            elif self.decisions[position].resembles is None:
                self.decisions[position] = _new_despite(entry_id, clues[position, entry_id])

    def _clues(self, position: int, entry_id: int, trust: Trust) -> list[Clue]:
        item, entry = self._items[position].traits, self._history.entries[entry_id]
        clues = compare(item, entry, trust)
        outdated = self._history.outdated
        if entry_id in outdated and _could_be_misread(item, entry, outdated[entry_id]):
            clues.append(Clue(3 * ENOUGH, "only what an older parser read otherwise"))
        return clues

    def _took_its_place(self, position: int, entry_id: int, trust: Trust) -> bool:
        """A slot's next post does that too, and so does any on a front page, so more is asked for."""
        item, entry = self._items[position].traits, self._history.entries[entry_id]
        if entry_id not in self._history.vanished or (item.guid, item.link) == (entry.guid, entry.link):
            return False
        return any(trust.beyond_usual(measure, item, entry) >= 0.7 for measure in (of_titles, of_texts))

    def match_expired(self) -> None:
        """Only keys are left of an expired entry. A guid or link counts if it looks like one post's."""
        history = self._history
        if not (history.keys or history.expired):
            return
        uses = Counter(key for item in self._items for key in each(item.keys))
        for position, item in list(self._open.items()):
            has_own_name = item.traits.guid or item.traits.has_own_page or not item.traits.link
            for key in each(item.keys) if has_own_name else [item.keys.story or SHARED]:
                entry_id = history.keys.get(key)
                if uses[key] == 1 and entry_id not in history.entries:
                    self._take(position, Reason.EXPIRED, entry_id)
            if history.expired:
                self._take(position, Reason.EXPIRED, history.expired.get(item.traits.lasting_key or SHARED))

    def _take(self, position: int, reason: Reason, entry_id: int | None) -> None:
        """Decide that the item is that entry, if there is one and both are still free."""
        if entry_id and entry_id not in self._taken and position in self._open:
            self._decide(position, Decision(reason, entry_id))

    def _decide(self, position: int, decision: Decision) -> None:
        self.decisions[position] = decision
        del self._open[position]
        if decision.entry_id:
            self._taken.add(decision.entry_id)


def _new_despite(entry_id: int, clues: Sequence[Clue]) -> Decision:
    alike = [clue for clue in clues if clue.points > 0]
    if sum(clue.points for clue in alike) < RESEMBLANCE:
        return Decision(Reason.NEW)
    against = [clue.words for clue in clues if clue.points < 0]
    but = listed(against) if against else "that is too little to go by in this feed"
    why = f"Compared with entry {entry_id} it has {listed([clue.words for clue in alike])}, but {but}."
    return Decision(Reason.NEW, resembles=entry_id, why_new=why)


def _could_be_misread(item: Traits, entry: Traits, as_written: int | None) -> bool:
    """Older parsers found fewer dates, links and texts. Version 1.0 also lost words that look like markup."""
    if item.entry.guid != entry.entry.guid or entry.date not in (None, item.date):
        return False
    if as_written is not None:
        return fingerprint(item.entry) == as_written
    if item.link != entry.link:
        return False
    words = {word for word in entry.title_words if word.isascii()}
    return item.title == entry.title or (item.text == entry.text and words <= set(item.title_words))


def _copy_signature(post: Traits) -> Hashable:
    entry = post.entry
    guid = comparable(entry.guid).partition("#")[0]
    # A link of its own to another part of a page is another post.
    return guid, post.guid and post.link, entry.title, post.date, entry.content_html, post.files
