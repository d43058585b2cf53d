"""A requested check says who asked for it, counters are sharded, and four names are plainer."""

from alembic import op
from sqlalchemy import BigInteger, Column, SmallInteger, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute("ALTER TABLE schedules RENAME COLUMN outline_hash TO contents_hash")
    op.execute("ALTER TABLE schedules RENAME COLUMN retry TO second_try")
    op.rename_table("notes", "installation")

    op.add_column("schedules", Column("requested_by", Text))
    # Only WebSub's requests came with an earliest time, or after a push.
    op.execute(
        "UPDATE schedules SET requested_by = CASE"
        " WHEN postponed_until IS NOT NULL OR pushed_at >= requested_at OR pushed_at >= checked_at"
        " THEN 'push' ELSE 'refresh' END WHERE requested_at IS NOT NULL"
    )

    op.create_table(
        "counters",
        Column("name", Text, primary_key=True),
        Column("shard", SmallInteger, primary_key=True, autoincrement=False),
        Column("value", BigInteger, nullable=False),
    )
    op.execute("INSERT INTO counters SELECT name, 0, value FROM tallies")
    op.drop_table("tallies")
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE counters SET (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05)")
