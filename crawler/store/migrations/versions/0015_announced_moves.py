"""A feed remembers the address that it says it has moved to."""

from alembic import op
from sqlalchemy import Column, Double, Text

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("feeds", Column("announced_url", Text))
    op.add_column("feeds", Column("announcement_tried_at", Double))
