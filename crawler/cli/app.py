"""The command line's root: its groups of commands, and how errors end it."""

import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Any, TypeVar

from typer import Exit, Option, Typer, TyperException

from crawler.cli import typer_adapter
from crawler.cli.auditing import audited
from crawler.model import FeedwrightError

Command = TypeVar("Command", bound=Callable[..., Any])

# Modules that add commands. Each imports what it needs inside its commands, so that `--help` is quick.
MODULES = (
    "crawl",
    "subscribe",
    "change",
    "headers",
    "show",
    "events",
    "why",
    "readers",
    "webhooks",
    "outputs",
    "content",
    "validate",
    "optouts",
    "budgets",
    "pause",
    "tokens",
    "status",
    "samples",
)

app = Typer(
    help="Fetch feeds once for all their readers, and hand back every new entry exactly once.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"Feedwright {version('feedwright')}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def command(function: Command) -> Command:
    return app.command(function.__name__.strip("_").replace("_", "-"))(function)


def main() -> None:
    added_by_caller = typer_adapter.command_names(app)
    for module in MODULES:
        import_module(f"crawler.cli.{module}")
    commands = typer_adapter.build(app, audited, last=added_by_caller)
    try:
        sys.exit(commands(prog_name="feedwright", standalone_mode=False))
    except BrokenPipeError:  # As in `feedwright entries | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except FeedwrightError as error:
        _fail(str(error), 1)
    except UnicodeEncodeError as error:
        _fail(f"an argument or the terminal cannot hold this text: {error}", 1)
    except TyperException as error:
        if typer_adapter.is_request_for_help(error):
            print(error.format_message())
        else:
            _fail(f"{error.format_message()} (see --help)", 2)


def _fail(message: str, status: int) -> None:
    from crawler.cli.printing import plain

    print(f"feedwright: {plain(message)}", file=sys.stderr)
    sys.exit(status)
