"""Entries and feeds say which parser read them, and an idle feed says since when."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, SmallInteger, text

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for table in ("entries", "feeds"):
        op.add_column(table, Column("parser", SmallInteger, nullable=False, server_default=text("1")))
    op.add_column("feeds", Column("inherited_hash", BigInteger))
    op.add_column("schedules", Column("idle_since", Double))
