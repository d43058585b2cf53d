"""Budgets for servers, and the hosts that feeds are redirected to."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, Text, text

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "server_budgets",
        Column("network", Text, primary_key=True),
        Column("rate", Double, nullable=False),
        Column("concurrency", Integer),
    )
    op.create_table(
        "server_claims",
        Column("server", Text, primary_key=True),
        Column("process", BigInteger, primary_key=True, autoincrement=False),
        Column("slots", Integer, nullable=False),
        Column("wanted", Integer, nullable=False),
        Column("in_line_since", Double, nullable=False),
        Column("expires_at", Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.add_column("schedules", Column("queued_hops", Text))
    op.add_column("feeds", Column("redirect_hosts", Text))
    is_set = text("redirect_hosts IS NOT NULL")
    op.create_index(
        "feeds_redirect_hosts", "feeds", ["redirect_hosts"], postgresql_where=is_set, sqlite_where=is_set
    )
