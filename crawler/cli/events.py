"""The command that reads the event log, once or without end."""

import os
import sys
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, TypeVar

from typer import Option

from crawler.cli.app import command
from crawler.cli.context import open_services
from crawler.cli.options import AsJSON, Limit, OfFeed, OfFolder, OfReader, OfTypes, WithBackfill
from crawler.cli.printing import JSON, PAGE, note, plain, print_json, show_rows
from crawler.model import InvalidInput, Unavailable

if TYPE_CHECKING:
    from crawler.store.database import Database
    from crawler.store.dialects import Transaction
    from crawler.store.event_filters import EventFilter
    from crawler.store.listing import Listing
    from crawler.store.shapes import Entry

Result = TypeVar("Result")

LOOK_EVERY = 0.2
RETRY_EVERY = 1


@command
def events(
    after: Annotated[str | None, Option(metavar="CURSOR", help="Resume after this event.")] = None,
    follow: Annotated[bool, Option("--follow", help="Wait for more events, through any outage.")] = False,
    cursor_file: Annotated[
        Path | None, Option(metavar="FILE", help="Resume from the cursor in this file, and keep it there.")
    ] = None,
    types: OfTypes = None,
    feed: OfFeed = None,
    reader: OfReader = None,
    folder: OfFolder = None,
    backfill: WithBackfill = True,
    entry: Annotated[int | None, Option(metavar="ID", help="Only those of this entry.")] = None,
    limit: Limit = None,
    as_json: AsJSON = False,
) -> None:
    """Read the event log, oldest first."""
    from crawler.monitor.search import find_by_part
    from crawler.subscriptions.filters import event_filter

    def look_up_filter(tx: "Transaction") -> "EventFilter":
        feed_id = None if feed is None else find_by_part(tx, feed, follow_merge=False)
        return event_filter(tx, types, feed_id, reader, folder, backfill, entry)

    log = _Log(open_services(check_schema=False).db, follow=follow, catches_up=follow or bool(cursor_file))
    wanted = log.read(look_up_filter)
    if not log.catches_up:
        rows = log.events(after or None, wanted, save=lambda cursor: None)
        show_rows(rows, limit, as_json, ("CURSOR", "AT", "TYPE", "FEED", "TITLE"), _cells)
        return
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        file = _CursorFile(stack.enter_context(_open(cursor_file))) if cursor_file else None
        save = file.save if file else lambda cursor: None
        start, read_at = (file.cursor, file.saved_at) if file and file.cursor else (after or None, None)
        for event in islice(log.events(start, wanted, save, read_at), limit):
            if as_json:
                print_json([event])
            else:
                print("  ".join(map(plain, _cells(event))))
            sys.stdout.flush()
            save(event["cursor"])


def _cells(event: JSON) -> tuple[object, ...]:
    title = (event.get("entry") or event.get("feed") or {}).get("title")
    return event["cursor"], event["at"], event["type"], event["feed_id"], title


def _open(path: Path) -> BinaryIO:
    try:
        if not path.exists():
            path.touch()
        return path.open("r+b", buffering=0)
    except OSError as error:
        raise InvalidInput(f"cannot keep the cursor in {path}: {error.strerror}") from error


