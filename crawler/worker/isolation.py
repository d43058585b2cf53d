"""Checking a feed that may be what kills its workers, alone in a process that can be killed."""

import multiprocessing
import threading
import time
from multiprocessing.connection import Connection

from crawler.checking.attempt import Attempt
from crawler.checking.check import check
from crawler.fetch.errors import FetchError
from crawler.formats.guard import ParseLimiter
from crawler.log import configure_logging
from crawler.model import Answer, Feed, Outcome
from crawler.policy.rate_limits import Allowance
from crawler.politeness.budgets import PATIENCE, HostBudget
from crawler.services import Services
from crawler.settings import Settings
from crawler.store.leases import Visit

# What a child has found: the attempt, and the rate limit that the host stated.
Report = tuple[Attempt | None, Allowance | None]

# Every feed of a crashed batch comes here, which may be hundreds, and each process costs 100 MB.
_subprocess_slots = threading.Semaphore(3)


def check_in_subprocess(settings: Settings, feed: Feed, egress: str, budget: HostBudget) -> Attempt:
    with _subprocess_slots:
        started_at = time.time()
        # The child cannot share this process's budget, so its turn at the host is taken here.
        try:
            has_turn = budget.start_request(give_up_at=float("inf"))
        except FetchError:
            has_turn = False
        if not has_turn:
            return Attempt(feed, Answer(Outcome.POSTPONED), started_at)
        try:
            attempt, allowance = _run_child(settings, feed, egress, budget.visit._replace(ready_at=0))
            budget.note_allowance(allowance)
        finally:
            budget.end_request()
    if attempt is None:
        error = "reading it kills or hangs the process (FEEDWRIGHT_PARSE_TIMEOUT)"
        return Attempt(feed, Answer(Outcome.CRASHED, error), started_at, time.time() - started_at)
    # What it reserved was the child's memory, not ours.
    attempt.reserved_bytes = 0
    return attempt


def _run_child(settings: Settings, feed: Feed, egress: str, visit: Visit) -> Report:
    """Both are None if the child dies or hangs."""
    # Forking a process that has threads is unsafe. The fork server has none, and has done the imports once.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "crawler.fetch.client"])
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_child, args=(settings, feed, egress, visit, sender), daemon=True)
    try:
        child.start()
        sender.close()
        if not receiver.poll(settings.fetch_timeout + settings.parse_timeout + PATIENCE):
            return None, None
        report: Report = receiver.recv()
        return report
    except EOFError:
        return None, None
    finally:
        receiver.close()
        if child.pid:
            child.kill()
            child.join()


def _child(settings: Settings, feed: Feed, egress: str, visit: Visit, parent: Connection) -> None:
    configure_logging(settings.log_level)
    services = Services(settings)
    budget = services.budgets.hold(visit)
    parse_limiter = ParseLimiter()
    # In case the parent dies first, and cannot kill this process.
    parse_limiter.start_watchdog(settings.fetch_timeout + settings.parse_timeout).reset()
    attempt = check(services.db, settings, feed, services.clients[egress].fetch, parse_limiter)
    parent.send((attempt, budget.allowance))
