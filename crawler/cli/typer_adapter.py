"""All that is used of Typer's private parts. `tests/cli/test_typer_adapter.py` is their contract."""

from collections.abc import Callable, Iterator
from typing import Any

from typer import Typer, TyperException
from typer.main import get_command

Callback = Callable[..., Any]


def build(app: Typer, wrap: Callable[[str, Callback], Callback], *, last: list[str]) -> Callback:
    """The app, ready to be called, with `wrap(name, function)` in place of each command's function.

    The commands that are named in `last` come after the others in `--help`.
    """
    app.registered_commands.sort(key=lambda command: command.name in last)
    root = get_command(app)
    for name, command in _commands_in(root):
        command.callback = wrap(name, command.callback)
    return root


def command_names(app: Typer) -> list[str]:
    return [command.name for command in app.registered_commands if command.name]


def is_request_for_help(error: TyperException) -> bool:
    """A group that is given no command raises its help as an error."""
    return type(error).__name__ == "NoArgsIsHelpError"


def _commands_in(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each with its whole name, such as `token create`."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands_in(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command
