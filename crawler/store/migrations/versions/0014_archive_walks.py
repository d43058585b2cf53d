"""Walks through feeds' archives."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, Text

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("feeds", Column("archive_progress", Text))
    op.create_table(
        "archive_walks",
        Column(
            "feed_id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False
        ),
        Column("due_at", Double, nullable=False),
        Column("next_url", Text),
        Column("pages", Integer, nullable=False),
        Column("entries", Integer, nullable=False),
        Column("failures", Integer, nullable=False),
        Column("visited", Text, nullable=False),
    )
