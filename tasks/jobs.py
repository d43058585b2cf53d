"""A task for each kind of job and each chore of `crawler.jobs.kinds`, so that Flower lists them by name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import Task

from beat_schedule import BEAT_SCHEDULE
from crawler.jobs.kinds import CHORES, KINDS
from tasks.app import TASK_PREFIX, app
from tasks.worker import job_runner, leave_to_another_worker, this_worker


class PeriodicTask(Task):  # type: ignore[type-arg]
    """Shows in Flower only when it crashes. These run every few seconds, and would bury the checks."""

    send_events = False

    def on_failure(self, error: Exception, task_id: str, args: Any, kwargs: Any, details: Any) -> None:
        self.send_event("task-received", name=self.name)
        self.send_event("task-started")
        self.send_event("task-failed", exception=repr(error))


def take_turn(task: "Task[Any, Any]", /, lease: int, **from_newer_versions: Any) -> Any:
    """Work on the leased lane's jobs for a while, and report how many came to each outcome."""
    if not this_worker().runs_jobs:
        leave_to_another_worker(task)
        return "no worker could take it: the lane will be leased again"
    with _hiding_crash():
        outcomes = job_runner().take_turn(task.name.removeprefix(TASK_PREFIX), lease)
    if "crashed" in outcomes:
        raise RuntimeError(f"{outcomes}: see the worker's log")
    return outcomes


def do_chore(task: "Task[Any, Any]", /, **from_newer_versions: Any) -> Any:
    if not this_worker().runs_jobs:
        leave_to_another_worker(task)
        return "no worker could take it"
    with _hiding_crash():
        return job_runner().do_chore(task.name.removeprefix(TASK_PREFIX))


@contextmanager
def _hiding_crash() -> Iterator[None]:
    """Flower would show an error's message as it is, and that may quote a private URL."""
    try:
        yield
    except Exception as error:
        raise RuntimeError(f"{type(error).__name__}: see the worker's log") from None


for kind in KINDS:
    app.task(name=TASK_PREFIX + kind, bind=True)(take_turn)
for chore in CHORES:
    app.task(name=TASK_PREFIX + chore, bind=True, base=PeriodicTask if chore in BEAT_SCHEDULE else Task)(
        do_chore
    )
