"""The stored tokens. Only a hash of each is kept."""

from sqlalchemy import Double, Index, Table, Text, delete, select
from typing_extensions import TypedDict

from crawler.store.dialects import Transaction
from crawler.store.shapes import Time
from crawler.store.tables import key, metadata, required
from crawler.store.views import rfc3339
from crawler.tokens.scopes import Holder, Scope

tokens = Table(
    "tokens",
    metadata,
    key("name", Text),
    required("hash", Text),
    # Separated by spaces.
    required("scopes", Text),
    required("created_at", Double),
    Index("tokens_hash", "hash", unique=True),
)


class Token(TypedDict):
    name: str
    scopes: list[Scope]
    created_at: Time


def add(tx: Transaction, name: str, hashed: str, scopes: list[Scope], now: float) -> None:
    """Store a token, unless its name is taken."""
    row = {"name": name, "hash": hashed, "scopes": " ".join(scopes), "created_at": now}
    tx.insert(tokens, [row], "ON CONFLICT DO NOTHING")


def holder_of(tx: Transaction, hashed: str) -> Holder | None:
    row = tx.execute(select(tokens.c.name, tokens.c.scopes).where(tokens.c.hash == hashed)).first()
    if row is None:
        return None
    # After a rollback, a token may also have a scope that only the newer version knows.
    return Holder(f"token {row.name}", frozenset(scope for scope in Scope if scope in row.scopes.split()))


def listed(tx: Transaction) -> list[Token]:
    return [
        {"name": row.name, "scopes": row.scopes.split(), "created_at": rfc3339(row.created_at)}
        for row in tx.execute(select(tokens).order_by(tokens.c.name))
    ]


def remove(tx: Transaction, name: str) -> bool:
    removed = tx.execute(delete(tokens).where(tokens.c.name == name).returning(tokens.c.name))
    return removed.first() is not None
