"""Which form of its ETag a feed's server recognises."""

from alembic import op
from sqlalchemy import Boolean, Column, text

revision = "0025"
down_revision = "0024"
older_code_can_run = True


def upgrade() -> None:
    column = Column("etag_in_both_forms", Boolean, nullable=False, server_default=text("false"))
    op.add_column("schedules", column)
