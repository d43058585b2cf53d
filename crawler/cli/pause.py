"""Commands that stop and restart the crawl, or a part of it, without stopping any process."""

import time
from typing import Annotated

from typer import Option

from crawler.cli.app import command
from crawler.cli.context import open_services
from crawler.cli.output import note, plain
from crawler.model import InvalidInput, NotFound
from crawler.policy.pauses import Pause, Scope

LONGEST_REASON = 500

Egress = Annotated[str | None, Option(metavar="NAME", help="Only this egress.")]
Host = Annotated[str | None, Option(metavar="DOMAIN", help="Only the registrable domain of this host.")]


@command
def pause(
    egress: Egress = None,
    host: Host = None,
    reason: Annotated[str, Option("--reason", "--why", help="Shown by `status` and to the operator.")] = "",
) -> None:
    """Stop making requests: all of them, those from one egress, or those to one host. Webhooks go on."""
    from crawler.store import pauses

    services = open_services()
    scope, name = _subject(egress, host)
    if scope is Scope.EGRESS and name not in services.egresses:
        raise InvalidInput(
            f"FEEDWRIGHT_EGRESSES has no egress {name!r}: it has {', '.join(services.egresses)}"
        )
    if len(reason) > LONGEST_REASON:
        raise InvalidInput(f"--reason may have up to {LONGEST_REASON} characters")
    with services.db.write() as tx, pauses.editing(tx) as paused:
        added = paused.add(scope, name, reason, time.time())
    print(f"Paused {_describe(added)}")


@command
def resume(egress: Egress = None, host: Host = None) -> None:
    """Undo the `pause` that had the same options. Hosts come back gradually, each at its usual pace."""
    from crawler.store import hosts, pauses

    services = open_services()
    scope, name = _subject(egress, host)
    now = time.time()
    with services.db.write() as tx, pauses.editing(tx) as paused:
        lifted = paused.find(scope, name)
        if lifted is None:
            in_force = ", ".join(each.subject for each in paused.in_force) or "nothing"
            raise NotFound(f"there is no such pause; paused now: {in_force}")
        nothing_ran = scope is not Scope.HOST and all(paused.stopping(egress=e) for e in services.egresses)
        paused.lift(lifted, now, nothing_ran=nothing_ran)
        if scope is Scope.HOST:
            hosts.note_pause_ended(tx, name, now)
    print(f"Resumed {lifted.subject}")
    for remaining in paused.in_force:
        note(f"Still paused: {_describe(remaining)}")


def _subject(egress: str | None, host: str | None) -> tuple[Scope, str]:
    from crawler.policy.urls import budget_host
    from crawler.politeness.choices import domain_of

    if egress is not None and host is not None:
        raise InvalidInput("give --egress or --host, not both")
    if egress is not None:
        return Scope.EGRESS, egress
    if host is not None:
        return Scope.HOST, budget_host(domain_of(host))
    return Scope.EVERYTHING, ""


def _describe(pause: Pause) -> str:
    return pause.subject + (f": {plain(pause.reason)}" if pause.reason else "")
