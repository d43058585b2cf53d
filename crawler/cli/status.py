"""Commands for whoever runs the installation."""

import time
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit

from crawler.cli.app import command
from crawler.cli.context import open_services
from crawler.cli.options import AsJSON
from crawler.cli.printing import note, plain, print_fields, print_json, print_table, relative
from crawler.model import InvalidInput
from crawler.policy.words import count, duration

if TYPE_CHECKING:
    from crawler.monitor.records import Overview

BARS = "▁▂▃▄▅▆▇█"


@command
def status(as_json: AsJSON = False) -> None:
    """Show the lag, the throughput, each egress, the busiest, paused and slowed hosts, and what fails."""
    from crawler.monitor.overview import notable_hosts
    from crawler.web.operator_report import report, status_as_json

    services, now = open_services(), time.time()
    if as_json:
        print_json([status_as_json(services, now, serving=False)])
        return
    view, webhooks, websub, _ = report(services, now, serving=False)
    _print_problems(view)
    _print_summary(view, webhooks, websub)
    _print_tables(view, notable_hosts(services, now))


def _print_problems(view: "Overview") -> None:
    from crawler.monitor import words

    for problem in view.health.problems:
        print(f"{problem.effect.upper()}: {plain(problem.found)}. Fix: {problem.fix}.")
    for pause in view.pauses:
        print(f"PAUSED: {plain(words.pause(pause))}")
    if view.health.problems or view.pauses:
        print()


def _print_summary(view: "Overview", webhooks: dict[str, Any], websub: dict[str, Any]) -> None:
    from crawler.monitor import words

    states = ", ".join(f"{number:,} {state}" for state, number in view.schedule.states.items() if number)
    hour = view.checks_per_minute
    bars = "".join(BARS[ceil(checks * (len(BARS) - 1) / max(*hour, 1))] for checks in hour)
    print_fields(
        {
            "Feeds": f"{view.schedule.feeds:,}" + (f" ({states})" if states else ""),
            "Entries": f"{view.schedule.entries:,}",
            "Due": words.due(view),
            "Lag": duration(view.schedule.lag_seconds),
            "Budget wait": duration(view.schedule.budget_wait_seconds),
            "Capacity": words.capacity(view),
            "Last hour": f"{bars} {count(sum(hour), 'check')}",
            "Cluster": words.cluster(view),
            "Jobs": words.jobs(view),
            "WebSub": websub["summary"],
            "Webhooks": words.webhooks(webhooks),
            "Failing": ", ".join(f"{n:,} {cause}" for cause, n in view.causes.items()) or None,
            "Paused": count(view.hosts_paused, "host") if view.hosts_paused else None,
        }
    )


def _print_tables(view: "Overview", hosts: dict[str, Any]) -> None:
    from crawler.monitor.overview import RECENT_MINUTES
    from crawler.monitor.words import rate

    tables: dict[tuple[str, ...], list[tuple[object, ...]]] = {
        ("EGRESS", "HEALTH", "LAG", "WORKERS", f"ATTEMPTS IN {RECENT_MINUTES} MIN", "SUCCEEDED", "BLOCKED"): [
            (
                e.name,
                e.health,
                duration(e.lag_seconds),
                e.workers,
                e.attempts,
                e.succeeded,
                f"{e.block_rate:.1%}",
            )
            for e in view.egresses
        ],
        ("BUSIEST HOST", "FEEDS", "CHECKS A MINUTE", "BUDGET"): [
            (
                h["host"],
                "~" * h["estimated"] + str(h["feeds"]),
                rate(h["demand_per_minute"]),
                f"{h['budget_per_minute']:g}",
            )
            for h in hosts["busiest_hosts"]
        ],
        ("PAUSED HOST", "RESUMES", "FIRST FEED"): [
            (h["host"], relative(h["until"]), h["feed_id"]) for h in hosts["paused_hosts"]
        ],
        ("SLOWED HOST", "BUDGET", "USUAL BUDGET", "RECOVERS"): [
            (h["host"], f"{h['budget_per_minute']:g}", f"{h['usual_per_minute']:g}", relative(h["until"]))
            for h in hosts["slowed_hosts"]
        ],
    }
    for header, rows in tables.items():
        if rows:
            print()
            print_table(header, rows)


@command
def doctor(as_json: AsJSON = False) -> None:
    """Try the database, Redis, beat, each egress and the public URL, and say how to mend what fails."""
    from crawler.monitor.doctor import examine

    failed = False
    for finding in examine(open_services(check_schema=False)):
        failed |= finding.fix is not None
        if as_json:
            print_json([finding._asdict() | {"ok": finding.fix is None}])
            continue
        print(f"{'FAIL' if finding.fix else 'ok':<4}  {finding.part}: {plain(finding.found)}", flush=True)
        if finding.fix:
            print(f"      Fix: {finding.fix}")
    if failed:
        note("feedwright: some checks failed")
        raise Exit(1)


@command
def transfer(
    file: Annotated[
        Path | None, Argument(metavar="[SQLITE_FILE]", help="By default, the one that `run` makes.")
    ] = None,
) -> None:
    """Copy a SQLite database into the empty PostgreSQL one that FEEDWRIGHT_DATABASE_URL names."""
    from contextlib import closing

    from sqlalchemy import URL

    from crawler.maintenance import transfer
    from crawler.settings import Settings
    from crawler.store.database import Database

    target = open_services(check_schema=False).db
    if target.is_sqlite:
        raise InvalidInput("set FEEDWRIGHT_DATABASE_URL to the PostgreSQL database to copy into")
    file = file or Path(Settings(database_url="").database_url.removeprefix("sqlite:///"))
    if not file.is_file():
        raise InvalidInput(f"there is no file {file}")
    with closing(Database(URL.create("sqlite", database=str(file)).render_as_string())) as source:
        transfer.transfer(source, target, lambda table, rows: note(f"{table}: {count(rows, 'row')}"))
    print(f"Copied {plain(file)} to {target.name}. Ids, cursors and secrets are the same.")
