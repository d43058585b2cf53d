"""Hosts remember their rate limits, and requests take tickets at a server."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Text, text

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.add_column("hosts", Column("slowed_until", Double))
    op.add_column("hosts", Column("states_limit", Boolean))
    is_set = text("slowed_until IS NOT NULL")
    op.create_index(
        "hosts_slowed_until", "hosts", ["slowed_until"], postgresql_where=is_set, sqlite_where=is_set
    )
    op.add_column("schedules", Column("throttled_since", Double))
    # A claim lasted only while its process was running.
    op.drop_table("server_claims")
    op.create_table(
        "server_tickets",
        Column("server", Text, primary_key=True),
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        Column("issued_at", Double, nullable=False),
        Column("paced_until", Double, nullable=False),
        Column("open_until", Double),
        sqlite_with_rowid=False,
    )
