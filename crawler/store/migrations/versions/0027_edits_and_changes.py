"""What tells a restless entry from one that is edited, and a front page from a list with a pulled post."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, SmallInteger, Text

revision = "0027"
down_revision = "0026"
older_code_can_run = True


def upgrade() -> None:
    op.add_column("entries", Column("edited_at", Double))
    op.add_column("entries", Column("former_fingerprint", BigInteger))
    op.add_column("entries", Column("held_changes", Text))
    op.add_column("entries", Column("returns", SmallInteger, nullable=False, server_default="0"))
    op.add_column("snapshots", Column("changes", Text))
