"""Celery beat's schedulers: one for a cluster, and one that runs the same entries inside `feedwright run`."""

import threading
import time
from datetime import UTC, datetime
from typing import Any

from celery import Celery, beat, signals
from celery.schedules import schedstate
from kombu.exceptions import OperationalError
from redis import RedisError

from beat_schedule import BEAT_SCHEDULE, DISPATCH_BUSY, DISPATCH_IDLE
from crawler import threads
from crawler.cli import context
from crawler.log import log
from crawler.model import Unavailable
from crawler.scheduling.clock import SetbackDetector
from crawler.scheduling.cluster import BUSY_FOR, ClusterDispatcher
from crawler.services import Jobs
from tasks.app import TASK_PREFIX, app
from tasks.cluster_jobs import ClusterJobs

LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


class PromptScheduler(beat.Scheduler):
    """Runs each entry at once, and not a whole interval after the start. It keeps no state on disk."""

    # Celery's scheduler would open a connection to the broker of its own, and wait for it without limit.
    producer: Any = None
    _sent_jobs_at = -BUSY_FOR

    def setup_schedule(self) -> None:
        self._setbacks = SetbackDetector()
        self._make_all_due()

    def tick(self, *args: Any, **kwargs: Any) -> float:
        # Celery would wait until the clock had caught up with each entry's last run.
        if self._setbacks.clock_went_back():
            self._make_all_due()
        return min(super().tick(*args, **kwargs), DISPATCH_IDLE)

    @property
    def _has_jobs_coming(self) -> bool:
        return time.monotonic() - self._sent_jobs_at < BUSY_FOR

    def _dispatch_jobs(self, jobs: Jobs) -> None:
        if jobs.dispatch():
            self._sent_jobs_at = time.monotonic()

    def _make_all_due(self) -> None:
        entries = self.app.conf.beat_schedule
        self.update_from_dict({name: entry | {"last_run_at": LONG_AGO} for name, entry in entries.items()})
        self.populate_heap()


class DispatchingScheduler(PromptScheduler):
    """Sends the schedule's entries to the workers, and dispatches due feeds and jobs between them."""

    def setup_schedule(self) -> None:
        from tasks.checks import send_batch

        super().setup_schedule()
        services = context.start_process(cluster=True)
        self._jobs = ClusterJobs(services)
        self._dispatcher = ClusterDispatcher(services, send_batch)
        self._dispatcher.start()
        log.info("beat ready")

    def tick(self, *args: Any, **kwargs: Any) -> float:
        try:
            self._dispatcher.tick()
            if self._dispatcher.workers_take_jobs:
                self._dispatch_jobs(self._jobs)
        except (Unavailable, RedisError, OperationalError) as error:
            log.warning("cannot dispatch", error=str(error))
        next_dispatch = DISPATCH_BUSY if self._dispatcher.busy or self._has_jobs_coming else DISPATCH_IDLE
        try:
            return min(super().tick(*args, **kwargs), next_dispatch)
        except (RedisError, OperationalError) as error:
            log.warning("cannot send a periodic task", error=str(error))
            self._make_all_due()
            return DISPATCH_IDLE

    def is_due(self, entry: beat.ScheduleEntry) -> Any:
        # Only a worker can discard an expired task, so with none the queue would grow without limit.
        if not self._dispatcher.workers_take_jobs:
            return schedstate(is_due=False, next=DISPATCH_IDLE)
        return super().is_due(entry)

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        self.app.send_task(entry.task, entry.args, entry.kwargs, **entry.options)


class LocalScheduler(PromptScheduler):
    """Starts each entry's chore, and the jobs that are due, in this process, with no broker."""

    jobs: Jobs

    def tick(self, *args: Any, **kwargs: Any) -> float:
        try:
            self._dispatch_jobs(self.jobs)
        except Unavailable as error:
            log.warning("cannot dispatch jobs", error=str(error))
        return min(super().tick(*args, **kwargs), DISPATCH_BUSY if self._has_jobs_coming else DISPATCH_IDLE)

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        self.jobs.start_chore(entry.task.removeprefix(TASK_PREFIX))


def run_beat() -> None:
    # With a listener here, Celery leaves our logging as it is.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    app.Beat(quiet=True, redirect_stdouts=False).run()


def run_schedule_locally(jobs: Jobs, stop: threading.Event) -> None:
    local = Celery("feedwright", set_as_current=False)
    local.conf.beat_schedule = BEAT_SCHEDULE
    service = beat.Service(local, scheduler_cls=LocalScheduler)
    LocalScheduler.jobs = jobs
    threads.start("beat", service.start, essential=True)
    stop.wait()
    service.stop()
