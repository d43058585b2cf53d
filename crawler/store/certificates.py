"""Intermediate certificates that were downloaded, kept for every process and across restarts."""

from base64 import b64decode, b64encode

from crawler.store import installation
from crawler.store.database import Database


class StoredCertificates:
    """Only those that a trusted root vouches for get here, so they are few."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, key: str) -> bytes | None:
        with self._db.read() as tx:
            value = installation.get(tx, f"certificate:{key}")
        return b64decode(value) if value else None

    def put(self, key: str, certificate: bytes) -> None:
        with self._db.write() as tx:
            installation.put(tx, f"certificate:{key}", b64encode(certificate).decode())
