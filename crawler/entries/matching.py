"""Finding which stored entry each item is: load what bears on it, and ask `policy.identity`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from crawler.entries import queries
from crawler.entries.documents import UNREADABLE, Document, Match, Placed
from crawler.entries.stored import StoredEntry
from crawler.formats.document import PARSER_VERSION
from crawler.model import DAY
from crawler.policy.identity.decide import candidates, identify
from crawler.policy.identity.keys import SHARED, each
from crawler.policy.identity.likeness import are_strangers
from crawler.policy.identity.records import Decision, History, Item, Reason
from crawler.policy.identity.traits import Traits
from crawler.store.dialects import Transaction

# Some feeds give thousands of posts one date. Past this many, only those with an item's title are loaded.
MOST_OF_ONE_DATE = 50
# How many of a feed's latest entries show what its guids, links, titles and texts are worth.
LATEST = 12


def match_documents(tx: Transaction, documents: Sequence[Document], now: float) -> None:
    """Set the `matches` of documents of different feeds, with a few queries for them all."""
    for document in documents:
        _collect(document)
    with_past = {each.feed.id: each for each in documents if each.feed.posts.stored and each.matches}
    stored = _load_histories(tx, with_past, now)
    for document in documents:
        _decide(document, stored)


def _collect(document: Document) -> None:
    """Sort a document's slices into those that are already placed, and items to be matched."""
    before = _last_slices(document)
    by_exact_key: dict[int, Match] = {}
    for hashed in document.reading.slices:
        placed = document.placed[hashed] = before.get(hashed) or Placed(UNREADABLE, 0)
        if (entry := document.reading.entries.get(hashed)) is None:
            continue
        item = Item(entry)
        match = by_exact_key.setdefault(item.keys.exact, Match(item, [], Decision(Reason.NEW)))
        match.slices.append(hashed)
        if placed.entry_id != UNREADABLE:
            match.decision = Decision(Reason.SAME_BYTES, placed.entry_id)
    document.matches = list(by_exact_key.values())
    history = document.history
    history.unchanged = {each.exact_key: each.entry_id for each in document.placed.values() if each.entry_id}
    if document.polled:
        history.last_listed = {each.entry_id: each.unstamped_hash for each in document.last_placed.values()}


def _last_slices(document: Document) -> dict[int, Placed]:
    if document.previous is None:
        return {}
    slices, before = document.reading.slices, document.previous.slices
    # A new parser may decode the same body otherwise. Then the hashes differ, but not the order.
    if document.same_body and len(slices) == len(before):
        return dict(zip(slices, before.values(), strict=True))
    return before


def _undecided(document: Document) -> list[Match]:
    return [match for match in document.matches or () if match.decision.reason is Reason.NEW]


def _load_histories(tx: Transaction, documents: dict[int, Document], now: float) -> dict[int, StoredEntry]:
    """Fill in each document's history. Returns every entry that was loaded for it."""
    items = {feed_id: [match.item for match in each.matches or ()] for feed_id, each in documents.items()}
    keys = queries.known_keys(
        tx, {(feed_id, key) for feed_id in items for item in items[feed_id] for key in _keys_of(item)}
    )
    unsettled = {
        feed_id: [match.item for match in _undecided(document) if match.item.keys.exact not in keys[feed_id]]
        for feed_id, document in documents.items()
    }
    same_date = _entries_of_the_same_date(tx, unsettled)
    expired = queries.known_keys(tx, _lasting_keys(unsettled, now))
    to_load = {
        feed_id: [*_no_longer_listed(document, unsettled[feed_id]), *same_date[feed_id]]
        + [entry_id for entry_id in keys[feed_id].values() if entry_id != SHARED]
        for feed_id, document in documents.items()
    }
    reread = {match.decision.entry_id or 0 for each in documents.values() for match in each.matches or ()}
    stored = queries.load_entries(tx, reread.union(*to_load.values()) - {0})
    for feed_id, document in documents.items():
        history = document.history
        history.keys, history.expired = keys[feed_id], expired[feed_id]
        if not unsettled[feed_id]:
            continue
        _add_entries(history, [stored[entry_id] for entry_id in to_load[feed_id] if entry_id in stored])
        # Most new posts are like nothing that is stored, and then the feed's habits do not matter.
        has_shared_key = any(
            keys[feed_id].get(each.keys.guid or each.keys.place or 0) == SHARED for each in unsettled[feed_id]
        )
        if has_shared_key or any(candidates(dict(enumerate(unsettled[feed_id])), history)):
            latest = queries.latest_entries(tx, feed_id, LATEST)
            stored |= {each.id: each for each in latest}
            _add_entries(history, latest)
            history.vanished = _vanished(document)
        else:
            history.entries = {}
    return stored


