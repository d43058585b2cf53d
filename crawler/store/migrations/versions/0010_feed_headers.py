"""A feed can have headers of its own."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("feeds", Column("headers", Text))
