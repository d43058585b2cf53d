"""Renewing a process's leases for as long as it is fit to finish their batches."""

import time
from collections.abc import Callable

from crawler.formats.guard import Watchdog
from crawler.log import log
from crawler.model import Unavailable
from crawler.store import leases
from crawler.store.database import Database
from crawler.worker.batches import RunningBatches

# Seconds for which a lease lasts until its first renewal. It is short because the start may have been
# committed while its answer was lost, and then nobody is working on the batch.
FIRST_TERM = 45.0


class LeaseRenewer:
    def __init__(self, db: Database, batches: RunningBatches, lease_seconds: float) -> None:
        self._db = db
        self._batches = batches
        self._lease_seconds = lease_seconds
        self._renewed_at = time.monotonic()

    def run(self, can_store_results: Callable[[], bool], watchdog: Watchdog | None) -> None:
        """Renew until results can no longer be stored.

        After that the leases run out, so that other workers get the hosts. The watchdog is reset by this
        loop alone, so it then ends the process.
        """
        pause = min(self._lease_seconds / 8, 1)
        if watchdog:
            pause = min(pause, watchdog.timeout / 4)
        while can_store_results():
            if self._batches.busy.is_set():
                if watchdog:
                    watchdog.reset()
                time.sleep(pause)
                self.renew_if_due()
            else:
                if watchdog:
                    watchdog.rest()
                self._batches.busy.wait(5)

    def renew_if_due(self) -> None:
        # Renewing after a quarter of a lease's time leaves the rest for trying again.
        if time.monotonic() - self._renewed_at < min(self._lease_seconds, FIRST_TERM) / 4:
            return
        running = self._batches.by_lease()
        if not running:
            return
        try:
            with self._db.write() as tx:
                renewed = leases.renew(tx, running, time.time() + self._lease_seconds)
        except Unavailable as error:
            log.warning("cannot renew leases", error=str(error))
            return
        self._renewed_at = time.monotonic()
        for lease in running.keys() - renewed:
            running[lease].lease_lost = True
