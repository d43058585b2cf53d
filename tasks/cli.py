"""The `feedwright` command: the crawler's commands, and the cluster's. Celery is imported only for those."""

import threading
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crawler.cli import app as commands
from crawler.cli import context

if TYPE_CHECKING:
    from crawler.services import Jobs, Services


@commands.command
def beat() -> None:
    """Dispatch due feeds and periodic jobs to the workers. Running two is harmless."""
    context.start_process(cluster=True)
    from tasks.beat import run_beat

    run_beat()


@commands.command
def worker(
    egress: Annotated[str, Option(metavar="NAME", help="One of FEEDWRIGHT_EGRESSES.")] = "default",
    browser: Annotated[bool, Option("--browser", help="Try challenge pages in Chromium instead.")] = False,
    name: Annotated[
        str | None, Option(help="A name that stays the same across restarts, for Flower.")
    ] = None,
) -> None:
    """Check feeds from one egress. Start one for each core."""
    context.start_process(cluster=True)
    from tasks.worker import run_worker

    run_worker(egress, browser=browser, name=name)


@commands.command
def flower(
    listen: Annotated[str, Option(metavar="HOST:PORT", help="Where to serve.")] = "127.0.0.1:5555",
) -> None:
    """Watch workers, queues and tasks in Flower. Sign in as `feedwright` with the API token."""
    services = context.start_process(cluster=True)
    from tasks.flower import run_flower

    run_flower(services, listen)


def _cluster_jobs(services: "Services") -> "Jobs":
    from tasks.cluster_jobs import ClusterJobs

    return ClusterJobs(services)


def _run_schedule(jobs: "Jobs", stop: threading.Event) -> None:
    from tasks.beat import run_schedule_locally

    run_schedule_locally(jobs, stop)


def main() -> None:
    context.wiring = context.Wiring(_run_schedule, _cluster_jobs)
    commands.main()
