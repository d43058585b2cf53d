"""The pipeline in one process: a plain loop in place of beat and the queue."""

import threading
import time

from crawler.fetch.sockets import check_egress
from crawler.log import log
from crawler.model import MINUTE, Unavailable
from crawler.scheduling.clock import SetbackDetector, free_hosts_after_setback
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.scheduling.refreshes import retry_refused
from crawler.services import Services
from crawler.store import leases
from crawler.worker.checker import Checker

# Seconds between dispatches while no result comes in.
IDLE_TICK = 0.5
# After being asked to stop, how long fetches in flight may go on.
GRACE = 2.0


def crawl(
    services: Services, stop: threading.Event, *, until_done: bool, exit_when_stuck: bool = False
) -> None:
    """Check feeds as they come due, until stopped or, if asked, until none is left that could start soon."""
    for egress in services.egresses.values():
        check_egress(egress)
    retry_refused(services)
    checker = Checker(
        services.db, services.settings, services.clients, services.budgets, exit_when_stuck=exit_when_stuck
    )
    setbacks = SetbackDetector()
    try:
        while not stop.is_set():
            checker.progressed.clear()
            try:
                if setbacks.clock_went_back():
                    free_hosts_after_setback(services.db, services.settings)
                work_left = _dispatch_once(services, checker)
                if until_done and not work_left:
                    return
            except Unavailable as error:
                if until_done:
                    raise
                log.warning("cannot dispatch", error=str(error))
            checker.progressed.wait(IDLE_TICK)
    finally:
        checker.stop(GRACE)


def _dispatch_once(services: Services, checker: Checker) -> bool:
    """Returns whether any work is left."""
    # Asked first: a batch that ends during the dispatch may leave feeds that this dispatch did not see.
    was_busy = not checker.idle
    now = time.time()
    egresses = [name for name in services.egresses if not checker.is_resting(name)]
    pools = [Pool(name, checker.capacity // len(egresses)) for name in egresses]
    batches = dispatch(services.db, services.settings, pools, now)
    for batch in batches:
        checker.accept(batch.lease)
    if batches or was_busy:
        return True
    if not egresses:
        return False
    with services.db.read() as tx:
        return leases.waits_for_budget(tx, now, paused_until=now + MINUTE)
