"""Entries by date, a feed's readers in order, and filters on webhooks."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text, text

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    date = text("coalesce(published_at, first_seen_at)")
    dates = ["published_at", "first_seen_at"]
    op.create_index("entries_date", "entries", [date, "id"], postgresql_include=[*dates, "feed_id"])
    op.create_index("entries_feed_date", "entries", ["feed_id", date, "id"], postgresql_include=dates)
    op.drop_index("subscriptions_feed_id", "subscriptions")
    op.create_index("subscriptions_feed_id", "subscriptions", ["feed_id", "reader_id"])
    op.add_column("webhooks", Column("types", Text))
    op.add_column("webhooks", Column("feed_id", BigInteger))
    op.add_column("webhooks", Column("reader_id", Text))
