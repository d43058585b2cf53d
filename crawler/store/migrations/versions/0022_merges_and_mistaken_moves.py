"""Merges that add nothing to their target, and moves that can be taken back."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, LargeBinary, Text, text

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.add_column("feeds", Column("unpaired_below", BigInteger))
    is_set = text("unpaired_below IS NOT NULL")
    op.create_index(
        "feeds_unpaired_below", "feeds", ["unpaired_below"], postgresql_where=is_set, sqlite_where=is_set
    )
    op.add_column("feeds", Column("moving_to", BigInteger))
    op.add_column("feeds", Column("own_entries", LargeBinary))
    op.add_column("feeds", Column("former_url", Text))
    op.add_column("feeds", Column("moved_at", Double))
    op.add_column("feeds", Column("failing_since", Double))
    # Version 1.0 gave a target the keys of the merged feed's entries, so the target's posts overwrote those.
    op.execute(
        "DELETE FROM entry_keys"
        " WHERE feed_id IN (SELECT merged_with FROM feeds WHERE merged_into IS NOT NULL)"
        " AND EXISTS (SELECT 1 FROM entries WHERE id = entry_keys.entry_id AND feed_id <> entry_keys.feed_id"
        "  AND feed_id IN (SELECT id FROM feeds WHERE merged_into IS NOT NULL))"
    )
