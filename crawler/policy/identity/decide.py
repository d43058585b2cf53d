"""The one decision on identity, for polls, pushes and merges.

Keys settle nearly every item. The rest are weighed against the stored entries that the document no
longer lists. In doubt an item is new: losing a real post is worse than repeating one.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence

from crawler.model import MINUTE
from crawler.policy.identity import evidence
from crawler.policy.identity.keys import SHARED, Keys, each, unstamped_hash
from crawler.policy.identity.records import Decision, History, Item, Reason
from crawler.policy.identity.reused_names import is_another_post
from crawler.policy.identity.traits import Traits

# These keys are only a name, which a publisher may give to another post.
_NAME_KEYS = ("guid", "place")


def identify(items: Sequence[Item], history: History) -> list[Decision]:
    """A decision for each of a document's changed items, which must differ in their exact keys."""
    matching = _Matching(items, history)
    matching.match_by_keys()
    matching.fold_copies()
    matching.match_restamped()
    matching.match_by_evidence()
    matching.match_expired()
    return matching.decisions


def newly_shared_keys(items: Sequence[Item], decisions: Sequence[Decision], history: History) -> set[int]:
    """The keys that these decisions show to stand for more than one entry."""
    owners = defaultdict[int, set[Hashable]](set)
    for item, decision in zip(items, decisions, strict=True):
        if decision.reason is not Reason.LISTED_TWICE:
            for key in each(item.keys):
                if key != item.keys.exact:
                    owners[key].add(decision.entry_id or item)
    for key in owners.keys() & history.keys.keys():
        owners[key].add(history.keys[key])
    return {key for key, entries in owners.items() if len(entries) > 1 and SHARED not in entries}


class _Matching:
    def __init__(self, items: Sequence[Item], history: History) -> None:
        self._items, self._history = items, history
        self.decisions = [Decision(Reason.NEW)] * len(items)
        # The items that are still undecided, by position.
        self._open = dict(enumerate(items))
        # The entries that the document is known to list. No other item can be one of them.
        self._taken = set(history.unchanged.values())

    def match_by_keys(self) -> None:
        for position, item in list(self._open.items()):
            if entry_id := self._history.unchanged.get(item.keys.exact):
                self._decide(position, Decision(Reason.LISTED_TWICE, entry_id))
        if not self._history.keys:
            return
        uses = Counter(key for item in self._items for key in each(item.keys))
        for rank, name in enumerate(Keys._fields):
            for position, item in list(self._open.items()):
                key = item.keys[rank]
                entry_id = SHARED if key is None or uses[key] > 1 else self._history.keys.get(key, SHARED)
                if entry_id == SHARED or entry_id in self._taken:
                    continue
                stored = self._history.entries.get(entry_id)
                if (
                    name in _NAME_KEYS
                    and stored
                    and is_another_post(item.traits, stored, self._history.listed)
                ):
                    self.decisions[position] = Decision(Reason.REUSED_NAME)
                else:
                    self._decide(position, Decision(Reason.KEY, entry_id))

    def fold_copies(self) -> None:
        """Some sites list a story once for each section of their page, with the section as a fragment."""
        guids = [item.entry.guid for item in self._items]
        guids += [post.guid for post in self._history.entries.values()]
        if not self._open or not any("#" in guid for guid in guids if guid):
            return
        known = [
            (entry_id, post) for entry_id, post in self._history.entries.items() if entry_id in self._taken
        ]
        known += [
            (decision.entry_id, item.traits)
            for item, decision in zip(self._items, self.decisions, strict=True)
            if decision.entry_id
        ]
        listed = {_copy_signature(post): Decision(Reason.LISTED_TWICE, entry_id) for entry_id, post in known}
        for position, item in list(self._open.items()):
            if not item.entry.guid:
                continue
            signature = _copy_signature(item.traits)
            if signature in listed:
                self._decide(position, listed[signature])
            else:
                listed[signature] = Decision(Reason.LISTED_TWICE, copy_of=position)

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

    def match_by_evidence(self) -> None:
        if self._open and self._history.entries:
            items = {position: item.traits for position, item in self._open.items()}
            for position, decision in evidence.weigh(items, self._taken, self._history).items():
                self._decide(position, decision)

    def match_expired(self) -> None:
        if not self._history.expired:
            return
        for position, item in list(self._open.items()):
            entry_id = self._history.expired.get(item.traits.lasting_key or SHARED)
            if entry_id and entry_id not in self._taken:
                self._decide(position, Decision(Reason.EXPIRED, entry_id))

    def _decide(self, position: int, decision: Decision) -> None:
        self.decisions[position] = decision
        del self._open[position]
        if decision.entry_id:
            self._taken.add(decision.entry_id)


def _copy_signature(post: Traits) -> Hashable:
    guid, link = post.guid.partition("#")[0], post.link.partition("#")[0]
    if link and post.link != post.guid:
        link = post.link  # A link of its own to another part of a page is another post.
    entry = post.entry
    return guid, link, entry.title, post.date, entry.content_html, post.files
