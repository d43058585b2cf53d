"""A URL that a private feed was redirected to admits no new reader."""

from hashlib import blake2b

from alembic import op
from sqlalchemy import Boolean, Column, text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("feed_urls", Column("restricted", Boolean, nullable=False, server_default=text("false")))
    # Only hashes of former URLs were kept, so there is no telling which one held the secret.
    # If a private feed has ever moved, all its URLs are restricted.
    connection = op.get_bind()
    names = connection.execute(
        text(
            "SELECT feed_urls.key, live.id, live.url FROM feed_urls"
            " JOIN feeds named ON named.id = feed_urls.feed_id"
            " JOIN feeds live ON live.id = coalesce(named.merged_into, named.id) WHERE live.private"
        )
    ).all()
    moved = {name.id for name in names if name.key not in _keys_of(name.url)}
    if keys := [{"key": name.key} for name in names if name.id in moved]:
        connection.execute(text("UPDATE feed_urls SET restricted = true WHERE key = :key"), keys)


def _keys_of(url: str) -> set[str]:
    rest = url.partition(":")[2]
    return {blake2b(f"{scheme}:{rest}".encode(), digest_size=16).hexdigest() for scheme in ("http", "https")}
