"""Commands that give a host or a server its own budget of requests."""

from typing import Annotated

from typer import Argument, Option, Typer

from crawler.cli.app import app
from crawler.cli.context import open_services
from crawler.cli.options import AsJSON
from crawler.cli.printing import print_json, print_table, relative
from crawler.policy.servers import default_budget

budget = Typer(help="Give a domain or a server its own request budget.", no_args_is_help=True)
app.add_typer(budget, name="budget")

Name = Annotated[
    str,
    Argument(help="A host name or an IP address. With --server, an address or a range such as 192.0.2.0/24."),
]
IsServer = Annotated[bool, Option("--server", help="For each address, whichever hosts it serves.")]


@budget.command("set")
def set_budget(
    name: Name,
    rate: Annotated[float, Option(help="Requests a minute.")],
    concurrency: Annotated[int | None, Option(help="Requests at a time.")] = None,
    server: IsServer = False,
) -> None:
    """Override the budget of the registrable domain that a host belongs to, or of a server."""
    from crawler.politeness import overrides

    services = open_services()
    set_for = overrides.set_for_server if server else overrides.set_for_host
    made = set_for(services.db, services.settings, name, rate, concurrency)
    address = made["server"] or ""
    whose = made["domain"] or (f"Each server in {address}" if "/" in address else f"The server {address}")
    print(f"{whose} gets {rate:g} requests a minute" + (f", {concurrency} at a time" if concurrency else ""))
    usual = default_budget(services.settings.host_rate, services.settings.host_concurrency)
    if not server and (rate > usual.rate or (concurrency or 0) > usual.concurrency):
        print(
            f"Each of its addresses is still held to {usual.rate:g} a minute"
            f" and {usual.concurrency} at a time, unless `budget set --server` gives it more."
        )


@budget.command("remove")
def remove_budget(name: Name, server: IsServer = False) -> None:
    """Return a domain or a server to the default budget."""
    from crawler.politeness import overrides

    services = open_services()
    if server:
        print(f"Removed the server budget of {overrides.remove_for_server(services.db, name)}")
    else:
        print(f"{overrides.remove_for_host(services.db, services.settings, name)} has the default budget")


@budget.command("list")
def list_budgets(as_json: AsJSON = False) -> None:
    """List the domains and servers with budgets of their own, and the domains that 429s have slowed."""
    from crawler.politeness import overrides

    services = open_services()
    rows = overrides.listed(services.db, services.settings)
    if as_json:
        print_json(rows)
        return
    header = ["DOMAIN", "A MINUTE", "AT A TIME"]
    lines: list[list[object]] = [
        [row["domain"] or f"server {row['server']}", f"{row['rate']:g}", row["concurrency"]] for row in rows
    ]
    if any("slowed_until" in row for row in rows):
        header.append("SLOWED BY 429")
        for line, row in zip(lines, rows, strict=True):
            until = row.get("slowed_until")
            line.append(f"back to {row['usual_rate']:g} {relative(until)}" if until else None)
    print_table(header, lines)
