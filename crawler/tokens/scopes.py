"""What a token may be used for."""

from collections.abc import Collection
from enum import StrEnum


class Scope(StrEnum):
    METRICS = "metrics"
    READ = "read"
    WRITE = "write"
    OPERATOR = "operator"


_INCLUDED_IN = {Scope.READ: Scope.WRITE, Scope.METRICS: Scope.OPERATOR}


def permits(held: Collection[Scope], needed: Scope) -> bool:
    return needed in held or _INCLUDED_IN.get(needed) in held
