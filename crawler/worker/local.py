"""The pipeline in one process: a plain loop in place of beat and the queue."""

import threading
import time

from crawler.fetch.sockets import check_egress
from crawler.log import log
from crawler.model import MINUTE, Unavailable
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.scheduling.refreshes import retry_refused
from crawler.services import Services
from crawler.store import leases
from crawler.worker.checker import Checker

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
    checker = Checker(services, exit_when_stuck=exit_when_stuck)
    try:
        while not stop.is_set():
            checker.progressed.clear()
            try:
                if not _tick(services, checker) and until_done:
                    return
            except Unavailable as error:
                if until_done:
                    raise
                log.warning("cannot dispatch", error=str(error))
            checker.progressed.wait(IDLE_TICK)
    finally:
        checker.stop(GRACE)


def _tick(services: Services, checker: Checker) -> bool:
    """Dispatch once, and say whether any work is left."""
    was_idle, now = checker.idle, time.time()
    awake = [name for name in services.egresses if not checker.is_resting(name)]
    batches = dispatch(services, [Pool(name, checker.room // len(awake)) for name in awake], now)
    for batch in batches:
        checker.accept(batch.lease)
    if batches or not was_idle:
        return True
    with services.db.read() as tx:
        return bool(awake) and leases.waits_for_budget(tx, now, paused_until=now + MINUTE)
