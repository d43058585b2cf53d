"""Which events a consumer wants: of some types, of one post, feed, reader or folder, or only news."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Subquery, case, false, select

from crawler.model import EVENT_TYPES, InvalidInput
from crawler.store import timelines
from crawler.store.dialects import Transaction
from crawler.store.folders import Folder
from crawler.store.tables import events, former_entries


@dataclass(frozen=True, slots=True)
class EventFilter:
    """An event must match every part that is given."""

    types: tuple[str, ...] = ()
    feed_id: int | None = None
    reader: str | None = None
    folder: Folder = ()
    # False leaves out the events of old posts.
    backfill: bool = True
    # One post: each id that it has had, with the id of that entry's feed.
    entry: tuple[tuple[int, int], ...] = ()

    def conditions(self, tx: Transaction) -> list[ColumnElement[bool]]:
        conditions: list[ColumnElement[bool]] = []
        if self.types:
            conditions.append(events.c.type.in_(self.types))
        if not self.backfill:
            conditions.append(~events.c.backfill)
        if self.entry:
            entry_ids, feed_ids = zip(*self.entry, strict=True)
            conditions += [events.c.feed_id.in_(feed_ids), events.c.entry_id.in_(entry_ids)]
        if self.feed_id is not None:
            held = timelines.held_by_feed(tx, self.feed_id)
            conditions += [events.c.feed_id.in_(select(held.c.feed_id)), _is_no_repeat(held)]
        if self.reader is not None:
            held = timelines.held_by_reader(self.reader, self.folder)
            is_held = _is_held(held, many=timelines.has_many_feeds(tx, self.reader))
            # CASE fixes the order, so that only the reader's own events pay for the second test.
            is_theirs = case((is_held, _is_no_repeat(held)), else_=false())
            # An event that names a reader is that reader's alone, whether or not they follow its feed.
            is_named = events.c.reader_id == self.reader
            if self.folder:
                is_named &= is_held
            conditions.append(case((events.c.reader_id.is_(None), is_theirs), else_=is_named))
        return conditions


EVERY_EVENT = EventFilter()


def parse_types(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """A mistyped name is refused, since it would match nothing for ever."""
    names = given.split(",") if isinstance(given, str) else given or ()
    types = tuple(dict.fromkeys(name.strip() for name in names if name.strip()))
    for name in types:
        if name not in EVENT_TYPES:
            raise InvalidInput(f"{name[:40]!r} is not a type of event: choose from {', '.join(EVENT_TYPES)}")
    return types


def _is_held(held: Subquery, *, many: bool) -> ColumnElement[bool]:
    """A few feeds are read once, into a hash table. Many would cost more than a lookup for each event."""
    if many:
        return timelines.held_after(held, events.c.feed_id).is_not(None)
    return events.c.feed_id.in_(select(held.c.feed_id))


def _is_no_repeat(held: Subquery) -> ColumnElement[bool]:
    """False for an `entry.created` whose post was already announced under a feed that has been merged away.

    If feed 1 merges into feed 2, feed 1's readers must not hear again of the posts that both had.
    """
    is_later = events.c.entry_id > timelines.held_after(held, events.c.feed_id)
    had_as_former = select(former_entries.c.id).where(
        former_entries.c.entry_id == events.c.entry_id,
        timelines.held_after(held, former_entries.c.feed_id).is_not(None),
    )
    return (events.c.type != "entry.created") | (is_later & ~had_as_former.exists())
