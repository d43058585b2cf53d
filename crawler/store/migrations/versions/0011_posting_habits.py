"""Each feed remembers when its last posts appeared, starting from its stored entries."""

import struct
from collections import defaultdict

from alembic import op
from sqlalchemy import BigInteger, Column, Connection, LargeBinary, Text, text

revision = "0011"
down_revision = "0010"

# As the scheduler had them at this revision.
REMEMBERED_POSTS = 128
SAME_MOMENT = 20 * 60
FEEDS_AT_ONCE = 200

# An entry without a date counts at the time it was found, and a date at midnight gives no time of day.
POSTS = text(
    "SELECT feed_id, posted_at FROM entries WHERE feed_id BETWEEN :first AND :last"
    " AND posted_at > 0 AND posted_at % 86400 <> 0"
)


def upgrade() -> None:
    op.add_column("feeds", Column("post_times", LargeBinary))
    op.add_column("feeds", Column("timetable_key", BigInteger))
    op.add_column("feeds", Column("check_times", LargeBinary))
    op.add_column("feeds", Column("habit", Text))
    connection = op.get_bind()
    ids = connection.execute(text("SELECT id FROM feeds WHERE stored > 0 ORDER BY id")).scalars().all()
    for start in range(0, len(ids), FEEDS_AT_ONCE):
        some = ids[start : start + FEEDS_AT_ONCE]
        _fill(connection, some[0], some[-1])


def _fill(connection: Connection, first: int, last: int) -> None:
    posts = defaultdict(list)
    for feed_id, posted_at in connection.execute(POSTS, {"first": first, "last": last}):
        posts[feed_id].append(posted_at)
    if rows := [{"id": feed_id, "times": _history(times)} for feed_id, times in posts.items()]:
        connection.execute(text("UPDATE feeds SET post_times = :times WHERE id = :id"), rows)


def _history(times: list[int]) -> bytes:
    kept: list[int] = []
    for at in sorted(times):
        if not kept or at - kept[-1] >= SAME_MOMENT:
            kept.append(at)
    kept = kept[-REMEMBERED_POSTS:]
    return struct.pack(f"<{len(kept)}I", *kept)
