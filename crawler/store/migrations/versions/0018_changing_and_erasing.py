"""Probes of former URLs, merges that an app orders, private subscriptions, and the indexes for erasing."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, Text, text

revision = "0018"
down_revision = "0017"

Id = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    op.add_column("feeds", Column("probe_for", BigInteger))
    is_probe = text("probe_for IS NOT NULL")
    op.create_index(
        "feeds_probe_for", "feeds", ["probe_for"], postgresql_where=is_probe, sqlite_where=is_probe
    )
    op.add_column("schedules", Column("merge_ordered", Boolean, nullable=False, server_default=text("false")))
    op.create_table(
        "probe_readers",
        Column("reader_id", Text, primary_key=True),
        Column("feed_id", Id, primary_key=True, autoincrement=False),
        Column("keeps_feed", Boolean, nullable=False),
    )
    op.create_table(
        "past_private_subscriptions",
        Column("reader_id", Text, primary_key=True),
        Column("feed_id", Id, primary_key=True, autoincrement=False),
    )
    for table in (
        "probe_readers",
        "past_private_subscriptions",
        "feed_urls",
        "former_subscriptions",
        "former_entries",
        "events",
    ):
        op.create_index(f"{table}_feed_id", table, ["feed_id"])

    op.add_column("subscriptions", Column("private", Boolean, nullable=False, server_default=text("false")))
    # Nothing recorded who had asked for a feed to be private, so all its readers are taken to have.
    op.execute(
        "UPDATE subscriptions SET private = true WHERE feed_id IN (SELECT id FROM feeds WHERE private)"
    )
