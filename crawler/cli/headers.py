"""A feed's own headers on the command line."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crawler.cli.app import command
from crawler.cli.context import open_services
from crawler.model import InvalidInput
from crawler.policy.headers import Headers, checked

HeaderOptions = Annotated[
    list[str] | None,
    Option(
        "--header",
        "-H",
        metavar="'NAME: VALUE'",
        help="Send this to the feed's origin. Repeat for several. @FILE or @- reads one from each line.",
    ),
]


def read_headers(options: list[str] | None) -> Headers:
    lines = [line for option in options or () for line in _lines(option)]
    if not all(":" in line for line in lines):
        raise InvalidInput("write a header as 'NAME: VALUE'")
    return checked(line.partition(":")[::2] for line in lines)


def _lines(option: str) -> list[str]:
    """A file keeps the secret out of the shell's history and the list of processes."""
    if not option.startswith("@"):
        return [option]
    try:
        data = sys.stdin.buffer.read() if option == "@-" else Path(option[1:]).read_bytes()
    except OSError as error:
        raise InvalidInput(f"cannot read {option[1:]}: {error.strerror}") from error
    return list(filter(str.strip, data.decode("utf-8-sig", "replace").splitlines()))


@command
def headers(
    name: Annotated[str, Argument(metavar="FEED")],
    header: HeaderOptions = None,
    clear: Annotated[bool, Option("--clear", help="Send none from now on.")] = False,
) -> None:
    """Replace a feed's headers, for all its readers. It keeps its entries."""
    from crawler.checking.repointing import change_feed

    new = read_headers(header)
    if bool(new) == clear:
        raise InvalidInput("give --header, or --clear")
    feed = change_feed(open_services(), name, url=None, new_headers=new)
    print(f"Feed {feed['id']} now sends {', '.join(feed['header_names']) or 'no headers of its own'}")
