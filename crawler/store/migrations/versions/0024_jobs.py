"""One queue for all work that is not a check. Archive walks and webhooks' retries move into it."""

import json
import time
from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, Text, text

from crawler.policy.urls import budget_host_of

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    jobs = op.create_table(
        "jobs",
        Column("kind", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("lane", Text, nullable=False),
        Column("due_at", Double),
        Column("payload", Text, nullable=False),
        Column("feed_id", BigInteger),
        Column("reader_id", Text),
        Column("awaited_until", Double),
        Column("tries", Integer, nullable=False),
        Column("ticket", BigInteger),
        Column("answer", Text),
    )
    op.create_index("jobs_due_at", "jobs", ["kind", "lane", "due_at"])
    _index_where_set("jobs", "awaited_until")
    op.create_table(
        "job_lanes",
        Column("kind", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("due_at", Double, nullable=False),
        Column("rest_until", Double, nullable=False, server_default=text("0")),
        Column("served_at", Double, nullable=False),
        Column("lease", BigInteger),
        Column("leased_until", Double, nullable=False, server_default=text("0")),
    )
    op.create_index("job_lanes_due_at", "job_lanes", ["kind", "due_at"])
    _index_where_set("job_lanes", "lease")

    op.bulk_insert(jobs, _walks() + _webhook_retries())
    lanes = (
        "INSERT INTO job_lanes (kind, name, due_at, served_at)"
        " SELECT kind, lane, min(due_at), :now FROM jobs GROUP BY kind, lane"
    )
    op.get_bind().execute(text(lanes), {"now": time.time()})
    op.drop_table("archive_walks")
    for column in ("version", "lease", "leased_until", "retry_at"):
        op.drop_column("webhooks", column)


def _index_where_set(table: str, column: str) -> None:
    is_set = text(f"{column} IS NOT NULL")
    op.create_index(f"{table}_{column}", table, [column], postgresql_where=is_set, sqlite_where=is_set)


def _walks() -> list[dict[str, Any]]:
    query = "SELECT w.*, feeds.url FROM archive_walks w JOIN feeds ON feeds.id = w.feed_id"
    return [
        {
            "kind": "walk_archive",
            "key": str(walk.feed_id),
            "lane": budget_host_of(walk.next_url or walk.url),
            "due_at": walk.due_at,
            "payload": json.dumps(
                {
                    "next_url": walk.next_url,
                    "pages": walk.pages,
                    "entries": walk.entries,
                    "visited": json.loads(walk.visited),
                }
            ),
            "feed_id": walk.feed_id,
            "tries": walk.failures,
        }
        for walk in op.get_bind().execute(text(query))
    ]


def _webhook_retries() -> list[dict[str, Any]]:
    query = "SELECT id, retry_at, failures FROM webhooks WHERE enabled AND failures > 0"
    return [
        {
            "kind": "deliver_webhook",
            "key": webhook.id,
            "lane": webhook.id,
            "due_at": webhook.retry_at,
            "payload": "{}",
            "feed_id": None,
            "tries": webhook.failures,
        }
        for webhook in op.get_bind().execute(text(query))
    ]
