"""A feed keeps all its WebSub hubs, and a hash of those in its Link header."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("feeds", Column("hub_urls", Text))
    op.add_column("feeds", Column("link_header_hash", BigInteger))
    # No header has this hash, so these feeds' hubs are looked for again in the next document that comes.
    op.execute(
        "UPDATE feeds SET hub_urls = hub_url, link_header_hash = 0"
        " WHERE hub_url IS NOT NULL OR url LIKE '%youtube.com/feeds/videos.xml%'"
    )
