"""The FEEDWRIGHT_ variables as a process finds them: secrets that are in files, and names that mean nothing.

It imports little, because a container's health check uses it.
"""

import os
import re
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

from crawler.model import InvalidInput

PREFIX = "FEEDWRIGHT_"
# The settings that can hold a password. Each may be given as NAME_FILE instead.
SECRETS = ("DATABASE_URL", "REDIS_URL", "API_TOKEN", "EGRESSES")
# Kubernetes describes each service to every pod. For `feedwright-web` it sets FEEDWRIGHT_WEB_SERVICE_HOST,
# FEEDWRIGHT_WEB_SERVICE_PORT_HTTP, FEEDWRIGHT_WEB_PORT_8400_TCP_ADDR and FEEDWRIGHT_WEB_PORT=tcp://….
_FROM_KUBERNETES = re.compile(
    r"_(SERVICE_(HOST|PORT\w*)=|PORT_\d+_(TCP|UDP|SCTP)\w*=|PORT=(tcp|udp|sctp)://)"
)


def secret(name: str) -> str | None:
    """The value of FEEDWRIGHT_<name>, or the text of the file that FEEDWRIGHT_<name>_FILE names."""
    variable = PREFIX + name
    value, file = os.environ.get(variable), os.environ.get(f"{variable}_FILE")
    if not file:
        return value or None
    if value:
        raise InvalidInput(f"set only one of {variable} and {variable}_FILE")
    try:
        lines = Path(file).read_text("utf-8-sig").strip().splitlines()
    except OSError as error:
        # Without the path: it may be the secret itself, put in the wrong variable.
        raise InvalidInput(f"cannot read the file that {variable}_FILE names: {error.strerror}") from error
    except UnicodeError as error:
        raise InvalidInput(f"{variable}_FILE: {file} is not UTF-8 text") from error
    if len(lines) != 1 or lines[0].startswith(PREFIX):
        raise InvalidInput(f"{variable}_FILE: {file} must hold the value alone, on one line")
    return lines[0]


def unknown_variables(settings: Collection[str]) -> dict[str, str | None]:
    """Each FEEDWRIGHT_ variable that is none of the settings, with the one that was probably meant."""
    known = [name.upper() for name in settings] + [f"{name}_FILE" for name in SECRETS]
    unknown: dict[str, str | None] = {}
    for variable, value in sorted(os.environ.items()):
        name = variable.upper().removeprefix(PREFIX)
        if name == variable.upper() or name in known or _FROM_KUBERNETES.search(f"{variable}={value}"):
            continue
        meant = get_close_matches(name, known, n=1)
        unknown[variable] = PREFIX + meant[0] if meant else None
    return unknown
