"""Opening the services that a command works with."""

import atexit
import gc
import os
import platform
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from crawler.services import Jobs, Services

# The numbers by which glibc's `mallopt` knows the largest block in a fast bin, and the limit on heaps.
_M_MXFAST = 1
_M_ARENA_MAX = -8


@dataclass(frozen=True)
class Wiring:
    """What the console script knows and this package must not: the schedule, and how to reach workers."""

    run_schedule: Callable[["Jobs", threading.Event], None]
    cluster_jobs: Callable[["Services"], "Jobs"]


wiring: Wiring  # Set by the console script.
# The services that a short command has opened, each with its number of commits by then.
_opened: dict["Services", int] = {}


def open_services(*, check_schema: bool = True) -> "Services":
    # Importing makes many objects and no garbage, so collecting meanwhile only slows the start.
    gc.disable()
    from crawler.services import Services
    from crawler.settings import load_settings

    services = Services(load_settings())
    # SQLite folds its log into the main file when the last connection closes.
    atexit.register(services.db.close)
    if check_schema:
        services.db.require_schema()
    gc.freeze()
    gc.enable()
    _opened[services] = services.db.commits
    return services


def has_written() -> bool:
    """Whether the command has committed anything. Upgrading SQLite's schema on the way in does not count."""
    return any(services.db.commits > before for services, before in _opened.items())


def open_with_jobs() -> "Services":
    """For a command that makes requests: from a worker's egress if any is running, otherwise from here."""
    from crawler.jobs.dispatch import LocalJobs
    from crawler.log import configure_logging
    from crawler.scheduling import fleet

    services = open_services()
    configure_logging("error")
    services.jobs = LocalJobs(services)
    if services.settings.redis_url:
        require_redis(services)
        if fleet.live_workers(services.redis, time.time()):
            services.jobs = wiring.cluster_jobs(services)  # noqa: F821
    return services


@cache
def start_process(*, cluster: bool = False, quiet: bool = False) -> "Services":
    """For a command that runs for long. Celery's hooks call it again, and get the same services."""
    gc.disable()  # `open_services` says why, and turns it on again.
    from crawler.log import configure_logging, log
    from crawler.settings import load_settings, unknown_settings

    settings = load_settings()
    stated = "log_level" in settings.model_fields_set
    configure_logging("warning" if quiet and not stated else settings.log_level)
    # No refusal: after a rollback, the older version must start with the newer one's settings.
    for variable, fix in unknown_settings().items():
        log.warning("unknown setting", name=variable, fix=fix)
    if cluster:
        require_shared_database()
    services = open_services()
    del _opened[services]  # Crawling is no change that anyone has made.
    services.db.require_owner()
    _ = services.signer  # A bad key stops the process now, not at its first request.
    if cluster:
        require_redis(services)
    if settings.redis_url:
        _migrate_redis(services)
    _tune_interpreter()
    return services


def _migrate_redis(services: "Services") -> None:
    """Convert an older release's WebSub records. If Redis is down now, `review_hubs` converts them later."""
    from crawler.model import Unavailable
    from crawler.services import needing_redis
    from crawler.websub.migration import migrate

    with suppress(Unavailable), needing_redis():
        migrate(services)


def require_shared_database() -> None:
    """Without this, each process of a cluster would report ready on an empty SQLite file of its own."""
    from crawler.model import InvalidInput
    from crawler.settings import load_settings

    if load_settings().lacks_shared_database:
        raise InvalidInput(
            "FEEDWRIGHT_REDIS_URL is set but FEEDWRIGHT_DATABASE_URL is not: "
            "give every process of a cluster the same database"
        )


def require_redis(services: "Services") -> None:
    from crawler.services import needing_redis
    from crawler.store.redis_client import require_supported

    with needing_redis():
        require_supported(services.redis)


def _tune_interpreter() -> None:
    # Every thread that waits for the interpreter wakes once in each switch interval.
    sys.setswitchinterval(0.02)
    gc.set_threshold(50_000, 20, 20)
    if platform.libc_ver()[0] == "glibc":
        import ctypes

        mallopt = ctypes.CDLL(None).mallopt
        # glibc gives threads heaps of their own, each of which keeps the memory of its largest document.
        mallopt(_M_ARENA_MAX, 1)
        # The sanitiser frees thousands of small blocks. glibc would keep those in "fast bins" for reuse,
        # only to merge them all again at the next large request.
        mallopt(_M_MXFAST, 0)
    # Each fetch in flight holds a socket or two, and the usual soft limit is 1,024 or less.
    with suppress(ImportError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10240)), hard))


def exit_now(services: "Services") -> NoReturn:
    """Everything is stored or handed back: do not wait for abandoned fetches and name lookups."""
    services.db.close()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
