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
    _guard_secrets_in_public_feeds(op.get_bind())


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


def _guard_secrets_in_public_feeds(connection: Connection) -> None:
    """A public feed may hold what `?token=…` served: it moved from there, or 2.0 merged that feed into it.

    Its URL then admits no new reader, and the secret is hidden in its entries.
    """
    moves = text(
        "SELECT feed_id, detail FROM events WHERE type = 'feed.moved' AND detail LIKE '%?%=%' AND EXISTS"
        " (SELECT 1 FROM entries WHERE feed_id = events.feed_id AND first_seen_at < events.at)"
    )
    # Version 1.0 left a merged feed its entries.
    emptied_by_merges = text(
        "SELECT merged_into, url FROM feeds WHERE merged_into IS NOT NULL AND private AND stored > 0"
        " AND NOT EXISTS (SELECT 1 FROM entries WHERE feed_id = feeds.id)"
    )
    pasts = [(row.feed_id, json.loads(row.detail)["old_url"]) for row in connection.execute(moves)]
    pasts += [(row.merged_into, row.url) for row in connection.execute(emptied_by_merges)]
    secret: defaultdict[int, set[str]] = defaultdict(set)
    for feed_id, url in pasts:
        if surely_has_secret(url):
            secret[feed_id].add(urls.without_credentials(url))
    remember = text("UPDATE feeds SET secret_addresses = :old WHERE id = :id AND NOT private RETURNING url")
    restrict = text("UPDATE feed_urls SET restricted = true WHERE key = :key AND feed_id = :id")
    for feed_id, addresses in secret.items():
        if url := connection.execute(remember, {"id": feed_id, "old": " ".join(sorted(addresses))}).scalar():
            connection.execute(restrict, {"id": feed_id, "key": urls.url_key(url)})
