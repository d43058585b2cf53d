"""Waiting for the event log to grow, at the cost of one small query at a time however many wait."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from crawler.model import Unavailable
from crawler.store.database import Database
from crawler.store.events import Cursor
from crawler.web.deps import ServicesDep

LOOK_EVERY = 0.1


class LogWatch:
    def __init__(self, db: Database, is_stopping: Callable[[], bool]) -> None:
        self._db = db
        self.is_stopping = is_stopping
        # Each waiting request, and the number of the last event that it has seen.
        self._waiting: dict[asyncio.Event, int] = {}
        self._watcher: asyncio.Task[None] | None = None

    async def wait_past(self, cursor: str, seconds: float) -> None:
        """Return when there are events after the cursor, the time is up or the server is stopping."""
        grown = asyncio.Event()
        self._waiting[grown] = Cursor.parse(cursor).number
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(grown.wait(), seconds)
        finally:
            del self._waiting[grown]

    async def _watch(self) -> None:
        while self._waiting:
            newest = await run_in_threadpool(self._newest)
            for grown, number in self._waiting.items():
                if newest > number or self.is_stopping():
                    grown.set()
            await asyncio.sleep(LOOK_EVERY)

    def _newest(self) -> int:
        # Whoever waits meets the error in their own read, if it lasts that long.
        with suppress(Unavailable), self._db.read() as tx:
            return tx.counter("events")
        return 0


async def _shared(request: Request, services: ServicesDep) -> LogWatch:
    state = request.app.state
    if not hasattr(state, "log_watch"):
        state.log_watch = LogWatch(services.db, state.is_stopping)
    watch: LogWatch = state.log_watch
    return watch


Watch = Annotated[LogWatch, Depends(_shared)]