class _CursorFile:
    """The same file as the Python client's, so either can go on where the other stopped."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.saved_at = os.fstat(file.fileno()).st_mtime
        self.cursor = file.read().decode("utf-8-sig", "replace").strip() or None

    def save(self, cursor: str) -> None:
        if cursor != self.cursor:
            # One write, which a kill cannot cut in two. Spaces cover the end of a longer cursor.
            line = cursor.encode().ljust(self._file.tell() - 1) + b"\n"
            self._file.seek(0)
            self._file.write(line)
            self.cursor = cursor


class _Log:
    """The event log. If it `catches_up`, a cursor that the log refuses is made good from the entries."""

    def __init__(self, db: "Database", *, follow: bool, catches_up: bool) -> None:
        self._db = db
        self._follow = follow
        self.catches_up = catches_up
        self._is_schema_checked = False

    def read(self, query: Callable[["Transaction"], Result]) -> Result:
        """With --follow, this waits for as long as the database is away."""
        has_complained = False
        while True:
            try:
                if not self._is_schema_checked:
                    self._db.require_schema()
                    self._is_schema_checked = True
                with self._db.read() as tx:
                    return query(tx)
            except Unavailable as error:
                if not self._follow:
                    raise
                if not has_complained:
                    note(f"Waiting: {error}")
                has_complained = True
                time.sleep(RETRY_EVERY)

    def events(
        self,
        cursor: str | None,
        wanted: "EventFilter",
        save: Callable[[str], None],
        read_at: float | None = None,
    ) -> Iterator[JSON]:
        """`save` is given the cursor after each page, which is also past what the filter left out.

        `read_at` is when `cursor` was saved, if that is known.
        """
        from crawler.store import events

        while True:
            try:
                found, following = self.read(partial(events.read, after=cursor, limit=PAGE, wanted=wanted))
            except (events.CursorExpired, events.CursorUnknown) as error:
                if cursor is None or not self.catches_up:
                    raise
                note(f"Catching up from the stored entries: {error}")
                reason = "cursor_expired" if isinstance(error, events.CursorExpired) else "cursor_unknown"
                cursor = yield from self._catch_up(cursor, read_at, wanted, reason)
                continue
            read_at = time.time()
            yield from found
            save(following)
            if following == cursor:
                if not self._follow:
                    return
                time.sleep(LOOK_EVERY)
            cursor = following

    def _catch_up(
        self, refused: str, read_at: float | None, wanted: "EventFilter", reason: str
    ) -> Generator[JSON, None, str]:
        """The stored entries between two notices, as the client gives them. Returns the next cursor."""
        from crawler.store import events, views
        from crawler.store.listing import Listing

        # No entry that was found after one of these times has been printed.
        times = [] if read_at is None else [datetime.fromtimestamp(read_at, UTC)]
        if reason == "cursor_expired":
            oldest, _ = self.read(partial(events.read, after=None, limit=1))
            times += [datetime.fromisoformat(event["at"]) for event in oldest]
        news_since = min(times).timestamp() if times else None

        def notice(kind: str, cursor: str) -> JSON:
            since = f"{min(times):%Y-%m-%dT%H:%M:%S.%fZ}" if times else None
            about = {"reason": reason, "news_since": since, "feed_id": None, "entry": None, "backfill": True}
            return {"cursor": cursor, "type": kind, "at": views.rfc3339(time.time()), **about}

        def events_of(entries: Iterator["Entry"], *, are_unseen: bool) -> Iterator[JSON]:
            for entry in entries:
                is_news = are_unseen and entry["backfill"] is False
                event = _as_event(entry, refused, backfill=not is_news)
                if (is_news or wanted.backfill) and (not wanted.types or event["type"] in wanted.types):
                    yield event

        head, newest = self._list(wanted, Listing(found_since=news_since))
        yield notice("catch_up.started", refused)
        if wanted.backfill:
            older = self._list(wanted, Listing(found_until=news_since))[1] if news_since else newest
            yield from events_of(older, are_unseen=False)
        if news_since:
            yield from events_of(newest, are_unseen=True)
        yield notice("catch_up.finished", head)
        return head

    def _list(self, wanted: "EventFilter", listing: "Listing") -> tuple[str, Iterator["Entry"]]:
        """The cursor at which the first page was read, and the wanted entries of every page."""
        from crawler.store import events, views
        from crawler.store.listing import Place

        def page(tx: "Transaction", before: Place | None) -> tuple[str, list["Entry"], Place | None]:
            head = events.freeze(tx)
            asked = replace(listing, before=before, folder=wanted.folder)
            feed_id, reader = wanted.feed_id, wanted.reader
            return head, *views.entry_page(tx, limit=PAGE, feed_id=feed_id, reader=reader, listing=asked)

        def all_pages(entries: list["Entry"], before: Place | None) -> Iterator["Entry"]:
            while True:
                for entry in entries:
                    if not wanted.entry or (entry["id"], entry["feed_id"]) in wanted.entry:
                        yield entry
                if before is None:
                    return
                _, entries, before = self.read(partial(page, before=before))

        head, entries, before = self.read(partial(page, before=None))
        return head, all_pages(entries, before)


def _as_event(entry: "Entry", cursor: str, *, backfill: bool) -> JSON:
    return {
        "cursor": cursor,
        "type": "entry.removed" if entry["removed_at"] else "entry.created",
        "at": entry["removed_at"] or entry["first_seen_at"],
        "feed_id": entry["feed_id"],
        "entry_id": entry["id"],
        "backfill": backfill,
        "entry": entry,
    }
