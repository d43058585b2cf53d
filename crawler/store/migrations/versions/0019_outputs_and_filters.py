"""Outputs and their entries' ids, a hand-over's `news_since`, and two more filters for webhooks."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Text

revision = "0019"
down_revision = "0018"

Id = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    op.add_column("entries", Column("first_guid", Text))
    op.add_column("entries", Column("backfill", Boolean))
    op.add_column("feeds", Column("news_since", Double))
    op.add_column("webhooks", Column("backfill", Boolean))
    op.add_column("webhooks", Column("folder", Text))
    op.create_table(
        "outputs",
        Column("id", Text, primary_key=True),
        Column("secret_hash", Text, nullable=False),
        Column("feed_id", BigInteger),
        Column("reader_id", Text),
        Column("folder", Text),
        Column("created_at", Double, nullable=False),
    )
    op.create_index("outputs_secret_hash", "outputs", ["secret_hash"], unique=True)
    op.create_index("outputs_feed_id", "outputs", ["feed_id"])
    op.create_index("outputs_reader_id", "outputs", ["reader_id"])
    op.create_table(
        "output_guids",
        Column("feed_id", Id, primary_key=True, autoincrement=False),
        Column("entry_id", Id, primary_key=True, autoincrement=False),
        Column("guid", Text),
        Column("guid_hash", BigInteger),
    )
    op.create_index("output_guids_guid_hash", "output_guids", ["feed_id", "guid_hash"], unique=True)
