"""Articles that are asked for without waiting: shared fetches, robots.txt, and events for one reader."""

from alembic import op
from sqlalchemy import Column, Double, Text, text

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    # Jobs have taken the place of these claims.
    op.drop_column("articles", "claimed_until")
    op.drop_column("icons", "claimed_until")
    op.add_column("articles", Column("page_key", Text))
    op.add_column("articles", Column("fetched_at", Double))
    op.add_column("events", Column("reader_id", Text))
    for table, column in (("articles", "page_key"), ("events", "reader_id")):
        is_set = text(f"{column} IS NOT NULL")
        op.create_index(f"{table}_{column}", table, [column], postgresql_where=is_set, sqlite_where=is_set)
    op.create_table(
        "robots",
        Column("key", Text, primary_key=True),
        Column("good_until", Double, nullable=False),
        Column("rules", Text, nullable=False),
        Column("error", Text),
        Column("visited_at", Double, nullable=False),
    )
    op.create_index("robots_good_until", "robots", ["good_until"])
