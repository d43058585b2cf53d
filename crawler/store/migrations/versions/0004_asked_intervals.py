"""A subscription may ask for an interval."""

from alembic import op
from sqlalchemy import Column, Integer, text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("subscriptions", Column("interval_seconds", Integer))
    asks = text("interval_seconds IS NOT NULL")
    op.create_index(
        "subscriptions_interval_seconds",
        "subscriptions",
        ["feed_id", "interval_seconds"],
        postgresql_where=asks,
        sqlite_where=asks,
    )
    op.add_column("schedules", Column("asking", Integer, nullable=False, server_default=text("0")))
    op.add_column("schedules", Column("paid_asking", Integer, nullable=False, server_default=text("0")))
    op.add_column("schedules", Column("asked_interval", Integer))
