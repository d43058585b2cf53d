"""Reading the event log. A cursor is an event's number and its random tag."""

import json
import re
from typing import NamedTuple

from sqlalchemy import select

from crawler.model import FeedwrightError, InvalidInput
from crawler.store import installation, views
from crawler.store.dialects import Transaction
from crawler.store.tables import events

# The note that holds the cursor of the last event that retention removed.
FLOOR = "event_floor"
START = "0-00000000"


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


def time_after(tx: Transaction, number: int) -> float | None:
    """When the first event after this one happened."""
    return tx.execute(select(events.c.at).where(events.c.id > number).order_by(events.c.id).limit(1)).scalar()


def read(tx: Transaction, after: str | None, limit: int) -> tuple[list[views.JSON], str]:
    """The next events, and the cursor to resume from. A limit of 0 only checks the cursor."""
    cursor = floor(tx) if after is None else Cursor.parse(after)
    rows = tx.execute(
        select(events).where(events.c.id >= cursor.number).order_by(events.c.id).limit(limit + 1)
    ).all()
    # Looked at after the rows, so that retention cannot have removed any in between unnoticed.
    oldest = floor(tx)
    if cursor.number < oldest.number:
        if after is None:
            return read(tx, None, limit)
        raise CursorExpired(
            "events after this cursor have been removed (FEEDWRIGHT_EVENT_RETENTION_DAYS):"
            " list the entries, and follow on from the cursor that comes with them"
        )
    if cursor != oldest and not (rows and (rows[0].id, rows[0].tag) == cursor):
        raise CursorUnknown(
            "this cursor is from another database, or from a history that a restore has undone"
        )
    rows = [row for row in rows if row[0] > cursor.number][:limit]

    entries = views.entries_by_id(tx, {row.entry_id for row in rows} - {None})
    feeds = views.feeds_by_id(tx, {row.feed_id for row in rows if row.entry_id is None})
    found = []
    for number, at, feed_id, entry_id, tag, backfill, kind, detail in rows:
        event = {
            "cursor": str(Cursor(number, tag)),
            "type": kind,
            "at": views.rfc3339(at),
            "feed_id": feed_id,
        }
        if entry_id is None:
            event["feed"] = feeds.get(feed_id)
        else:
            # The entry is null once entry retention has removed it.
            event |= {"entry_id": entry_id, "backfill": backfill, "entry": entries.get(entry_id)}
        found.append(event | json.loads(detail) if detail else event)
    return found, found[-1]["cursor"] if found else str(cursor)
