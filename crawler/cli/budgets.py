"""Commands that give a host or a server its own budget of requests."""

import time
from ipaddress import ip_network
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from crawler.cli.app import app
from crawler.cli.context import open_services
from crawler.cli.output import AsJSON, print_json, print_table
from crawler.model import MINUTE, InvalidInput, NotFound
from crawler.policy.servers import Network, default_budget, server_at

if TYPE_CHECKING:
    from crawler.services import Services

budget = Typer(help="Give a domain or a server its own request budget.", no_args_is_help=True)
app.add_typer(budget, name="budget")

MOST_AT_A_HOST = 100
MOST_AT_A_SERVER = 10_000

Name = Annotated[
    str,
    Argument(help="A host name or an IP address. With --server, an address or a range such as 192.0.2.0/24."),
]
IsServer = Annotated[bool, Option("--server", help="For each address, whichever hosts it serves.")]


@budget.command("set")
def set_budget(
    name: Name,
    rate: Annotated[float, Option(help="Requests a minute.")],
    concurrency: Annotated[
        int | None, Option(min=1, max=MOST_AT_A_SERVER, help="Requests at a time.")
    ] = None,
    server: IsServer = False,
) -> None:
    """Override the budget of the registrable domain that a host belongs to, or of a server."""
    if not 1 / MINUTE <= rate <= 10**9:
        raise InvalidInput("--rate must be a number of requests a minute, and at least one an hour")
    services = open_services()
    whose = (_set_for_servers if server else _set_for_host)(services, name, rate, concurrency)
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
    print(_remove_for_servers(name) if server else _remove_for_host(name))


@budget.command("list")
def list_budgets(as_json: AsJSON = False) -> None:
    """List the domains and servers with budgets of their own."""
    from crawler.politeness import queries
    from crawler.store import hosts

    services = open_services()
    usual_concurrency = services.settings.host_concurrency
    with services.db.read() as tx:
        domains = hosts.with_budgets(tx)
        servers = queries.budgets(tx, default_budget(services.settings.host_rate, usual_concurrency))
    rows: list[dict[str, object]] = [
        {"domain": host.name, "rate": host.rate, "concurrency": host.concurrency or usual_concurrency}
        for host in domains
    ]
    rows += [{"domain": None, "server": _shown(network), **own._asdict()} for network, own in servers.items()]
    if as_json:
        print_json(rows)
        return
    lines = [
        (row["domain"] or f"server {row['server']}", f"{row['rate']:g}", row["concurrency"]) for row in rows
    ]
    print_table(("DOMAIN", "A MINUTE", "AT A TIME"), lines)


def _set_for_host(services: "Services", typed: str, rate: float, concurrency: int | None) -> str:
    from crawler.store import hosts

    if (concurrency or 0) > MOST_AT_A_HOST:
        raise InvalidInput(f"--concurrency can be {MOST_AT_A_HOST} at most for a host")
    name = _budget_host(typed)
    with services.db.write() as tx:
        hosts.set_budget(tx, name, rate, concurrency)
        hosts.apply_budget_now(tx, name, services.settings.host_rate, time.time())
    return name


def _remove_for_host(typed: str) -> str:
    from crawler.store import hosts

    name = _budget_host(typed)
    services = open_services()
    with services.db.write() as tx:
        if name not in {host.name for host in hosts.with_budgets(tx)}:
            raise NotFound(f"{name} has no budget of its own")
        hosts.set_budget(tx, name, None, None)
        hosts.apply_budget_now(tx, name, services.settings.host_rate, time.time())
    return f"{name} has the default budget"


def _set_for_servers(services: "Services", typed: str, rate: float, concurrency: int | None) -> str:
    from crawler.politeness import queries
    from crawler.store import hosts

    network = _network(typed)
    with services.db.write() as tx:
        queries.set_budget(tx, network, rate, concurrency)
        hosts.end_deferrals(tx, time.time())
    return f"The server {_shown(network)}" if network.num_addresses == 1 else f"Each server in {network}"


def _remove_for_servers(typed: str) -> str:
    from crawler.politeness import queries
    from crawler.store import hosts

    network = _network(typed)
    with open_services().db.write() as tx:
        if not queries.remove_budget(tx, network):
            raise NotFound(f"{_shown(network)} has no server budget of its own")
        hosts.end_deferrals(tx, time.time())
    return f"Removed the server budget of {_shown(network)}"


def _budget_host(typed: str) -> str:
    from crawler.policy.urls import budget_host, is_address
    from crawler.politeness.choices import domain_of

    address, _, prefix = typed.partition("/")
    if prefix.isdigit() and is_address(address):
        raise InvalidInput("a range of addresses needs --server")
    return budget_host(domain_of(typed))


def _network(typed: str) -> Network:
    from crawler.policy.urls import quoted

    text = typed.strip().strip("[]")
    try:
        return ip_network(text if "/" in text else server_at(text), strict=False)
    except ValueError as error:
        problem = f"--server takes an IP address or a range such as 192.0.2.0/24, not {quoted(typed)}"
        raise InvalidInput(problem) from error


def _shown(network: Network) -> str:
    return str(network.network_address if network.num_addresses == 1 else network)
