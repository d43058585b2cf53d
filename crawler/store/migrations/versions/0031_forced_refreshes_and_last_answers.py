"""A refresh can be forced, and a failing feed keeps its last answer."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, SmallInteger, Text, text

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    op.add_column("schedules", Column("forced_at", Double))
    op.add_column("schedules", Column("is_forced", Boolean, nullable=False, server_default=text("false")))
    op.create_table(
        "last_answers",
        Column(
            "feed_id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False
        ),
        Column("at", Double, nullable=False),
        Column("status", SmallInteger, nullable=False),
        Column("headers", Text, nullable=False),
        Column("body", Text),
    )
