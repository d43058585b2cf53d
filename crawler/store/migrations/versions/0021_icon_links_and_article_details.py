"""A site's page keeps several links to icons, and an article keeps what its page says of it."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.add_column("articles", Column("details", Text))
    op.alter_column("icons", "link", new_column_name="links")
    as_list = "json_array" if op.get_bind().dialect.name == "sqlite" else "json_build_array"
    op.execute(f"UPDATE icons SET links = {as_list}(links) WHERE links IS NOT NULL")
