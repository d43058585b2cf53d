"""Commands that register and remove webhooks."""

from typing import Annotated

from typer import Argument, Option, Typer

from crawler.cli.app import app
from crawler.cli.context import open_services
from crawler.cli.options import AsJSON, OfFeed, OfFolder, OfReader, OfTypes, WithBackfill
from crawler.cli.printing import print_fields, print_json, print_table

webhook = Typer(help="Have events posted to an app.", no_args_is_help=True)
app.add_typer(webhook, name="webhook")


@webhook.command("add")
def add_webhook(
    url: Annotated[str, Argument(help="Where to post.")],
    after: Annotated[str | None, Option(metavar="CURSOR", help="Start after this event, not now.")] = None,
    types: OfTypes = None,
    feed: OfFeed = None,
    reader: OfReader = None,
    folder: OfFolder = None,
    backfill: WithBackfill = True,
    as_json: AsJSON = False,
) -> None:
    """Register a webhook. Its secret is shown only this once."""
    from crawler.delivery.manage import register
    from crawler.subscriptions.filters import event_filter

    services = open_services()
    with services.db.read() as tx:
        wanted = event_filter(tx, types, feed, reader, folder, backfill)
    made = register(services, url, after, wanted)
    if as_json:
        print_json([made])
    else:
        print_fields({"Webhook": made["id"], "URL": made["url"], "Secret": made["secret"]})


@webhook.command("list")
def list_webhooks(as_json: AsJSON = False) -> None:
    """Show each webhook's filter, and how its deliveries are going."""
    from crawler.delivery import queries

    with open_services().db.read() as tx:
        found = queries.every(tx)
    if as_json:
        print_json(found)
        return
    columns = ("id", "state", "lag_events", "url", "types", "feed", "reader", "folder", "last_error")
    shown = [each | {"types": ",".join(each["types"]), "folder": "/".join(each["folder"])} for each in found]
    header = ("ID", "STATE", "BEHIND", "URL", "TYPES", "FEED", "READER", "FOLDER", "ERROR")
    print_table(header, ([each[column] for column in columns] for each in shown))


@webhook.command("remove")
def remove_webhook(webhook_id: Annotated[str, Argument(metavar="ID")]) -> None:
    """Stop posting to a webhook, and forget it."""
    from crawler.delivery import queries

    with open_services().db.write() as tx:
        queries.remove(tx, webhook_id)
    print(f"Removed webhook {webhook_id}")
