"""Commands that show how the installation is doing."""

import time

from crawler.cli.app import command
from crawler.cli.context import open_services
from crawler.cli.output import AsJSON, print_fields, print_json


@command
def status(as_json: AsJSON = False) -> None:
    """Show the totals, what is due, and the lag."""
    from crawler.store import progress

    with open_services().db.read() as tx:
        summary = progress.summary(tx, time.time())
    if as_json:
        print_json([summary])
    else:
        print_fields({name: summary[name] for name in ("feeds", "entries", "due", "lag_seconds")})
