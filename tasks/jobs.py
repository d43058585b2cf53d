"""A task for each job of `crawler.jobs`. `key` says where in Redis its payload waits: see `remote.py`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import Task, current_task

from crawler.jobs import Busy
from crawler.log import log
from crawler.model import FeedwrightError
from tasks import remote
from tasks.app import app
from tasks.worker import leave_to_another_worker, local_jobs, this_worker


class PeriodicTask(Task):  # type: ignore[type-arg]
    """Shows in Flower only when it crashes. These run every few seconds, and would bury the checks."""

    send_events = False

    def on_failure(self, error: Exception, task_id: str, args: Any, kwargs: Any, details: Any) -> None:
        self.send_event("task-received", name=self.name)
        self.send_event("task-started")
        self.send_event("task-failed", exception=repr(error))


@app.task(name="feedwright.housekeeping", base=PeriodicTask)
def housekeeping() -> None:
    _run_periodic("housekeeping")


@app.task(name="feedwright.review_hubs", base=PeriodicTask)
def review_hubs() -> None:
    _run_periodic("review_hubs")


@app.task(name="feedwright.deliver_webhooks", base=PeriodicTask)
def deliver_webhooks() -> None:
    _run_periodic("deliver_webhooks")


@app.task(name="feedwright.start_archive_turns", base=PeriodicTask)
def start_archive_turns() -> None:
    _run_periodic("start_archive_turns")


@app.task(name="feedwright.walk_archive")
def walk_archive(key: str) -> Any:
    return _run_requested("walk_archive", key)


@app.task(name="feedwright.ask_hub")
def ask_hub(key: str) -> Any:
    return _run_requested("ask_hub", key)


@app.task(name="feedwright.take_push")
def take_push(key: str) -> Any:
    return _run_requested("take_push", key)


@app.task(name="feedwright.validate")
def validate(key: str) -> Any:
    return _run_requested("validate", key)


@app.task(name="feedwright.check_proof")
def check_proof(key: str) -> Any:
    return _run_requested("check_proof", key)


@app.task(name="feedwright.find_feeds")
def find_feeds(key: str) -> Any:
    return _run_requested("find_feeds", key)


@app.task(name="feedwright.fetch_article")
def fetch_article(key: str) -> Any:
    return _run_requested("fetch_article", key)


@app.task(name="feedwright.fetch_icon")
def fetch_icon(key: str) -> Any:
    return _run_requested("fetch_icon", key)


def _run_periodic(name: str) -> None:
    worker = this_worker()
    if not worker.runs_jobs:
        leave_to_another_worker(current_task)
        return
    with _hiding_crash(name):
        try:
            local_jobs().run(name, {})
        except Busy:
            log.debug("job skipped: its last run has not ended", job=name)
        except FeedwrightError as error:
            log.warning("job failed", job=name, error=str(error))


def _run_requested(name: str, key: str) -> Any:
    worker = this_worker()
    if not worker.runs_jobs:
        leave_to_another_worker(current_task)
        return "no worker could take it"
    with _hiding_crash(name):
        return remote.work_on(worker.services.redis, local_jobs(), name, key)


@contextmanager
def _hiding_crash(name: str) -> Iterator[None]:
    """Flower would show an error's message as it is, and that may quote a private URL."""
    try:
        yield
    except Exception as error:
        log.exception("job crashed", job=name)
        raise RuntimeError(f"{type(error).__name__}: see the worker's log") from None
