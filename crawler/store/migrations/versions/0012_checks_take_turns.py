"""Checks and other requests take turns at a host."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("hosts", sa.Column("checks_first_until", sa.Double, nullable=False, server_default="0"))
