"""The pipeline in one process: a plain loop in place of beat and the queue."""

import math
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from crawler.fetch.sockets import check_egress
from crawler.log import log
from crawler.model import MINUTE, Unavailable
from crawler.policy.pauses import Scope
from crawler.scheduling import standalone
from crawler.scheduling.clock import SetbackDetector, free_hosts_after_setback
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.scheduling.fleet import Heartbeat
from crawler.scheduling.refreshes import retry_refused
from crawler.services import Services
from crawler.store import leases, pauses
from crawler.store.database import Database
from crawler.worker.checker import Checker

# Seconds between dispatches while no result comes in.
IDLE_TICK = 0.5
# After being asked to stop, how long fetches in flight may go on.
GRACE = 2.0


def crawl(
    services: Services,
    stop: threading.Event,
    *,
    until_done: bool,
    exit_when_stuck: bool = False,
    also_busy: Callable[[], bool] = lambda: False,
) -> None:
    """Check feeds as they come due, until stopped or, if asked, until none is left that could start soon."""
    for egress in services.egresses.values():
        check_egress(egress)
    retry_refused(services.feeds, services.settings.allow_networks)
    checker = Checker(services, exit_when_stuck=exit_when_stuck)
    setbacks = SetbackDetector()
    announced_at = -math.inf
    try:
        while not stop.is_set():
            checker.progressed.clear()
            try:
                if time.monotonic() - announced_at >= standalone.HEARTBEAT_EVERY:
                    _announce(services.db, [_heartbeat(checker, egress) for egress in services.egresses])
                    announced_at = time.monotonic()
                checker.probe_database()
                if setbacks.clock_went_back():
                    free_hosts_after_setback(services.db, services.settings)
                work_left = _dispatch_once(services, checker)
                if until_done and not work_left and not also_busy():
                    return
            except Unavailable as error:
                if until_done:
                    raise
                log.warning("cannot dispatch", error=str(error))
            checker.progressed.wait(IDLE_TICK)
    finally:
        checker.stop(GRACE)
        with suppress(Unavailable):
            _announce(services.db, [])


def _heartbeat(checker: Checker, egress: str) -> Heartbeat:
    return Heartbeat(
        worker=f"{os.getpid()}@{socket.gethostname()}",
        egress=egress,
        resting=checker.troubles.is_resting(egress),
        held=checker.held,
        at=time.time(),
        trouble=checker.troubles.worst(egress),
    )


def _announce(db: Database, heartbeats: list[Heartbeat]) -> None:
    with db.write() as tx:
        standalone.announce(tx, heartbeats)


def _dispatch_once(services: Services, checker: Checker) -> bool:
    """Returns whether any work is left."""
    # Asked first: a batch that ends during the dispatch may leave feeds that this dispatch did not see.
    was_busy = not checker.idle
    now = time.time()
    egresses = [name for name in services.egresses if not checker.troubles.is_resting(name)]
    pools = [Pool(name, math.ceil(checker.capacity / len(egresses))) for name in egresses]
    batches = dispatch(services.db, services.settings, pools, now)
    for batch in batches:
        checker.accept(batch.lease)
    if batches or was_busy:
        return True
    with services.db.read() as tx:
        paused = pauses.load(tx)
        if all(paused.stopping(egress=egress) for egress in egresses):
            return False
        return leases.waits_for_budget(tx, now, paused_until=now + MINUTE, paused=paused.names(Scope.HOST))
