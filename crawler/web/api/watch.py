"""Waiting for events. One task reads the log for all the streams and long polls of a process."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from crawler.model import Unavailable
from crawler.store.database import Database
from crawler.store.shapes import Event
from crawler.store.shared_reads import Ask, Page, read_for_all
from crawler.web.access import authorise_api
from crawler.web.deps import ServicesDep, shown_to

Result = TypeVar("Result")

LOOK_EVERY = 0.1
# Every wait ends this often, so that a stream learns of an expired cursor or a revoked token.
RECHECK_SECONDS = 15


@dataclass(eq=False, slots=True)
class _Waiter:
    # Its cursor moves on as events go by that it does not want.
    ask: Ask
    answer: "asyncio.Future[Page | Exception]"


class LogWatch:
    def __init__(self, db: Database, is_stopping: Callable[[], bool]) -> None:
        self._db = db
        self.is_stopping = is_stopping
        self._waiters: set[_Waiter] = set()
        self._watcher: asyncio.Task[None] | None = None
        # Work that requests have begun since the log was last read, which others may join.
        self._under_way: dict[Hashable, asyncio.Task[Any]] = {}

    async def wait(self, request: Request, ask: Ask, seconds: float | None = None) -> Page:
        """The next events that are wanted. There are none if the time is up, and at each recheck."""
        waiter = _Waiter(ask, asyncio.get_running_loop().create_future())
        self._waiters.add(waiter)
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        hung_up = asyncio.create_task(_until_hung_up(request))
        endings: list[asyncio.Future[Any]] = [waiter.answer, hung_up]
        try:
            await asyncio.wait(endings, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._waiters.discard(waiter)
            hung_up.cancel()
        if hung_up.done():
            raise ClientDisconnect
        result = waiter.answer.result() if waiter.answer.done() else Page([], waiter.ask.after)
        if isinstance(result, Exception):
            raise result
        return result

    async def authorise_again(self, request: Request) -> None:
        """The token may have been revoked while the request waited."""
        route = request.scope["route"].path
        await self._once_for_all(request.headers["Authorization"], lambda: authorise_api(request, route))

    async def shown_to(self, request: Request, events: list[Event]) -> list[Event]:
        """The events without what the request's token may not see."""
        if not events or request.state.sees_secrets:
            return events
        shown: list[Event] = await self._once_for_all(id(events), lambda: shown_to(request, Event, events))
        return shown

    async def _once_for_all(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        """Thousands of requests may wake together, with the same token and the same events."""
        task: asyncio.Task[Result] | None = self._under_way.get(key)
        if task is None or task.done():
            task = self._under_way[key] = asyncio.create_task(work())
            task.add_done_callback(lambda _: self._under_way.pop(key, None))
        return await asyncio.shield(task)

    async def _watch(self) -> None:
        recheck_at = time.monotonic() + RECHECK_SECONDS
        while self._waiters:
            is_recheck = time.monotonic() >= recheck_at or self.is_stopping()
            if is_recheck:
                recheck_at = time.monotonic() + RECHECK_SECONDS
            try:
                with suppress(Unavailable):  # Everyone waits on until the database is back.
                    await self._look(is_recheck)
            except Exception as error:  # A bug fails each request, instead of leaving all to wait for ever.
                for waiter in list(self._waiters):
                    self._wake(waiter, error)
            if is_recheck:
                for waiter in list(self._waiters):
                    self._wake(waiter, Page([], waiter.ask.after))
            await asyncio.sleep(LOOK_EVERY)

    async def _look(self, is_recheck: bool) -> None:
        newest = await run_in_threadpool(self._newest)
        waiters = [waiter for waiter in self._waiters if is_recheck or waiter.ask.after.number != newest]
        if not waiters:
            return
        results = await run_in_threadpool(self._read, [waiter.ask for waiter in waiters])
        self._under_way.clear()
        for positions, result in results:
            for waiter in map(waiters.__getitem__, positions):
                if isinstance(result, Page) and not result.events:
                    waiter.ask = Ask(result.next, waiter.ask.limit, waiter.ask.wanted)
                else:
                    self._wake(waiter, result)

    def _wake(self, waiter: _Waiter, result: Page | Exception) -> None:
        self._waiters.discard(waiter)
        waiter.answer.set_result(result)

    def _newest(self) -> int:
        with self._db.read() as tx:
            return tx.counter("events")

    def _read(self, asks: list[Ask]) -> list[tuple[list[int], Page | Exception]]:
        with self._db.read() as tx:
            return list(read_for_all(tx, asks))


async def _until_hung_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def _shared(request: Request, services: ServicesDep) -> LogWatch:
    state = request.app.state
    if not hasattr(state, "log_watch"):
        state.log_watch = LogWatch(services.db, state.is_stopping)
    watch: LogWatch = state.log_watch
    return watch


Watch = Annotated[LogWatch, Depends(_shared)]
