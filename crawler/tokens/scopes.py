"""What a token may be used for."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple


class Scope(StrEnum):
    METRICS = "metrics"
    READ = "read"
    WRITE = "write"
    OPERATOR = "operator"
    ADMIN = "admin"


class Holder(NamedTuple):
    """Whoever has sent a valid token."""

    # For the log, such as "token prometheus".
    name: str
    scopes: frozenset[Scope]


_INCLUDED_IN = {Scope.READ: Scope.WRITE, Scope.METRICS: Scope.OPERATOR}


def permits(held: Collection[Scope], needed: Scope) -> bool:
    return needed in held or _INCLUDED_IN.get(needed) in held
