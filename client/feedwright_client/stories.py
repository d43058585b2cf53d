"""Remembering which stories a follower has been given, so that one in two feeds comes once."""

import sqlite3
import time
from pathlib import Path
from typing import Self

from feedwright_client.following import CatchUp
from feedwright_client.types import Event

DAY = 86_400
# Feeds list a story within days of each other, so a longer memory would only fill the file.
REMEMBERED_SECONDS = 90 * DAY


class Stories:
    """Each story belongs to the first event that brought it. That event may come again, after a crash."""

    def __init__(self, path: Path | None) -> None:
        self._db = sqlite3.connect(path or ":memory:", isolation_level=None, check_same_thread=False)
        self._db.executescript(
            """
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS stories (key, kind, event, at, PRIMARY KEY (key, kind)) WITHOUT ROWID;
            """
        )
        self._forgot_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._db.close()

    def is_repeat(self, event: Event | CatchUp) -> bool:
        if event["type"] == "entry.created":
            kind = "backfill" if event["backfill"] else "news"
        elif event["type"] == "article.ready":
            # Asking again after a failure is no repeat, and nor is an article that someone else asked for.
            kind = f"article {event['article']['status']} {event['reader'] or ''}"
        else:
            return False
        entry = event["entry"]
        key = (entry and entry["story_key"]) or f"entry {event['entry_id']}"
        # The events of a catch-up all have one cursor.
        this_event = f"{event['cursor']} {event['entry_id']}"
        first_events = dict(self._db.execute("SELECT kind, event FROM stories WHERE key = ?", [key]))
        if kind in first_events:
            return bool(first_events[kind] != this_event)
        # Backfill notifies nobody, so the same story may still come as news, but not the other way round.
        if kind == "backfill" and "news" in first_events:
            return True
        self._remember(key, kind, this_event)
        return False

    def _remember(self, key: str, kind: str, event: str) -> None:
        now = time.time()
        if now - self._forgot_at > DAY:
            self._db.execute("DELETE FROM stories WHERE at < ?", [now - REMEMBERED_SECONDS])
            self._forgot_at = now
        self._db.execute("INSERT INTO stories VALUES (?, ?, ?, ?)", [key, kind, event, now])
