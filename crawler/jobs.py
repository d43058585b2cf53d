"""Work that is not a feed check, by name, and running it in this process."""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from crawler.log import log
from crawler.model import FeedwrightError, Unavailable
from crawler.services import Services
from crawler.worker.threads import other_work

# A job that has had no turn after this many seconds is refused.
LONGEST_WAIT = 60.0


@dataclass(frozen=True, slots=True)
class Job:
    # Called as `function(services, **payload)`, and imported when first run, so that none slows a start.
    function: str
    # How many of this job one process runs at once, and how many more may wait for a turn.
    most_running: int
    most_waiting: int = 200


# Each job has limits of its own, so a flood of one holds up neither the others nor the checks.
# Each also needs a task in `tasks/jobs.py`.
JOBS = {
    "housekeeping": Job("crawler.maintenance.housekeeping:keep_house", 1, most_waiting=0),
    "review_hubs": Job("crawler.websub.review:review_hubs", 1, most_waiting=0),
    "deliver_webhooks": Job("crawler.delivery.deliver:deliver_webhooks", 1, most_waiting=0),
    "start_archive_turns": Job("crawler.archives.walking:start_turns", 1, most_waiting=0),
    "walk_archive": Job("crawler.archives.walking:take_turn", 16),
    "ask_hub": Job("crawler.websub.hubs:ask_hub", 16),
    "take_push": Job("crawler.websub.pushes:take_push", 8),
    "validate": Job("crawler.publishers.validator:validate", 16),
    "check_proof": Job("crawler.publishers.proof:check_proof", 8),
    "find_feeds": Job("crawler.content.discovery:find_feeds", 32),
    "fetch_article": Job("crawler.content.articles:fetch_article", 32),
    "fetch_icon": Job("crawler.content.icons:fetch_icon", 16),
}
# Enough for every job that may be running or waiting. Threads are started only when they are needed.
JOB_THREADS = sum(job.most_running + job.most_waiting for job in JOBS.values())


class Busy(Unavailable):
    """A job was refused, because too many of its kind are under way."""


class JobLimit:
    def __init__(self, name: str, job: Job) -> None:
        self._name = name
        self._running = threading.Semaphore(job.most_running)
        self._admitted = threading.Semaphore(job.most_running + job.most_waiting)

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._holding(self._admitted, timeout=0), self._holding(self._running, timeout=LONGEST_WAIT):
            yield

    @contextmanager
    def _holding(self, semaphore: threading.Semaphore, timeout: float) -> Iterator[None]:
        if not semaphore.acquire(timeout=timeout):
            raise Busy(f"too many requests of this kind ({self._name}) are under way; try again later")
        try:
            yield
        finally:
            semaphore.release()


class LocalJobs:
    """Runs jobs in this process, each within its limits."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._limits = {name: JobLimit(name, job) for name, job in JOBS.items()}
        self._threads = ThreadPoolExecutor(JOB_THREADS, thread_name_prefix="job")

    def run(self, name: str, payload: Mapping[str, Any]) -> Any:
        with self._limits[name].turn(), other_work.counted():
            return resolve_name(JOBS[name].function)(self._services, **payload)

    def call(self, name: str, *, near: str | None = None, **payload: Any) -> Any:
        return self.run(name, payload)

    def submit(self, name: str, *, near: str | None = None, **payload: Any) -> None:
        self._threads.submit(self._run_and_log, name, payload)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _run_and_log(self, name: str, payload: Mapping[str, Any]) -> None:
        try:
            self.run(name, payload)
        except Busy:
            log.debug("job skipped", job=name)
        except FeedwrightError as error:
            log.warning("job failed", job=name, error=str(error))
        except Exception:
            log.exception("job crashed", job=name)
