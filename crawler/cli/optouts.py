"""Commands that record what publishers have asked: opt-outs and minimum intervals."""

from typing import Annotated

from typer import Argument, Option, Typer

from crawler.cli.app import app
from crawler.cli.context import open_services
from crawler.cli.options import AsJSON
from crawler.cli.printing import print_json, print_table
from crawler.model import DAY
from crawler.policy.words import count, duration

optout = Typer(help="Stop or slow requests to a host and its subdomains.", no_args_is_help=True)
app.add_typer(optout, name="optout")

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
    """Record a publisher's choice. It takes effect within seconds."""
    from crawler.politeness.choices import domain_of, record_choice

    domain = domain_of(domain)
    feeds = record_choice(open_services().feeds, domain, min_interval=min_interval, requested_by=by, why=why)
    effect = f"is checked at most once in {duration(min_interval)}" if min_interval else "is opted out"
    print(f"{domain} {effect}: {count(feeds, 'feed')}")


@optout.command("remove")
def remove_optout(domain: Domain) -> None:
    """Undo an opt-out or a minimum interval."""
    from crawler.politeness.choices import domain_of, withdraw_choice

    domain = domain_of(domain)
    print(f"Removed the opt-out of {domain}: {count(withdraw_choice(open_services().feeds, domain), 'feed')}")


@optout.command("list")
def list_optouts(as_json: AsJSON = False) -> None:
    """List the opt-outs and minimum intervals."""
    from crawler.politeness import choices

    rows = choices.listed(open_services().db)
    if as_json:
        print_json(rows)
        return
    lines = [
        (row["domain"], _describe(row["min_interval"]), row["created_at"], row["requested_by"], row["why"])
        for row in rows
    ]
    print_table(("DOMAIN", "CHOICE", "SINCE", "ASKED BY", "WHY"), lines)


def _describe(min_interval: int | None) -> str:
    return f"at most once in {duration(min_interval)}" if min_interval else "opted out"
