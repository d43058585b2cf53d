"""Commands that crawl and serve."""

import signal
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crawler.cli import context
from crawler.cli.app import command
from crawler.cli.printing import note
from crawler.cli.subscribe import add_feeds, import_file, is_file
from crawler.model import LOCAL_READER, Unavailable
from crawler.policy.words import count

# The kinds of job that `poll` does. Hubs and webhooks need a process that stays.
JOBS_OF_POLL = ("close_gap", "walk_archive", "fetch_article", "announce_edit", "pair_merged")


@command
def run(
    sources: Annotated[list[str] | None, Argument(metavar="[URL or FILE]...")] = None,
    is_demo: Annotated[bool, Option("--demo", help="Crawl built-in sample sites, and keep nothing.")] = False,
) -> None:
    """Subscribe to what is given, then schedule, fetch and serve in this process, showing new entries."""
    from crawler import threads
    from crawler.cli.samples import Demo
    from crawler.cli.watch import watching
    from crawler.jobs.dispatch import LocalJobs
    from crawler.scheduling import fleet
    from crawler.store import installation
    from crawler.web.server import Server
    from crawler.worker.local import crawl

    demo = Demo() if is_demo else None
    services, stop = context.start_process(quiet=True), _stop_on_signal()
    if services.settings.redis_url:
        context.require_redis(services)
    jobs = services.jobs = LocalJobs(services)
    server = Server(services, any_port_if_taken=True)
    if services.settings.redis_url:
        with services.db.write() as tx:
            installation.put(tx, fleet.ALONE_SINCE, str(time.time()))
    if demo:
        demo.subscribe(services)
    for source in sources or ():
        if is_file(source):
            import_file(services, Path(source), LOCAL_READER)
        else:
            add_feeds(services, LOCAL_READER, [source])
    threads.start("web", server.run, essential=True)
    threads.start("schedule", lambda: context.wiring.run_schedule(jobs, stop), essential=True)
    if demo:
        demo.explain(server.url, services.api_token)
    else:
        _explain(server.url)
    with watching(services, show_entries=True):
        crawl(services, stop, until_done=False, exit_when_stuck=True)
    jobs.close()
    if demo:
        demo.close()
    context.exit_now(services)


def _explain(url: str) -> None:
    note(f"Serving on {url}. Ctrl-C stops, and loses nothing.")
    note(f"The API is described at {url}/docs, and the operator's pages are at {url}/operator.")
    note("To sign in, give any user name, and as the password the token that `feedwright token` prints.")


@command
def poll() -> None:
    """Check everything that is due, fetch any archive or article that was asked for, then exit."""
    from crawler.cli.watch import watching
    from crawler.jobs.dispatch import LocalJobs
    from crawler.maintenance.housekeeping import keep_house
    from crawler.store import progress
    from crawler.worker.local import crawl

    services = context.start_process(quiet=True)
    keep_house(services)
    with watching(services, show_entries=False) as watch:
        jobs = LocalJobs(services)
        has_jobs = partial(jobs.keep_going, JOBS_OF_POLL)
        crawl(services, _stop_on_signal(), until_done=True, exit_when_stuck=True, also_busy=has_jobs)
        jobs.close()
    print(watch.summary)
    with services.db.read() as tx:
        if due := progress.count_due(tx, time.time()):
            note(f"Still due: {count(due, 'feed')} (paused host, no network, or taken by another process)")
    context.exit_now(services)


@command
def serve() -> None:
    """Serve the API, the WebSub callback and the pages. Run as many as you like."""
    from crawler.jobs.dispatch import LocalJobs
    from crawler.web.server import Server

    context.require_shared_database()
    services = context.start_process()
    if services.settings.redis_url:
        # The API serves while Redis is down, so only a Redis that can never work stops the start.
        with suppress(Unavailable):
            context.require_redis(services)
        services.jobs = context.wiring.cluster_jobs(services)
    else:
        services.jobs = LocalJobs(services)
        services.parse_limiter.start_watchdog(services.settings.parse_timeout)
    _stop_on_signal()  # Uvicorn raises the signal again once it has stopped, and that must not be fatal.
    Server(services).run()
    context.exit_now(services)


@command
def migrate() -> None:
    """Create or upgrade the database's schema."""
    db = context.open_services(check_schema=False).db
    before = db.revision()
    db.migrate()
    print(f"The schema is at revision {db.revision()}")
    if before and before != db.revision():
        if db.admits_code_for(before):
            print("The previous version can still run on it.")
        else:
            print("The previous version cannot run on it: stop any of its processes that are left.")


def _stop_on_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
