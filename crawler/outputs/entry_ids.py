"""The id that each entry has in an output. A feed reader shows a post again if its id changes.

In one feed's output the id is the publisher's first guid, so a reader that used to poll the publisher knows
the posts already. An entry gets an id of ours if it has no guid or link, or if an earlier entry has taken it.
Guids are given out when an entry is first listed, and are stored. In a reader's output every id is ours.
"""

from collections.abc import Collection, Sequence

from sqlalchemy import Subquery

from crawler.outputs import queries
from crawler.outputs.queries import Output
from crawler.store import timelines
from crawler.store.dialects import Transaction
from crawler.store.feeds import CHUNK, FeedStore
from crawler.store.listing import Listing


def own_id(entry_id: int) -> str:
    return f"urn:feedwright:entry:{entry_id}"


def ids_in(tx: Transaction, output: Output, entry_ids: Collection[int]) -> dict[int, str]:
    """An entry is left out if it has yet to go through `give_out_guids`."""
    if output.feed_id is None:
        assert output.reader
        originals = _originals(tx, entry_ids, timelines.held_by_reader(output.reader))
        return {entry_id: own_id(original) for entry_id, original in originals.items()}
    originals = _originals(tx, entry_ids, timelines.held_by_feed(tx, output.feed_id))
    guids = queries.given_guids(tx, output.feed_id, originals.values())
    return {
        entry_id: guids[original] or own_id(original)
        for entry_id, original in originals.items()
        if original in guids
    }


def give_out_guids(store: FeedStore, feed_id: int, entry_ids: Collection[int]) -> None:
    """To these entries, and to all others that are new since the last time, oldest first."""
    with store.db.read() as tx:
        waiting = sorted({*entry_ids, *_found_after(tx, feed_id, queries.last_given(tx, feed_id))})
    for start in range(0, len(waiting), CHUNK):
        with store.edit() as editor:
            editor.lock_named(feed_id)  # Or erasing the feed could miss these rows.
            _give_out(editor.tx, feed_id, waiting[start : start + CHUNK])


def _give_out(tx: Transaction, feed_id: int, entry_ids: Sequence[int]) -> None:
    guids = queries.first_guids(tx, entry_ids)
    originals = _originals(tx, guids.keys(), timelines.held_by_feed(tx, feed_id))
    queries.give_guids(tx, feed_id, [(originals[each], guids[each]) for each in entry_ids if each in guids])


def _found_after(tx: Transaction, feed_id: int, last_id: int) -> list[int]:
    """Most often there are one or two, so the pages start small."""
    found: list[int] = []
    before, limit = None, 20
    while True:
        places = timelines.of_feed(tx, feed_id, Listing(before=before), limit)
        found += [place.id for place in places if place.id > last_id]
        if len(places) < limit or places[-1].id <= last_id:
            return found
        before, limit = places[-1], CHUNK


def _originals(tx: Transaction, entry_ids: Collection[int], held: Subquery) -> dict[int, int]:
    """The id that each entry had before any merge of a held feed. If 7 was replaced by 9, 9 gives 7."""
    replaced = queries.replaced_by(tx, entry_ids, held)
    earlier = _originals(tx, replaced.values(), held) if replaced else {}
    return {each: earlier[replaced[each]] if each in replaced else each for each in entry_ids}
