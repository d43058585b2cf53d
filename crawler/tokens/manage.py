"""Making, revoking and recognising tokens."""

import re
import secrets
import time
from collections.abc import Collection
from hashlib import sha256

from crawler.model import InvalidInput, NotFound, Unavailable
from crawler.store.database import Database
from crawler.tokens import queries
from crawler.tokens.scopes import Holder, Scope

# Lets a secret scanner know a token, and spares the database a query for anything else.
PREFIX = "fw_"
_NAME = re.compile(r"\w[\w.@ -]{0,99}")


def create(db: Database, name: str, scopes: Collection[Scope]) -> str:
    """A new token. This is the only time that it can be seen."""
    if not _NAME.fullmatch(name):
        raise InvalidInput("a token's name is 1 to 100 letters, digits, spaces and any of . _ - @")
    if not scopes:
        raise InvalidInput(f"give a token at least one scope: {', '.join(Scope)}")
    token = PREFIX + secrets.token_hex(32)
    with db.write() as tx:
        queries.add(tx, name, _hash(token), sorted(set(scopes)), time.time())
        if not queries.holder_of(tx, _hash(token)):
            raise InvalidInput(f"there is already a token named {name}: revoke it, or choose another name")
    return token


def revoke(db: Database, name: str) -> None:
    with db.write() as tx:
        if not (_NAME.fullmatch(name) and queries.remove(tx, name)):
            raise NotFound(f"there is no token named {name[:100]!r}")


class Verifier:
    """Asks the database each time, so that a revoked token stops working at once."""

    def __init__(self, db: Database) -> None:
        self._db = db
        # Tokens that were valid when last checked. They go on working while the database is down, when the
        # operator's pages are needed most.
        self._last_known: dict[str, Holder] = {}

    def holder_of(self, token: str) -> Holder | None:
        """None, if it is not one of ours."""
        if not token.startswith(PREFIX):
            return None
        hashed = _hash(token)
        try:
            with self._db.read() as tx:
                holder = queries.holder_of(tx, hashed)
        except Unavailable as error:
            if hashed in self._last_known:
                return self._last_known[hashed]
            # The cause names the database, and this may be a stranger.
            raise Unavailable("the database does not answer, so the token cannot be checked") from error
        if holder:
            self._last_known[hashed] = holder
        else:
            self._last_known.pop(hashed, None)
        return holder


def _hash(token: str) -> str:
    """A token is 256 random bits, so a fast hash with no salt gives nothing away."""
    return sha256(token.encode(errors="replace")).hexdigest()
