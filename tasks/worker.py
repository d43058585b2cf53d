"""A worker process: Celery takes the tasks, and one Checker does the fetching for all of them."""

import os
import socket
import threading
import time
from dataclasses import replace
from typing import Any

from celery import signals
from redis import RedisError

from crawler.fetch.sockets import check_egress
from crawler.jobs import JOBS
from crawler.log import log
from crawler.model import InvalidInput, Unavailable
from crawler.scheduling import fleet
from crawler.scheduling.refreshes import retry_refused
from crawler.services import Services
from crawler.worker.checker import Checker
from tasks.app import CHECK_FEEDS, app, job_task
from tasks.jobs import ClusterJobs, work_on

# Tasks only hand work over or wait, so these threads are cheap, and a push never queues behind a batch.
TASK_THREADS = 64
# How long a task waits to report on its batch. Slow hosts go on after it has returned.
REPORT_WITHIN = 2.0
GRACE = 10.0


def run_worker(services: Services, egress: str, *, browser: bool, name: str | None) -> None:
    if egress not in services.egresses:
        raise InvalidInput(
            f"FEEDWRIGHT_EGRESSES has no egress {egress!r}: it has {', '.join(services.egresses)}"
        )
    services.egresses = {egress: services.egresses[egress]}
    services.jobs = ClusterJobs(services)
    check_egress(services.egresses[egress])
    retry_refused(services)
    fetch = None
    if browser:
        from crawler.fetch.browser import Browser

        fetch = Browser(services.clients[egress], services.settings).fetch
    checker = Checker(
        services.db,
        services.settings,
        services.clients,
        services.budgets,
        browser=fetch,
        exit_when_stuck=True,
    )
    queue = fleet.queue_for(egress, browser=browser)
    node = f"{name or f'{queue}.{os.getpid()}'}@{socket.gethostname()}"
    pulse = _Pulse(services, checker, fleet.Heartbeat(node, egress, browser, False, 0, 0, 0))
    _register_tasks(services, checker, pulse)

    stopper = threading.Thread(target=checker.stop, args=(GRACE,))
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_ready.connect(lambda **_: pulse.start(), weak=False)
    signals.worker_shutting_down.connect(lambda **_: None if stopper.ident else stopper.start(), weak=False)
    worker = app.Worker(
        hostname=node,
        queues=[queue] if browser else [queue, fleet.JOBS_QUEUE],
        pool="threads",
        concurrency=TASK_THREADS,
        task_events=True,
        heartbeat_interval=10,
        without_mingle=True,
        without_gossip=True,
        quiet=True,
    )
    worker.start()
    if stopper.ident:
        stopper.join()
    log.info("worker stopped", worker=node)


def _register_tasks(services: Services, checker: Checker, pulse: "_Pulse") -> None:
    @app.task(name=CHECK_FEEDS, shared=False)
    def check_feeds(lease: int, feeds: int) -> dict[str, int] | str:
        try:
            work = checker.accept(lease)
        except Unavailable as error:
            log.warning("cannot start a batch", error=str(error))
            pulse.cut_off = True
            return "the database is unavailable: the batch will be claimed again"
        checker.progressed.set()
        if work is None:
            return "nothing to do: the lease has ended, or another worker has it"
        finished = work.done.wait(REPORT_WITHIN)
        outcomes = dict(work.outcomes)
        rest = feeds - sum(outcomes.values())
        return outcomes | ({"handed_back" if finished else "under_way": rest} if rest else {})

    for job in JOBS:

        @app.task(name=job_task(job), shared=False)
        def work(key: str | None = None, *, job: str = job) -> Any:
            try:
                return work_on(services, job, key)
            except Exception as error:
                # Flower would show the message as it is, and it may quote a private URL.
                log.exception("job crashed", job=job)
                raise RuntimeError(f"{type(error).__name__}: see the worker's log") from None


class _Pulse(threading.Thread):
    """Tells dispatch that this worker is alive, and how much room it has as soon as that changes."""

    def __init__(self, services: Services, checker: Checker, heartbeat: fleet.Heartbeat) -> None:
        super().__init__(name="pulse", daemon=True)
        self._services, self._checker, self._heartbeat = services, checker, heartbeat
        self.cut_off = False

    def run(self) -> None:
        checker, heartbeat = self._checker, self._heartbeat
        log.info("worker ready", worker=heartbeat.worker, egress=heartbeat.egress)
        while True:
            if self.cut_off:
                self._wait_for_database()
            checker.progressed.clear()
            resting = checker.is_resting(heartbeat.egress)
            try:
                now = replace(
                    heartbeat, resting=resting, capacity=checker.capacity, held=checker.held, at=time.time()
                )
                fleet.announce(self._services.redis, now)
            except RedisError as error:
                log.warning("cannot send a heartbeat", error=str(error))
            time.sleep(0.05)
            checker.progressed.wait(fleet.HEARTBEAT_EVERY)

    def _wait_for_database(self) -> None:
        """With no heartbeat meanwhile, or this worker would look well while it dropped every batch."""
        while self.cut_off:
            try:
                with self._services.db.write():
                    self.cut_off = False
            except Unavailable as error:
                log.warning("waiting for the database", error=str(error))
                time.sleep(fleet.HEARTBEAT_EVERY)
