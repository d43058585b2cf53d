"""Commands for the installation's own token, and for named ones with scopes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from crawler.cli.app import app
from crawler.cli.context import open_services
from crawler.cli.options import AsJSON
from crawler.cli.printing import print_json, print_table
from crawler.model import NotFound
from crawler.tokens.scopes import Scope

token = Typer()
app.add_typer(token, name="token")

Name = Annotated[str, Argument(help="What the token is for, such as prometheus.")]


@token.callback(invoke_without_command=True)
def print_main_token(context: Context) -> None:
    """Print the main token, which opens everything; or manage tokens with scopes."""
    if context.invoked_subcommand is None:
        print(_main_token())


def _main_token() -> str:
    from crawler.settings import load_settings

    settings = load_settings()
    if settings.api_token:
        return settings.api_token
    # A shell without the installation's settings would make a new database, with a token that opens nothing.
    file = Path(settings.database_url.removeprefix("sqlite:///"))
    if "database_url" not in settings.model_fields_set and not file.exists():
        raise NotFound(
            f"there is no database at {file}: set FEEDWRIGHT_DATABASE_URL as the other processes have it,"
            " or start `feedwright run` first"
        )
    return open_services().api_token


@token.command("create")
def create_token(
    name: Name, scope: Annotated[list[Scope], Option(help="What it may be used for. Repeat for several.")]
) -> None:
    """Print a new token. It cannot be shown again."""
    from crawler.tokens import manage

    print(manage.create(open_services().db, name, scope))


@token.command("list")
def list_tokens(as_json: AsJSON = False) -> None:
    """List the tokens' names and scopes."""
    from crawler.tokens import queries

    with open_services().db.read() as tx:
        rows = queries.listed(tx)
    if as_json:
        print_json(rows)
        return
    cells = ((row["name"], ", ".join(row["scopes"]), row["created_at"]) for row in rows)
    print_table(("NAME", "SCOPES", "CREATED"), cells)


@token.command("revoke")
def revoke_token(name: Name) -> None:
    """Make a token stop working."""
    from crawler.tokens import manage

    manage.revoke(open_services().db, name)
    print(f"Revoked the token {name}")
