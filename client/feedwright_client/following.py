"""Reading the event log without end, and catching up when it refuses a cursor."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Literal, TypedDict

from feedwright_client.errors import ApiError
from feedwright_client.transport import Transport, Values, log
from feedwright_client.types import Entry, EntryEvent, Event, EventPage

PAGE = 1000
# Below the minute after which many proxies close a silent connection.
WAIT_SECONDS = 30


class CatchUp(TypedDict):
    """The log refused the cursor. Between these two notices come the stored entries, as backfill."""

    type: Literal["catch_up.started", "catch_up.finished"]
    # Only `catch_up.finished` has a new cursor, so an app that stops halfway catches up again.
    cursor: str
    at: str
    reason: str
    # These are for code that reads them from every event.
    feed_id: None
    entry: None
    backfill: Literal[True]


def read_log(
    api: Transport, cursor: str | None, filters: Values, *, until_caught_up: bool
) -> Iterator[Event | CatchUp | str]:
    """Each event, and after each page the cursor that is past whatever the filters left out."""

    def read_page(after: str | None, wait: float, *, patient: bool) -> EventPage:
        query = {**filters, "after": after, "limit": PAGE, "wait": wait}
        page: EventPage = api._json("GET", "/v1/events", query, patient=patient)
        return page

    wait = 0  # The first answer comes at once, so that the place is saved even if nothing happens.
    read_ahead: EventPage | None = None
    while True:
        try:
            page = read_ahead or read_page(cursor, wait, patient=True)
        except ApiError as error:
            if cursor is None or error.code not in ("cursor_expired", "cursor_unknown"):
                raise
            log.warning("Catching up from the stored entries: %s", error.message)
            for event in _catch_up(api, cursor, filters, error.code):
                yield event
                cursor = event["cursor"]
            continue
        # A full page means a backlog, so the server prepares the next one while the app handles this.
        following = None
        if len(page["events"]) == PAGE:
            background = ThreadPoolExecutor(1)
            following = background.submit(read_page, page["next"], 0, patient=False)
            background.shutdown(wait=False)
        yield from page["events"]
        yield page["next"]
        if until_caught_up and page["next"] == cursor:
            return
        # If reading ahead failed, the same request is made again above, where errors are handled.
        read_ahead = following.result() if following and not following.exception() else None
        cursor = page["next"]
        wait = 0 if until_caught_up else WAIT_SECONDS


def _catch_up(api: Transport, refused: str, filters: Values, reason: str) -> Iterator[Event | CatchUp]:
    wanted = {"entry.created", "entry.removed"}
    if filters["types"]:
        wanted &= {name.strip() for name in filters["types"].split(",")}
    if filters["backfill"] is False:  # Nothing tells which entries the app has had, so all count as backfill.
        wanted.clear()
    query = {"limit": PAGE if wanted else 1}
    # Entries are listed by a feed or a reader, but not both.
    query |= {name: filters[name] for name in (["feed"] if filters["feed"] else ["reader", "folder"])}
    entries = api._listing("entries", "before", "/v1/entries", query, patient=True)
    assert entries.cursor

    yield _notice("catch_up.started", refused, reason)
    for entry in entries if wanted else ():
        event = _as_event(entry, refused)
        if event["type"] in wanted and filters["entry"] in (None, entry["id"]):
            yield event
    yield _notice("catch_up.finished", entries.cursor, reason)


def _notice(kind: Literal["catch_up.started", "catch_up.finished"], cursor: str, reason: str) -> CatchUp:
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return CatchUp(type=kind, cursor=cursor, at=now, reason=reason, feed_id=None, entry=None, backfill=True)


def _as_event(entry: Entry, cursor: str) -> EntryEvent:
    return EntryEvent(
        type="entry.removed" if entry["removed_at"] else "entry.created",
        cursor=cursor,
        at=entry["removed_at"] or entry["first_seen_at"],
        feed_id=entry["feed_id"],
        entry_id=entry["id"],
        backfill=True,
        entry=entry,
    )
