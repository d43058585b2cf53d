"""Feeds keep their podcast fields and extensions. Both fill when a feed is next read."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("feeds", Column("podcast", Text))
    op.add_column("feeds", Column("extensions", Text))
