"""A held edit is announced by a job, and no longer found by an index."""

import time

from alembic import op
from sqlalchemy import text

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    op.execute(
        "INSERT INTO jobs (kind, key, lane, due_at, payload, feed_id, tries)"
        " SELECT 'announce_edit', CAST(id AS TEXT), '', announce_at, '{}', feed_id, 0"
        " FROM entries WHERE announce_at IS NOT NULL"
    )
    lane = (
        "INSERT INTO job_lanes (kind, name, due_at, served_at)"
        " SELECT kind, lane, min(due_at), :now FROM jobs WHERE kind = 'announce_edit' GROUP BY kind, lane"
    )
    op.get_bind().execute(text(lane), {"now": time.time()})
    op.drop_index("entries_announce_at", "entries")
