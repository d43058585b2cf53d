"""Commands that limit what the crawler asks of publishers: opt-outs and host budgets."""

import time
from typing import Annotated

from typer import Argument, Option, Typer

from crawler.cli.app import app
from crawler.cli.context import open_services
from crawler.cli.output import AsJSON, print_json, print_table
from crawler.model import DAY, MINUTE, InvalidInput, NotFound
from crawler.policy.words import count, duration

optout = Typer(help="Stop or slow requests to a host and its subdomains.", no_args_is_help=True)
budget = Typer(help="Give a domain its own request budget.", no_args_is_help=True)
app.add_typer(optout, name="optout")
app.add_typer(budget, name="budget")

Domain = Annotated[str, Argument(help="A host name or an IP address.")]


@optout.command("add")
def add_optout(
    domain: Domain,
    by: Annotated[str | None, Option(help="Who asked.")] = None,
    why: Annotated[str | None, Option(help="Their reason.")] = None,
    min_interval: Annotated[
        int | None, Option(min=1, max=365 * DAY, metavar="SECONDS", help="Only slow its feeds down to this.")
    ] = None,
) -> None:
    """Record a publisher's wish. It takes effect within seconds."""
    from crawler.politeness.choices import domain_of, record_choice

    domain = domain_of(domain)
    feeds = record_choice(open_services().feeds, domain, min_interval=min_interval, requested_by=by, why=why)
    wish = f"is checked at most once in {duration(min_interval)}" if min_interval else "is opted out"
    print(f"{domain} {wish}: {count(feeds, 'feed')}")


@optout.command("remove")
def remove_optout(domain: Domain) -> None:
    """Undo an opt-out or a minimum interval."""
    from crawler.politeness.choices import domain_of, withdraw_choice

    domain = domain_of(domain)
    print(f"Removed the opt-out of {domain}: {count(withdraw_choice(open_services().feeds, domain), 'feed')}")


@optout.command("list")
def list_optouts(as_json: AsJSON = False) -> None:
    """List the opt-outs and minimum intervals."""
    from crawler.politeness import optouts
    from crawler.store import views

    with open_services().db.read() as tx:
        rows = [row._asdict() | {"created_at": views.rfc3339(row.created_at)} for row in optouts.listed(tx)]
    if as_json:
        print_json(rows)
        return
    for row in rows:
        row["wish"] = (
            f"at most once in {duration(row['min_interval'])}" if row["min_interval"] else "opted out"
        )
    columns = ("domain", "wish", "created_at", "requested_by", "why")
    print_table(
        ("DOMAIN", "WISH", "SINCE", "ASKED BY", "WHY"), ([row[name] for name in columns] for row in rows)
    )


@budget.command("set")
def set_budget(
    domain: Domain,
    rate: Annotated[float, Option(help="Requests a minute.")],
    concurrency: Annotated[int | None, Option(min=1, max=100, help="Requests at a time.")] = None,
) -> None:
    """Override the budget of the registrable domain that a host belongs to."""
    from crawler.store import hosts

    services = open_services()
    if not 1 / MINUTE <= rate <= 10**9:
        raise InvalidInput("--rate must be a number of requests a minute, and at least one an hour")
    name = _budget_host(domain)
    with services.db.write() as tx:
        hosts.set_budget(tx, name, rate, concurrency)
        hosts.apply_budget_now(tx, name, services.settings.host_rate, time.time())
    print(f"{name} gets {rate:g} requests a minute" + (f", {concurrency} at a time" if concurrency else ""))


@budget.command("remove")
def remove_budget(domain: Domain) -> None:
    """Return a domain to the default budget."""
    from crawler.store import hosts

    name = _budget_host(domain)
    services = open_services()
    with services.db.write() as tx:
        if name not in {host.name for host in hosts.with_budgets(tx)}:
            raise NotFound(f"{name} has no budget of its own")
        hosts.set_budget(tx, name, None, None)
        hosts.apply_budget_now(tx, name, services.settings.host_rate, time.time())
    print(f"{name} has the default budget")


@budget.command("list")
def list_budgets(as_json: AsJSON = False) -> None:
    """List the domains with budgets of their own."""
    from crawler.store import hosts

    services = open_services()
    with services.db.read() as tx:
        rows = [
            {
                "domain": host.name,
                "rate": host.rate,
                "concurrency": host.concurrency or services.settings.host_concurrency,
            }
            for host in hosts.with_budgets(tx)
        ]
    if as_json:
        print_json(rows)
    else:
        print_table(
            ("DOMAIN", "A MINUTE", "AT A TIME"),
            ((r["domain"], f"{r['rate']:g}", r["concurrency"]) for r in rows),
        )


def _budget_host(domain: str) -> str:
    from crawler.policy.urls import budget_host
    from crawler.politeness.choices import domain_of

    return budget_host(domain_of(domain))
