"""Reading the event log. A cursor is an event's number and its random tag."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import select, update

from crawler.model import FeedwrightError, InvalidInput
from crawler.store import installation, shapes, views
from crawler.store.dialects import Transaction
from crawler.store.event_filters import EVERY_EVENT, EventFilter
from crawler.store.feeds import LARGEST_ID
from crawler.store.tables import events

# The name under which the installation keeps the cursor of the last event that retention removed.
FLOOR = "event_floor"
START = "0-00000000"
# An erased event keeps only its place, since a cursor may point at it.
_ERASED = {"type": "", "feed_id": 0, "entry_id": None, "detail": None, "reader_id": None}
# A read looks through at most this many events, however few of them its filter wants.
MOST_SCANNED = 500_000


class CursorExpired(FeedwrightError):
    """Events after this cursor have been removed by retention."""


class CursorUnknown(FeedwrightError):
    """This cursor is from another database, or from a history that a restore has undone."""


class Cursor(NamedTuple):
    number: int
    tag: int

    def __str__(self) -> str:
        return f"{self.number}-{self.tag:08x}"

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        if not (match := re.fullmatch(r"([0-9]{1,18})-([0-9a-f]{8})", text)):
            raise InvalidInput(f"{text[:40]!r} is not a cursor")
        return cls(int(match[1]), int(match[2], 16))


def floor(tx: Transaction) -> Cursor:
    """The cursor before the oldest event that is kept."""
    return Cursor.parse(installation.get(tx, FLOOR) or START)


def head(tx: Transaction) -> str:
    """The cursor after the newest event."""
    row = tx.execute(select(events.c.id, events.c.tag).order_by(events.c.id.desc()).limit(1)).first()
    return str(Cursor(*row) if row else floor(tx))


def freeze(tx: Transaction) -> str:
    """Make the rest of a `db.read()` see one moment, and give that moment's cursor.

    Entries commit with their events, so each is then either seen or announced after the cursor, never both.
    """
    tx.begin(snapshot=True)
    return head(tx)


def erase(tx: Transaction, feed_ids: Collection[int]) -> None:
    tx.execute(update(events).where(tx.among(events.c.feed_id, feed_ids)).values(_ERASED))


def erase_readers_own(tx: Transaction, reader: str) -> None:
    tx.execute(update(events).where(events.c.reader_id == reader).values(_ERASED))


def time_after(tx: Transaction, number: int) -> float | None:
    """When the first event after this one happened."""
    return tx.execute(select(events.c.at).where(events.c.id > number).order_by(events.c.id).limit(1)).scalar()


def read(
    tx: Transaction, after: str | None, limit: int, wanted: EventFilter = EVERY_EVENT
) -> tuple[list[shapes.Event], str]:
    """The next events, and the cursor to resume from. A limit of 0 only checks the cursor."""
    cursor = floor(tx) if after is None else Cursor.parse(after)
    in_reach, order = events.c.id.between(cursor.number, cursor.number + MOST_SCANNED), events.c.id.asc()
    if wanted.entry:
        # The index by feed finds one post's events, however long the log. Adding 0 keeps the planner to it.
        in_reach, order = events.c.id.between(cursor.number, LARGEST_ID), (events.c.id + 0).asc()
    # Fixed first, so that moving the cursor there cannot skip an event that commits meanwhile.
    last = select(events.c.id, events.c.tag).where(in_reach).order_by(events.c.id.desc()).limit(1)
    end = Cursor(*(tx.execute(last).first() or cursor))
    query = select(events).where(
        events.c.id > cursor.number, events.c.id <= end.number, events.c.type != _ERASED["type"]
    )
    rows = tx.execute(query.where(*wanted.conditions(tx)).order_by(order).limit(limit)).all()
    try:
        # Checked after the rows, so that retention cannot have removed any in between unnoticed.
        _check_cursor(tx, cursor)
    except CursorExpired:
        if after is None:
            return read(tx, None, limit, wanted)
        raise
    if len(rows) == limit:
        end = Cursor(rows[-1].id, rows[-1].tag) if rows else cursor
    return _views(tx, rows), str(end)


def _check_cursor(tx: Transaction, cursor: Cursor) -> None:
    tag = tx.execute(select(events.c.tag).where(events.c.id == cursor.number)).scalar()
    oldest = floor(tx)
    if cursor.number < oldest.number:
        raise CursorExpired(
            "events after this cursor have been removed (FEEDWRIGHT_EVENT_RETENTION_DAYS):"
            " list the entries, and follow on from the cursor that comes with them"
        )
    if cursor != oldest and tag != cursor.tag:
        raise CursorUnknown(
            "this cursor is from another database, or from a history that a restore has undone"
        )


def _views(tx: Transaction, rows: Sequence[Any]) -> list[shapes.Event]:
    entries = views.entries_by_id(tx, {row.entry_id for row in rows} - {None})
    feeds = views.feeds_by_id(tx, {row.feed_id for row in rows if row.entry_id is None})
    found: list[shapes.Event] = []
    for number, at, feed_id, entry_id, tag, backfill, kind, detail, reader in rows:
        cursor, when = str(Cursor(number, tag)), views.rfc3339(at)
        event: shapes.Event
        if kind == "article.ready":
            event = {
                "cursor": cursor,
                "type": kind,
                "at": when,
                "feed_id": feed_id,
                "entry_id": entry_id,
                "entry": entries.get(entry_id),
                "reader": reader,
                "article": json.loads(detail)["article"],
            }
            detail = None
        elif entry_id is not None:
            event = {
                "cursor": cursor,
                "type": kind,
                "at": when,
                "feed_id": feed_id,
                "entry_id": entry_id,
                "backfill": backfill,
                "entry": entries.get(entry_id),
            }
        elif feed_id in feeds:
            event = {"cursor": cursor, "type": kind, "at": when, "feed_id": feed_id, "feed": feeds[feed_id]}
        else:
            continue  # Its feed was erased just now, and so was this event.
        if detail:
            event.update(json.loads(detail))
        found.append(event)
    return found
