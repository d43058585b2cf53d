"""The thread that stores a process's results in bulk, as they come."""

import threading
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from crawler.checking.check import Attempt
from crawler.checking.parsing import ROOM, ParseRoom
from crawler.checking.record import Departure, pardon, record
from crawler.log import log
from crawler.model import Answer, Outcome, Unavailable
from crawler.services import Services
from crawler.worker.outage import EgressWatch

# A commit has a fixed cost of a few milliseconds, which results share by waiting this long.
GATHER_SECONDS = 0.25


class Recorder:
    def __init__(
        self,
        services: Services,
        room: ParseRoom,
        *,
        is_idle: Callable[[], bool],
        last_of_lease: Callable[[list[Departure]], set[int]],
        on_stored: Callable[[list[Attempt], list[Departure]], None],
    ) -> None:
        self.watches = {name: EgressWatch(name, client.reaches) for name, client in services.clients.items()}
        self._services, self._room = services, room
        self._is_idle, self._last_of_lease, self._on_stored = is_idle, last_of_lease, on_stored
        self._inbox: SimpleQueue[Attempt | Departure] = SimpleQueue()
        self._arrived, self._hurry = threading.Event(), threading.Event()
        self._departures: list[Departure] = []
        self._bytes = 0
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def put(self, item: Attempt | Departure) -> None:
        """A host's departure must follow its attempts."""
        self._inbox.put(item)
        if isinstance(item, Attempt):
            self._bytes += item.held
        if not self._arrived.is_set():
            self._arrived.set()
        if self._bytes >= ROOM // 4 or self._is_idle():
            self._hurry.set()

    def stop(self, timeout: float) -> None:
        self._stopping = True
        self._arrived.set()
        self._hurry.set()
        self._thread.join(timeout)

    def _run(self) -> None:
        while not self._stopping or not self._inbox.empty() or self._departures:
            if (
                not any(watch.held or watch.resting for watch in self.watches.values())
                and self._inbox.empty()
            ):
                self._arrived.wait()
            self._hurry.wait(GATHER_SECONDS)
            if not self._stopping:
                self._arrived.clear()
                self._hurry.clear()
            self._round()

    def _round(self) -> None:
        idle, attempts, self._bytes = self._stopping or self._is_idle(), [], 0
        for _ in range(self._inbox.qsize()):
            item = self._inbox.get()
            if isinstance(item, Departure):
                self._departures.append(item)
            elif not self.watches[item.egress].holds(item):
                attempts.append(item)
        for watch in self.watches.values():
            verdict = watch.judge(time.time(), idle=idle)
            attempts += verdict.counted
            if verdict.pardoned:
                self._persist(partial(pardon, self._services, verdict.pardoned, time.time()))

        # A host stays ours while a failure on it is undecided, or the feed would be claimed again.
        undecided = {attempt.feed.host for watch in self.watches.values() for attempt in watch.held}
        departures = [departure for departure in self._departures if departure.host not in undecided]
        self._departures = [departure for departure in self._departures if departure.host in undecided]
        if attempts or departures:
            self._store(attempts, departures, self._last_of_lease(departures))
            for attempt in attempts:
                self._room.release(attempt.held)
            self._on_stored(attempts, departures)

    def _store(self, attempts: list[Attempt], departures: list[Departure], ended: set[int]) -> None:
        """Commit together; if the database refuses that, find the feed that it refuses."""
        try:
            self._persist(lambda: record(self._services, attempts, departures, ended, time.time()))
        except Exception as error:
            if len(attempts) > 1:
                self._store(attempts[: len(attempts) // 2], [], set())
                self._store(attempts[len(attempts) // 2 :], departures, ended)
                return
            log.exception("cannot store a check", feed_id=attempts[0].feed.id if attempts else None)
            for attempt in attempts:
                # Each step down asks less of the database, and keeps the feed from being due again at once.
                if attempt.answer.outcome is Outcome.POSTPONED:
                    self._store([], departures, ended)
                    continue
                failure = Answer(Outcome.NOT_A_FEED, f"it could not be stored ({type(error).__name__})")
                attempt.answer = failure if attempt.reading else Answer(Outcome.POSTPONED)
                attempt.reading = None
                self._store(attempts, departures, ended)

    def _persist(self, write: Callable[[], None]) -> None:
        pause = 0.05
        while True:
            try:
                return write()
            except Unavailable as error:
                log.warning("results are waiting for the database", error=str(error))
                time.sleep(pause)
                pause = min(pause * 2, 2)
