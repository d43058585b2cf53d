"""Making every command that changes the database say so in the log, without the command's help."""

import getpass
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from crawler.cli import context

# These commands are not logged. They write only a cached page, a host's used budget, the first main token or,
# on SQLite, the schema.
_ONLY_READ = ("article", "icon", "discover", "validate", "token", "events")


def audited(name: str, callback: Callable[..., Any]) -> Callable[..., Any]:
    """The function to run for the command `name`."""
    if name in _ONLY_READ:
        return callback

    def run(**arguments: Any) -> Any:
        completed = False
        try:
            result = callback(**arguments)
            completed = True
            return result
        finally:
            # Also after an error, since `erase 1 2` may have erased the first feed.
            # No log is kept of a terminal, and the person there knows what they typed.
            if context.has_written() and not sys.stderr.isatty():
                _record(name, arguments, completed=completed)

    return run


def _record(name: str, arguments: dict[str, Any], *, completed: bool) -> None:
    from crawler.log import configure_logging
    from crawler.monitor import audit

    configure_logging("error")
    outcome = {} if completed else {"completed": False}
    audit.record(f"user {_user()}@{socket.gethostname()}", f"feedwright {name}", arguments, **outcome)


def _user() -> str:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return os.environ.get("SUDO_USER") or getpass.getuser()
    return str(os.getuid())