def _keys_of(item: Item) -> Iterable[int]:
    """The last is the story key that an expired entry with its page would have left."""
    return [*each(item.keys), *([item.page.link_key] if item.page else [])]


def _add_entries(history: History, found: Sequence[StoredEntry]) -> None:
    new = {each.id: Traits(each.as_entry()) for each in found if each.id not in history.entries}
    history.entries = {**history.entries, **new}
    older = [each for each in found if each.parser < PARSER_VERSION]
    history.outdated |= {each.id: each.row.fingerprint if each.parser > 1 else None for each in older}


def _vanished(document: Document) -> set[int]:
    """The last document's entries that are newer than one which is still listed as it was."""
    last, listed = document.last_placed, document.entry_ids
    still_listed = [placed.posted_at for entry_id, placed in last.items() if entry_id in listed]
    if not (document.polled and still_listed):
        return set()
    oldest = min(still_listed)
    return {entry_id for entry_id, placed in last.items() if placed.posted_at > oldest} - listed


def _no_longer_listed(document: Document, unsettled: Sequence[Item]) -> list[int]:
    """The entries that the last document had, and this one has not or not unchanged."""
    if not unsettled:
        return []
    listed = document.entry_ids
    left = [placed for placed in document.last_placed.values() if placed.entry_id not in listed]
    dates = [item.entry.published_at for item in unsettled]
    if not document.polled and None not in dates:
        # A push leaves out nearly everything, so only what is near its items in time is worth loading.
        days = {int(date // DAY) + ahead for date in dates if date is not None for ahead in (0, 1)}
        left = [placed for placed in left if placed.posted_at // DAY in days]
    return [placed.entry_id for placed in left]


def _entries_of_the_same_date(tx: Transaction, items: dict[int, list[Item]]) -> defaultdict[int, list[int]]:
    """For each feed, the ids of the entries that were published at the same moment as one of its items."""
    titles = defaultdict[tuple[int, float], set[str | None]](set)
    for feed_id, its_items in items.items():
        for item in its_items:
            if item.entry.published_at is not None:
                titles[feed_id, item.entry.published_at].add(item.entry.title)
    found = defaultdict[int, list[int]](list)
    counts = defaultdict[tuple[int, float], int](int)
    for entry_id, feed_id, date, title in queries.published_at(tx, titles.keys()):
        counts[feed_id, date] += 1
        if counts[feed_id, date] <= MOST_OF_ONE_DATE or title in titles[feed_id, date]:
            found[feed_id].append(entry_id)
    return found


def _lasting_keys(items: dict[int, list[Item]], now: float) -> Iterable[tuple[int, int]]:
    for feed_id, its_items in items.items():
        for item in its_items:
            # Retention keeps an entry for a day at least, so most new posts need no such key.
            if (item.entry.published_at or 0) < now - DAY and (key := item.traits.lasting_key):
                yield feed_id, key


def _decide(document: Document, stored: dict[int, StoredEntry]) -> None:
    undecided = _undecided(document)
    items = [match.item for match in undecided]
    decisions = identify(items, document.history)
    if document.from_elsewhere:
        decisions = [_unless_a_stranger(*pair, stored) for pair in zip(items, decisions, strict=True)]
    document.shared_keys = _newly_shared_keys(items, decisions, document.history)
    for match, decision in zip(undecided, decisions, strict=True):
        match.decision = decision
        if decision.copy_of is not None:
            undecided[decision.copy_of].slices += match.slices
    document.matches = [match for match in document.matches or () if match.decision.copy_of is None]
    for match in document.matches:
        match.stored = stored.get(match.decision.entry_id or 0)


def _unless_a_stranger(item: Item, decision: Decision, stored: dict[int, StoredEntry]) -> Decision:
    entry = stored.get(decision.entry_id or 0)
    if entry and decision.copy_of is None and are_strangers(item.traits, Traits(entry.as_entry())):
        return Decision(Reason.NEW)
    return decision


def _newly_shared_keys(items: Sequence[Item], decisions: Sequence[Decision], history: History) -> set[int]:
    """The keys that these decisions show to stand for more than one entry."""
    owners = defaultdict[int, set[Hashable]](set)
    for item, decision in zip(items, decisions, strict=True):
        if decision.reason is not Reason.LISTED_TWICE:
            for key in each(item.keys):
                if key != item.keys.exact:
                    owners[key].add(decision.entry_id or item)
    for key in owners.keys() & history.keys.keys():
        owners[key] |= {history.keys[key]} - {SHARED}
    return {key for key, entries in owners.items() if len(entries) > 1}
