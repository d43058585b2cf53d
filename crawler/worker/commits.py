"""Getting results into the database, and finding the feed whose result it will not take.

A failed commit does not say whose fault it is. PostgreSQL hangs up both when it restarts and when it is sent
a statement that is too large. So after a failure the database is tried with a write that involves no feed.
While that fails too, the results wait. Once it works and the results still fail, they are halved until one
is left. That one is stored as a failed check, and the others as they are.
"""

import time
from collections.abc import Callable
from functools import partial

from crawler.checking.attempt import Attempt
from crawler.checking.record import HostRelease, record
from crawler.log import log
from crawler.model import MINUTE, Answer, DiskFull, Outcome, Unavailable
from crawler.policy.rules import Policy
from crawler.scheduling.troubles import Cause, Troubles
from crawler.store.database import Database

# How often a single result is tried, while the database takes other writes, before it counts as refused.
TRIES_ALONE = 2
# When the documents of this many feeds in a row are refused, the fault is more likely the database's.
SEVERAL_FEEDS = 3
# Such a feed is not blamed, and is fetched again after this many seconds.
REFETCH_AFTER = 5 * MINUTE


class Committer:
    def __init__(self, db: Database, policy: Policy, troubles: Troubles) -> None:
        self._db = db
        self._policy = policy
        self._troubles = troubles
        # The feeds whose documents were refused since any was last stored. One feed may be refused often.
        self._refused_in_a_row: set[int] = set()

    def store(self, attempts: list[Attempt], releases: list[HostRelease], ended_leases: set[int]) -> None:
        """The releases commit after the attempts, or their feeds would be claimed again while still due."""
        if not self._try_to_record(attempts, releases, ended_leases, tries=1):
            return
        refused = self._store_all_but_refused(sorted(attempts, key=lambda each: each.answer.size))
        # If other feeds' documents have just been stored, the database is surely not at fault.
        others_were_stored = sum(bool(each.reading) for each in attempts) > len(refused)
        for attempt, error in refused:
            self._store_in_its_place(attempt, error, others_were_stored=others_were_stored)
        while failure := self._try_to_record([], releases, ended_leases, TRIES_ALONE):
            if not isinstance(failure, Unavailable):
                raise failure  # The process exits, and its leases then expire, which frees the hosts.

    def write(self, change: Callable[[], None], tries: int = TRIES_ALONE) -> Exception | None:
        """Waits for as long as the database is to blame. Returns the error if it refuses just this change."""
        pause = 0.05
        while True:
            try:
                with self._troubles.using_database("store"):
                    change()
                return None
            except Unavailable as error:
                log.warning("results are waiting for the database", error=str(error))
                # The traceback would keep the failed statement's parameters, which may be huge, in memory.
                failure = error.with_traceback(None)
                failure.__cause__ = failure.__context__ = None
            except Exception as error:
                return error
            while True:
                time.sleep(pause)
                pause = min(pause * 2, 2)
                if self._takes_writes():
                    break
            if not isinstance(failure, DiskFull):  # A small write may fit where the results do not.
                tries -= 1
            if not tries:
                self._troubles.clear(Cause.DATABASE, "store")
                return failure

    def _takes_writes(self) -> bool:
        try:
            with self._troubles.using_database("trial write"):
                self._db.require_writable()
                with self._db.write():
                    pass  # A process whose clock is wrong may commit nothing.
        except Unavailable:
            return False
        return True

    def _try_to_record(
        self, attempts: list[Attempt], releases: list[HostRelease], ended_leases: set[int], tries: int
    ) -> Exception | None:
        commit = partial(record, self._db, self._policy, attempts, releases, ended_leases)
        error = self.write(lambda: commit(time.time()), tries)
        if error is None and self._refused_in_a_row and any(attempt.reading for attempt in attempts):
            self._refused_in_a_row.clear()
            self._troubles.clear(Cause.DATABASE, "documents")
        return error

    def _store_all_but_refused(self, attempts: list[Attempt]) -> list[tuple[Attempt, Exception]]:
        """Store attempts that have failed together in halves. Returns those that fail alone too.

        They come in order of size. Each failure may take a timeout, so a huge document is set apart at once.
        """
        refused = []
        sizes = [attempt.answer.size for attempt in attempts]
        is_huge = bool(sizes) and sizes[-1] > sum(sizes[:-1])
        middle = len(attempts) - 1 if is_huge else len(attempts) // 2
        for half in filter(None, [attempts[:middle], attempts[middle:]]):
            failure = self._try_to_record(half, [], set(), tries=TRIES_ALONE if len(half) == 1 else 1)
            if failure and len(half) == 1:
                refused.append((half[0], failure))
            elif failure:
                refused += self._store_all_but_refused(half)
        return refused

    def _store_in_its_place(self, attempt: Attempt, error: Exception, *, others_were_stored: bool) -> None:
        """Store a failed check, or else a postponement, so that the feed is not due again at once."""
        log.error("cannot store a check", feed_id=attempt.feed.id, host=attempt.feed.host, exc_info=error)
        substitutes = [Answer(Outcome.POSTPONED, retry_after=REFETCH_AFTER)]
        if attempt.reading and (others_were_stored or self._is_to_blame(attempt, error)):
            why = "the database fails on it" if isinstance(error, Unavailable) else type(error).__name__
            substitutes.insert(0, Answer(Outcome.NOT_A_FEED, f"it could not be stored ({why})"))
        attempt.reading = None
        for answer in substitutes:
            attempt.answer = answer
            if not self._try_to_record([attempt], [], set(), tries=1):
                return

    def _is_to_blame(self, attempt: Attempt, error: Exception) -> bool:
        self._refused_in_a_row.add(attempt.feed.id)
        if len(self._refused_in_a_row) < SEVERAL_FEEDS:
            return True
        why = str(error) if isinstance(error, Unavailable) else type(error).__name__
        detail = f"can store no feed's entries, most lately those of feed {attempt.feed.id}: {why}"
        self._troubles.report(Cause.DATABASE, detail, activity="documents", lasts=REFETCH_AFTER + MINUTE)
        return False
