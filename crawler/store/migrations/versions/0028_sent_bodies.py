"""What lets a check see that a compressed body has not changed, without unpacking it."""

from alembic import op
from sqlalchemy import BigInteger, Column

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    op.add_column("schedules", Column("sent_hash", BigInteger))
    op.add_column("schedules", Column("body_size", BigInteger))
