"""Counting and timing requests by route.

The figures join the database's running totals every few seconds, so any one web process can report them all.
"""

import time
from collections import Counter

from fastapi.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crawler.model import Unavailable
from crawler.store.database import Database
from crawler.store.histograms import REQUESTS

SAVE_EVERY = 5.0
# The requests of whatever watches the process. They say nothing of what users get.
_NOT_COUNTED = ("/healthz", "/readyz", "/metrics")


class RequestMetrics:
    """ASGI middleware. Only the event loop's thread touches the unsaved counts, so they need no lock."""

    def __init__(self, app: ASGIApp, db: Database) -> None:
        self._app, self._db = app, db
        self._unsaved: Counter[str] = Counter()
        self._save_at = time.monotonic() + SAVE_EVERY

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started_at, answered = time.monotonic(), False

        async def send_counted(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                self._count(scope, message["status"], time.monotonic() - started_at)
            await send(message)

        if scope["path"] == "/metrics":
            await self._save()
        try:
            await self._app(scope, receive, send_counted)
        except Exception:
            if not answered:  # Starlette answers for a crash, further out.
                self._count(scope, 500, time.monotonic() - started_at)
            raise
        # The answer has gone, so nobody waits for this. In an idle process, the health checks lead here.
        if time.monotonic() >= self._save_at:
            await self._save()

    def _count(self, scope: Scope, status: int, seconds: float) -> None:
        # The labels come from our own routes. A path may hold a secret, and a stranger can invent any number.
        route = scope.get("route")
        if route is None or scope["method"] not in route.methods:
            method, path = "other", "other"
        else:
            method, path = scope["method"], route.path_format
        if path not in _NOT_COUNTED:
            self._unsaved[f"http_requests:{method}:{path}:{status}"] += 1
            REQUESTS.observe(self._unsaved, seconds, method, path)

    async def _save(self) -> None:
        if not self._unsaved or self._save_at == float("inf"):
            return
        counts, self._unsaved = self._unsaved, Counter()
        self._save_at = float("inf")  # A database that hangs must hold only one thread.
        try:
            await run_in_threadpool(self._add_to_totals, counts)
        except Unavailable:
            self._unsaved.update(counts)
        finally:
            self._save_at = time.monotonic() + SAVE_EVERY

    def _add_to_totals(self, counts: Counter[str]) -> None:
        with self._db.write() as tx:
            tx.counters.update(counts)
