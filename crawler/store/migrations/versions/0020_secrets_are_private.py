"""A feed whose URL surely holds a secret is private, and a private feed remembers where it was read from."""

import json
import time
from collections import defaultdict

from alembic import op
from sqlalchemy import Boolean, Column, Connection, Text, text

from crawler.policy import urls
from crawler.policy.secrets import surely_has_secret

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("feeds", Column("secret_addresses", Text))
    op.add_column(
        "subscriptions", Column("privacy_presumed", Boolean, nullable=False, server_default=text("false"))
    )
    _make_secrets_private(op.get_bind())
    _remember_former_addresses(op.get_bind())


def _make_secrets_private(connection: Connection) -> None:
    """Feeds that were merged away are included, since their entries may still hold the secret."""
    with_query = connection.execute(text("SELECT id, url FROM feeds WHERE NOT private AND url LIKE '%?%=%'"))
    secret = [{"id": row.id, "now": time.time()} for row in with_query if surely_has_secret(row.url)]
    if not secret:
        return
    for statement in (
        "UPDATE feeds SET private = true WHERE id = :id",
        "UPDATE subscriptions SET private = true, privacy_presumed = true WHERE feed_id = :id",
        # The review then unsubscribes from the hub.
        "UPDATE schedules SET hub_due_at = :now"
        " WHERE id = :id AND (SELECT hub_url FROM feeds WHERE id = :id) IS NOT NULL",
        "UPDATE schedules SET merge_target = NULL, merge_since = NULL, merge_checks = 0,"
        " merge_ordered = false WHERE id = :id",
    ):
        connection.execute(text(statement), secret)


def _remember_former_addresses(connection: Connection) -> None:
    """Only the event log kept them as text."""
    moves = text(
        "SELECT feed_id, detail FROM events"
        " WHERE type = 'feed.moved' AND feed_id IN (SELECT id FROM feeds WHERE private) ORDER BY id"
    )
    former: defaultdict[int, list[str]] = defaultdict(list)
    for feed_id, detail in connection.execute(moves):
        former[feed_id].append(urls.without_credentials(json.loads(detail)["old_url"]))
    if rows := [{"id": feed_id, "old": " ".join(dict.fromkeys(old))} for feed_id, old in former.items()]:
        connection.execute(text("UPDATE feeds SET secret_addresses = :old WHERE id = :id"), rows)
