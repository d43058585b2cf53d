"""Work that is not a feed check, by name, and running it in this process."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pkgutil import resolve_name
from typing import Any

from crawler.log import log
from crawler.model import FeedwrightError
from crawler.services import Services

# Each is `function(services, **payload)`. They are imported when first run, so that none slows a start.
JOBS = {
    "housekeeping": "crawler.maintenance.housekeeping:keep_house",
    "review_hubs": "crawler.websub.review:review_hubs",
    "ask_hub": "crawler.websub.hubs:ask_hub",
    "take_push": "crawler.websub.pushes:take_push",
    "deliver_webhooks": "crawler.delivery.deliver:deliver_webhooks",
    "validate": "crawler.publishers.validator:validate",
    "check_proof": "crawler.publishers.proof:check_proof",
    "find_feeds": "crawler.content.discovery:find_feeds",
    "fetch_article": "crawler.content.articles:fetch_article",
    "fetch_icon": "crawler.content.icons:fetch_icon",
}


def run_job(services: Services, name: str, payload: Mapping[str, Any]) -> Any:
    return resolve_name(JOBS[name])(services, **payload)


class LocalJobs:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._threads = ThreadPoolExecutor(32, thread_name_prefix="job")

    def call(self, name: str, *, near: str | None = None, **payload: Any) -> Any:
        return run_job(self._services, name, payload)

    def submit(self, name: str, *, near: str | None = None, **payload: Any) -> None:
        self._start(name, payload)

    def repeat(self, schedule: Mapping[str, float], stop: threading.Event) -> None:
        """Run each named job every so many seconds, until stopped."""
        due = dict.fromkeys(schedule, 0.0)
        running: dict[str, Future[None]] = {}
        while not stop.wait(max(min(due.values()) - time.monotonic(), 0)):
            for name in [name for name, at in due.items() if at <= time.monotonic()]:
                due[name] = time.monotonic() + schedule[name]
                if name not in running or running[name].done():
                    running[name] = self._start(name, {})

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _start(self, name: str, payload: Mapping[str, Any]) -> Future[None]:
        def run() -> None:
            try:
                run_job(self._services, name, payload)
            except FeedwrightError as error:
                log.warning("job failed", job=name, error=str(error))
            except Exception:
                log.exception("job crashed", job=name)

        return self._threads.submit(run)
