"""Reading the event log without end, and catching up when it refuses a cursor."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Literal, NotRequired, TypedDict

from feedwright_client.errors import ApiError
from feedwright_client.transport import Listing, Transport, Values, log
from feedwright_client.types import Entry, EntryEvent, Event, EventPage

PAGE = 1000
# Below the minute after which many proxies close a silent connection.
WAIT_SECONDS = 30


class CatchUp(TypedDict):
    """The log refused the cursor. Between these two notices come the stored entries."""

    type: Literal["catch_up.started", "catch_up.finished"]
    # Only `catch_up.finished` has a new cursor, so an app that stops halfway catches up again.
    cursor: str
    at: str
    reason: str
    # Entries that were found before this come as backfill. If it is None, all do.
    news_since: str | None
    # These are for code that reads them from every event.
    feed_id: None
    entry: None
    feed: NotRequired[None]
    backfill: Literal[True]


def read_log(
    api: Transport, cursor: str | None, read_at: float | None, filters: Values, *, until_caught_up: bool
) -> Iterator[Event | CatchUp | str]:
    """Each event, and after each page the cursor that is past whatever the filters left out.

    `read_at` is when the app got `cursor`, if that is known.
    """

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
            for event in _catch_up(api, cursor, read_at, filters, error.code):
                yield event
                cursor = event["cursor"]
            continue
        read_at = time.time()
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


def _catch_up(
    api: Transport, refused: str, read_at: float | None, filters: Values, reason: str
) -> Iterator[Event | CatchUp]:
    """What the app may have had comes first, so that a catch-up which is interrupted repeats little news."""
    wanted = {"entry.created", "entry.removed"}
    if filters["types"]:
        wanted &= {name.strip() for name in filters["types"].split(",")}
    wants_backfill = filters["backfill"] is not False
    news_since = _unseen_since(api, read_at, reason)

    def listing(**query: object) -> Listing[Entry]:
        # Entries are listed by a feed or a reader, but not both.
        query |= {name: filters[name] for name in (["feed"] if filters["feed"] else ["reader", "folder"])}
        return api._listing("entries", "before", "/v1/entries", {"limit": PAGE, **query}, patient=True)

    def events_of(entries: Listing[Entry], *, are_unseen: bool) -> Iterator[EntryEvent]:
        for entry in entries if wanted else ():
            is_news = are_unseen and entry["backfill"] is False
            event = _as_event(entry, refused, backfill=not is_news)
            is_wanted = event["type"] in wanted and filters["entry"] in (None, entry["id"])
            if is_wanted and (is_news or wants_backfill):
                yield event

    def notice(kind: Literal["catch_up.started", "catch_up.finished"], cursor: str) -> CatchUp:
        return CatchUp(
            type=kind,
            cursor=cursor,
            at=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            reason=reason,
            news_since=news_since,
            feed_id=None,
            entry=None,
            backfill=True,
        )

    newest = listing(found_since=news_since)
    assert newest.cursor
    yield notice("catch_up.started", refused)
    if wants_backfill:
        yield from events_of(listing(found_until=news_since) if news_since else newest, are_unseen=False)
    if news_since:
        yield from events_of(newest, are_unseen=True)
    yield notice("catch_up.finished", newest.cursor)


def _unseen_since(api: Transport, read_at: float | None, reason: str) -> str | None:
    """The app has had no entry that was found after this time."""
    times = [] if read_at is None else [datetime.fromtimestamp(read_at, UTC)]
    if reason == "cursor_expired":  # Then every event that is still kept is later than the cursor.
        oldest: EventPage = api._json("GET", "/v1/events", {"limit": 1}, patient=True)
        times += [datetime.fromisoformat(event["at"]) for event in oldest["events"]]
    return f"{min(times):%Y-%m-%dT%H:%M:%S.%fZ}" if times else None


def _as_event(entry: Entry, cursor: str, *, backfill: bool) -> EntryEvent:
    return EntryEvent(
        type="entry.removed" if entry["removed_at"] else "entry.created",
        cursor=cursor,
        at=entry["removed_at"] or entry["first_seen_at"],
        feed_id=entry["feed_id"],
        entry_id=entry["id"],
        backfill=backfill,
        entry=entry,
    )
