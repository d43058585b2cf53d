"""Commands that stop and restart the crawl, or a part of it, without stopping any process."""

from typing import Annotated

from typer import Option

from crawler.cli.app import command
from crawler.cli.context import open_services
from crawler.cli.printing import note, plain
from crawler.policy.pauses import Pause

Egress = Annotated[str | None, Option(metavar="NAME", help="Only this egress.")]
Host = Annotated[str | None, Option(metavar="DOMAIN", help="Only the registrable domain of this host.")]


@command
def pause(
    egress: Egress = None,
    host: Host = None,
    reason: Annotated[str, Option("--reason", "--why", help="Shown by `status` and to the operator.")] = "",
) -> None:
    """Stop making requests: all of them, those from one egress, or those to one host. Webhooks go on."""
    from crawler.politeness import pausing

    services = open_services()
    added = pausing.pause(services.db, services.egresses, egress, host, reason)
    print(f"Paused {_describe(added)}")


@command
def resume(egress: Egress = None, host: Host = None) -> None:
    """Undo the `pause` that had the same options. Hosts come back gradually, each at its usual pace."""
    from crawler.politeness import pausing

    services = open_services()
    print(f"Resumed {pausing.resume(services.db, services.egresses, egress, host).subject}")
    for remaining in pausing.in_force(services.db):
        note(f"Still paused: {_describe(remaining)}")


def _describe(pause: Pause) -> str:
    return pause.subject + (f": {plain(pause.reason)}" if pause.reason else "")
