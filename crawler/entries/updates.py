"""Which revisions of stored entries raise `entry.updated`, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from crawler.entries import queries
from crawler.entries.documents import Document, Match
from crawler.entries.stored import StoredEntry
from crawler.formats.document import PARSER_VERSION
from crawler.model import DAY, HOUR, Entry
from crawler.model.jobs import Job
from crawler.policy import edits
from crawler.policy.counts import have_only_risen
from crawler.policy.identity.keys import fingerprint, unstamped_hash
from crawler.policy.identity.records import Reason
from crawler.services import Services
from crawler.store import entry_fields
from crawler.store.dialects import Event

# An entry that changes at more checks in a row than this is restless, as a quote of the day is.
FREE_EDITS = 5
# One event stands for all of a restless entry's edits in this time.
RESTLESS_INTERVAL = DAY
# A number is a counter if it rises in this many entries at once, or at this many checks in a row.
COUNTER_PROOF = 3


@dataclass(frozen=True, slots=True)
class Edit:
    """A change to a stored entry that a reader would notice."""

    stored: StoredEntry
    # Every field that has a new value, noticeable or not.
    changed: set[str]
    # At how many checks in a row the entry has changed, this one included. Growing does not add to it.
    streak: int
    is_restless: bool
    might_be_a_counter: bool


def find_edit(document: Document, match: Match, stored: StoredEntry, now: float) -> Edit | None:
    """Did the publisher change what a reader would notice? A better parser's changes are no edit."""
    entry, row, new_inheritance = match.item.entry, stored.row, _inherits_anew(document)
    if _is_same_reading(document, match, stored) and not new_inheritance:
        return None
    old, new = _values(row._mapping), _values(entry_fields.to_columns(entry))
    is_rewritten = fingerprint(entry) != row.fingerprint
    if stored.parser >= PARSER_VERSION:
        noticed = edits.noticed(old, new, rewritten=is_rewritten or new_inheritance, now=now)
    elif stored.parser > 1 and not is_rewritten:
        return None
    else:
        noticed = edits.noticed_across_parsers(old, new) if _has_new_text(document, stored, entry) else set()
        if edits.is_retitled(old["title"], entry):
            noticed.add("title")
    if not noticed:
        return None
    # It is as it was before its last edit, as when two caches answer in turn.
    is_undone = is_rewritten and fingerprint(entry) == row.former_fingerprint
    changed_at_last_check = (row.edited_at or 0) >= (document.feed.health.succeeded_at or now)
    has_grown = not is_undone and edits.has_grown(old, new)
    earlier_edits = row.edits if changed_at_last_check or is_undone else 0
    streak = max(earlier_edits, 1) if has_grown else earlier_edits + 1
    return Edit(
        stored,
        changed={name for name in new if new[name] != old[name]},
        streak=streak,
        is_restless=streak > FREE_EDITS and not has_grown,
        might_be_a_counter=noticed == {"extensions"}
        and have_only_risen(old["extensions"], new["extensions"]),
    )


def announce(
    document: Document, found: Sequence[Edit], events: list[Event], now: float
) -> dict[int, dict[str, Any]]:
    """Raise or hold back the events for one document's edits. Returns the columns to set, by entry id."""
    rising = sum(edit.might_be_a_counter for edit in found)
    columns = {}
    for edit in found:
        row = edit.stored.row
        columns[row.id] = {"edits": edit.streak, "edited_at": now, "former_fingerprint": row.fingerprint}
        if edit.might_be_a_counter and max(rising, edit.streak) >= COUNTER_PROOF:
            continue
        held = (row.held_changes or "").split() if row.announce_at else ()
        changed = sorted(edit.changed.union(held))
        next_allowed = (row.announced_at or 0) + RESTLESS_INTERVAL
        if edit.is_restless and next_allowed > now:
            # The next check puts this off again if it finds another edit. If not, the entry is at rest.
            at_rest = now + 1.5 * (document.feed.schedule.interval_seconds or HOUR)
            columns[row.id] |= {"announce_at": min(next_allowed, at_rest), "held_changes": " ".join(changed)}
        else:
            events.append(Event("entry.updated", row.feed_id, now, row.id, detail={"changed": changed}))
            columns[row.id] |= {"announced_at": now, "announce_at": None}
    return columns


def announce_held(services: Services, batch: list[Job]) -> None:
    """The job for entries whose held edits are due."""
    with services.feeds.edit() as editor:
        # A check that edits one of these entries holds its feed.
        editor.lock({job.feed_id for job in batch if job.feed_id})
        queries.announce_held_edits(editor.tx, [int(job.key) for job in batch], editor.now)


def _is_same_reading(document: Document, match: Match, stored: StoredEntry) -> bool:
    """Were these bytes stored already? An older worker that saw them could not store them."""
    if match.decision.reason is not Reason.SAME_BYTES and not document.same_body:
        return False
    return document.previous is None or document.previous.parser >= stored.parser


def _inherits_anew(document: Document) -> bool:
    """Has the publisher changed the `xml:base` or the authors that entries take from the feed?"""
    last, inherited = document.feed.document, document.reading.inherited_hash
    is_comparable = document.polled and last.parser == PARSER_VERSION and inherited is not None
    return is_comparable and last.inherited_hash not in (None, inherited)


def _has_new_text(document: Document, stored: StoredEntry, entry: Entry) -> bool:
    """Parser 1 stored no hash of what was written, but its snapshot has one that includes it."""
    if stored.parser > 1:
        return True
    if (placed := document.last_placed.get(stored.id)) is None:
        return False
    dates = (stored.row.published_at, entry.published_at)
    as_stored = (replace(entry, title=stored.row.title, published_at=date) for date in dates)
    return placed.unstamped_hash not in map(unstamped_hash, as_stored)


def _values(columns: Mapping[str, Any]) -> edits.Values:
    values = {name: columns[name] for name in entry_fields.COLUMNS}
    return values | entry_fields.read_details(columns["details"])
