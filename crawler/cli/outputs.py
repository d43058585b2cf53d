"""Commands that make, list and revoke outputs."""

from typing import Annotated

from typer import Argument, Option, Typer

from crawler.cli.app import app
from crawler.cli.context import open_services
from crawler.cli.options import AsJSON, Limit, OfFeed, OfFolder, OfReader
from crawler.cli.printing import print_fields, print_json, show_pages

output = Typer(help="Publish entries as Atom and JSON Feed.", no_args_is_help=True)
app.add_typer(output, name="output")


@output.command("add")
def add_output(
    feed: Annotated[str | None, Option("--feed", metavar="FEED", help="This feed's entries.")] = None,
    reader: Annotated[str | None, Option(metavar="ID", help="Or those of all this reader's feeds.")] = None,
    folder: OfFolder = None,
    as_json: AsJSON = False,
) -> None:
    """Make an output. Its addresses need no token, and are shown only this once."""
    from crawler.outputs import manage
    from crawler.subscriptions.filters import parse_folder

    services = open_services()
    served_at = f"http://{services.settings.listen}"
    made = manage.create(services, served_at, feed=feed, reader=reader, folder=parse_folder(folder, reader))
    if as_json:
        print_json([made])
    else:
        print_fields({"Output": made["id"], "Atom": made["atom_url"], "JSON Feed": made["json_url"]})


@output.command("list")
def list_outputs(
    feed: OfFeed = None, reader: OfReader = None, limit: Limit = None, as_json: AsJSON = False
) -> None:
    """List outputs, without their addresses."""
    from crawler.outputs import manage

    with open_services().db.read() as tx:
        show_pages(
            lambda last, size: manage.page(
                tx, after=last["id"] if last else "", limit=size, feed=feed, reader=reader
            ),
            limit,
            as_json,
            ("ID", "FEED", "READER", "FOLDER", "CREATED"),
            lambda row: (row["id"], row["feed"], row["reader"], "/".join(row["folder"]), row["created_at"]),
        )


@output.command("remove")
def remove_output(output_id: Annotated[str, Argument(metavar="ID")]) -> None:
    """Make an output's addresses stop working."""
    from crawler.outputs import manage

    manage.revoke(open_services(), output_id)
    print(f"Removed output {output_id}")
