"""Values that belong to the installation as a whole."""

import secrets
from base64 import b64decode, b64encode
from functools import lru_cache

from sqlalchemy import select

from crawler.store.database import Database
from crawler.store.dialects import Transaction
from crawler.store.tables import installation


def get(tx: Transaction, name: str) -> str | None:
    return tx.execute(select(installation.c.value).where(installation.c.name == name)).scalar()


def lock(tx: Transaction, name: str, initial: str) -> str:
    """A value, which nobody else can change until the transaction ends."""
    tx.insert(installation, [{"name": name, "value": initial}], "ON CONFLICT DO NOTHING")
    value: str = tx.execute(
        select(installation.c.value).where(installation.c.name == name).with_for_update()
    ).scalar_one()
    return value


def put(tx: Transaction, name: str, value: str) -> None:
    tx.upsert(installation, [{"name": name, "value": value}])


@lru_cache(maxsize=8)
def secret(db: Database, name: str) -> str:
    """A random value that is made on first use, and is the same for every process."""
    with db.write() as tx:
        return lock(tx, name, secrets.token_urlsafe(32))


class StoredCertificates:
    """Intermediate certificates that were downloaded, kept for every process and across restarts.

    Only those that a trusted root vouches for get here, so they are few.
    """

    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, key: str) -> bytes | None:
        with self._db.read() as tx:
            value = get(tx, f"certificate:{key}")
        return b64decode(value) if value else None

    def put(self, key: str, certificate: bytes) -> None:
        with self._db.write() as tx:
            put(tx, f"certificate:{key}", b64encode(certificate).decode())
