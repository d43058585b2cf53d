"""Named tokens with scopes."""

from alembic import op
from sqlalchemy import Column, Double, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "tokens",
        Column("name", Text, primary_key=True),
        Column("hash", Text, nullable=False),
        Column("scopes", Text, nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_index("tokens_hash", "tokens", ["hash"], unique=True)
