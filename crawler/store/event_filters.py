"""Which events a consumer wants: of some types, of one feed, or of one reader's feeds."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Subquery, select

from crawler.model import EVENT_TYPES, InvalidInput
from crawler.store import timelines
from crawler.store.dialects import Transaction
from crawler.store.tables import events, former_entries


@dataclass(frozen=True, slots=True)
class EventFilter:
    """An event must match every part that is given."""

    types: tuple[str, ...] = ()
    feed_id: int | None = None
    reader: str | None = None

    def conditions(self, tx: Transaction) -> list[ColumnElement[bool]]:
        conditions: list[ColumnElement[bool]] = []
        if self.types:
            conditions.append(events.c.type.in_(self.types))
        if self.feed_id is not None:
            conditions += _concerns(timelines.held_by_feed(tx, self.feed_id))
        if self.reader is not None:
            conditions += _concerns(timelines.held_by_reader(self.reader))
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


def _concerns(held: Subquery) -> list[ColumnElement[bool]]:
    # What a merge's target had before the merge was already announced by the merged feed.
    had_already = select(held.c.feed_id).where(
        held.c.feed_id == events.c.feed_id, held.c.after_entry >= events.c.entry_id
    )
    had_as_former = select(former_entries.c.id).where(
        former_entries.c.entry_id == events.c.entry_id, former_entries.c.feed_id.in_(select(held.c.feed_id))
    )
    return [
        events.c.feed_id.in_(select(held.c.feed_id)),
        (events.c.type != "entry.created") | ~(had_already.exists() | had_as_former.exists()),
    ]
