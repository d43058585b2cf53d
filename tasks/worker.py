"""A worker process: Celery takes the tasks, and one Checker does the fetching for all of them."""

import os
import socket
import threading
import time
from typing import Any

from celery import Task, bootsteps, signals
from redis import ConnectionError

from crawler import threads
from crawler.cli import context
from crawler.jobs.runner import RENEW_EVERY, Runner
from crawler.log import log
from crawler.scheduling import fleet
from crawler.worker.cluster import ClusterWorker
from tasks.app import app
from tasks.cluster_jobs import ClusterJobs

# After SIGTERM: how long fetches and jobs may go on, and when the process ends whatever it is doing.
# The Compose file and the systemd units allow 30 seconds.
GRACE = 10.0
EXIT_WITHIN = 23.0
# A worker that cannot work puts a task back this many times, this many seconds apart, before dropping it.
MOST_PUT_BACKS = 10
PUT_BACK_AFTER = 0.5

_worker: ClusterWorker | None = None
_runner: Runner | None = None


def this_worker() -> ClusterWorker:
    assert _worker, "tasks run only in a worker"
    return _worker


def job_runner() -> Runner:
    assert _runner, "tasks run only in a worker"
    return _runner


def leave_to_another_worker(task: "Task[Any, Any]") -> None:
    """Raises Celery's `Retry`, unless the task has been round so often that no worker seems fit."""
    if task.request.retries < MOST_PUT_BACKS:
        time.sleep(PUT_BACK_AFTER)
        raise task.retry(countdown=0, max_retries=MOST_PUT_BACKS)


class CrawlerStep(bootsteps.Step):
    """Gives a Celery worker its checker and its queues, whether `feedwright` or `celery` has started it."""

    def __init__(self, parent: Any, egress: str = "default", browser: bool = False, **options: Any) -> None:
        global _worker, _runner
        super().__init__(parent, **options)
        services = context.start_process(cluster=True)
        services.jobs = ClusterJobs(services)
        self._worker = _worker = ClusterWorker(services, parent.hostname, egress, browser=browser)
        self._runner = _runner = Runner(services)
        self._stopping = threading.Event()
        self._celery_stopped = threading.Event()
        app.amqp.queues.select(self._worker.queues)
        threads.start("stop", self._stop_when_asked, essential=True)
        threads.start("job leases", self._renew_job_leases, essential=True)

        signals.worker_ready.connect(self._start_heartbeats, weak=False)
        signals.task_received.connect(lambda **_: self._worker.note_task_received(), weak=False)
        signals.worker_shutting_down.connect(lambda **_: self._stopping.set(), weak=False)
        signals.worker_shutdown.connect(self._wait_for_exit, weak=False)

    def _start_heartbeats(self, sender: Any, **_: Any) -> None:
        """The sender is Celery's consumer, which connects afresh after a connection error in its loop."""

        def fail() -> None:
            if not self._stopping.is_set():
                raise ConnectionError("tasks are waiting in Redis, and none arrives")

        self._worker.start_heartbeats(reconnect=lambda: sender.call_soon(fail))

    def _renew_job_leases(self) -> None:
        while True:
            time.sleep(RENEW_EVERY / 2)
            self._runner.renew_leases()

    def _stop_when_asked(self) -> None:
        self._stopping.wait()
        # In a thread of its own, because a database or Redis that has gone silent could hold it for ever.
        threads.start("wind-down", self._wind_down).join(EXIT_WITHIN)
        log.info("worker stopped", worker=self._worker.name)
        os._exit(0)

    def _wind_down(self) -> None:
        grace_ends_at = time.monotonic() + GRACE
        self._runner.stop()
        self._worker.stop(GRACE)
        # Celery would wait for running jobs without limit. Another worker takes those over.
        self._celery_stopped.wait(max(grace_ends_at - time.monotonic(), 1))
        self._runner.abandon()

    def _wait_for_exit(self, **_: Any) -> None:
        """If Celery has stopped of its own accord, it goes on to exit with its error."""
        self._celery_stopped.set()
        if self._stopping.is_set():
            time.sleep(EXIT_WITHIN)


def run_worker(egress: str, *, browser: bool, name: str | None) -> None:
    name = name or f"{fleet.queue_for(egress, browser=browser)}.{os.getpid()}"
    # With a listener here, Celery leaves our logging as it is.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    worker = app.Worker(
        hostname=f"{name}@{socket.gethostname()}",
        egress=egress,
        browser=browser,
        heartbeat_interval=10,
        without_mingle=True,
        without_gossip=True,
        quiet=True,
    )
    worker.start()
    # Only an error of Celery's own leads here. Its threads must not keep a useless process alive.
    os._exit(1)
