"""Checking a feed that may be what kills its workers, alone in a process that can be killed."""

import multiprocessing
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from crawler.checking.check import Attempt, check
from crawler.checking.parsing import ParseRoom
from crawler.fetch.errors import FetchError
from crawler.log import configure_logging
from crawler.model import Answer, Feed, Outcome
from crawler.politeness.budgets import PATIENCE, Gate
from crawler.services import Services
from crawler.settings import Settings
from crawler.store.leases import Visit

# A crashed batch brings hundreds of innocent feeds here, and each process costs 100 MB.
_at_once = threading.Semaphore(3)


def check_alone(services: Services, feed: Feed, egress: str, gate: Gate) -> Attempt:
    settings = services.settings
    # Forked from a clean server, which has done the imports once.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "crawler.fetch.client"])
    with _at_once:
        started_at = time.time()
        entered = False
        with suppress(FetchError):
            entered = gate.enter(float("inf"))
        if not entered:
            return Attempt(feed, Answer(Outcome.POSTPONED), started_at)
        ours, theirs = context.Pipe(duplex=False)
        visit = gate.visit._replace(ready_at=0)
        child = context.Process(target=_child, args=(settings, feed, egress, visit, theirs), daemon=True)
        try:
            child.start()
            theirs.close()
            if ours.poll(settings.fetch_timeout + settings.parse_timeout + PATIENCE):
                attempt: Attempt = ours.recv()
                attempt.held = 0
                return attempt
        except EOFError:
            pass
        finally:
            ours.close()
            gate.leave()
            if child.pid:
                child.kill()
                child.join()
    error = "reading it kills or hangs the process (FEEDWRIGHT_PARSE_TIMEOUT)"
    return Attempt(feed, Answer(Outcome.CRASHED, error), started_at, time.time() - started_at)


def _child(settings: Settings, feed: Feed, egress: str, visit: Visit, parent: Connection) -> None:
    configure_logging(settings.log_level)
    services, room = Services(settings), ParseRoom()
    services.budgets.hold(visit)
    room.exit_unless_called_again(settings.fetch_timeout + settings.parse_timeout)
    parent.send(check(services, feed, services.clients[egress].fetch, room))
