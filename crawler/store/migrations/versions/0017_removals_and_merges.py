"""What `entry.removed`, `feed.updated` and a merge's `entry_map` need."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, SmallInteger, Text, text

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("entries", Column("removed_at", Double))
    op.add_column("snapshots", Column("undecided", LargeBinary))
    op.add_column("feeds", Column("changing_fields", Text))
    op.add_column("feeds", Column("fields_parser", SmallInteger, nullable=False, server_default=text("1")))
    op.create_table(
        "former_entries",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
        Column("feed_id", BigInteger, nullable=False),
        Column("entry_id", BigInteger, nullable=False),
    )
    op.create_index("former_entries_entry_id", "former_entries", ["entry_id"])
