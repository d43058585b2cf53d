"""The command that tells a post's story."""

from typing import Annotated

from typer import Argument, Option

from crawler.cli.app import command
from crawler.cli.context import open_services
from crawler.cli.options import AsJSON
from crawler.cli.printing import plain, print_json


@command
def why(
    url: Annotated[str, Argument(metavar="URL", help="A post's link, or one that it used to have.")],
    reader: Annotated[str | None, Option(metavar="ID", help="Also say whether this reader has it.")] = None,
    as_json: AsJSON = False,
) -> None:
    """Say when and how a post was found and announced, or why it may not have been."""
    from crawler.explaining.why import why as explain

    with open_services().db.read() as tx:
        answer = explain(tx, url, reader)
    if as_json:
        print_json([answer])
        return
    print(plain(answer["summary"]))
    for feed in answer["feeds"]:
        print("\n" + "\n  ".join(map(plain, feed["sentences"])))
