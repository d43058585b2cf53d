"""The initial schema. It spells everything out, so that it stays the same when the tables change."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, SmallInteger, Text, text

revision = "0001"
down_revision = None

Id = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "feeds",
        _key("id", Id),
        Column("url", Text, nullable=False),
        Column("private", Boolean, nullable=False),
        Column("hub_url", Text),
        Column("topic_url", Text),
        Column("suggested_interval", BigInteger),
        Column("recent_posts", LargeBinary, nullable=False),
        Column("last_post_at", Double),
        Column("stored", Integer, nullable=False),
        Column("listed", Integer, nullable=False),
        Column("head_hash", BigInteger),
        Column("oldest_listed_at", Double),
        Column("warning", Text),
        Column("format", Text),
        Column("title", Text),
        Column("site_url", Text),
        Column("description", Text),
        Column("language", Text),
        Column("image", Text),
        Column("icon_url", Text),
        Column("merged_into", BigInteger),
        Column("merged_with", BigInteger),
        Column("merged_after", BigInteger),
    )
    _index("feeds_merged_into", "feeds", ["merged_into"], "merged_into IS NOT NULL")
    op.create_table(
        "schedules",
        _key("id", Id),
        Column("host", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("priority", SmallInteger, nullable=False),
        Column("next_check_at", Double),
        Column("interval_seconds", Integer),
        Column("reason", Text, nullable=False),
        Column("requested_at", Double),
        Column("refreshed_at", Double),
        Column("postponed_until", Double),
        Column("subscribers", Integer, nullable=False),
        Column("paid", Integer, nullable=False),
        Column("boosted", Integer, nullable=False),
        Column("opted_out", Boolean, nullable=False),
        Column("min_interval", Integer),
        Column("not_before", Double),
        Column("max_age", Integer),
        Column("backfill", Boolean, nullable=False),
        Column("etag", Text),
        Column("last_modified", Text),
        Column("validators_for", BigInteger),
        Column("body_hash", BigInteger),
        Column("outline_hash", BigInteger),
        Column("read_at", Double),
        Column("checked_at", Double),
        Column("succeeded_at", Double),
        Column("failures", Integer, nullable=False),
        Column("cause", Text),
        Column("error", Text),
        Column("gone", Boolean, nullable=False),
        Column("missing_since", Double),
        Column("missing_checks", Integer, nullable=False),
        Column("retry", Text),
        Column("lost_leases", SmallInteger, nullable=False),
        Column("merge_target", BigInteger),
        Column("merge_since", Double),
        Column("merge_checks", Integer, nullable=False),
        Column("push_until", Double),
        Column("pushed_at", Double),
        Column("push_missed", Boolean, nullable=False),
        Column("hub_due_at", Double),
    )
    _index("schedules_cause", "schedules", ["cause"], "cause IS NOT NULL")
    _index("schedules_due", "schedules", ["host", "priority", "next_check_at"])
    _index("schedules_hub_due_at", "schedules", ["hub_due_at"], "hub_due_at IS NOT NULL")
    _index("schedules_state", "schedules", ["state", "id"], "state <> 'active'")
    op.create_table(
        "feed_urls", _key("key", Text), Column("feed_id", BigInteger, nullable=False), sqlite_with_rowid=False
    )
    op.create_table(
        "hosts",
        _key("name", Text),
        Column("bucket", SmallInteger, nullable=False),
        Column("rate", Double),
        Column("concurrency", Integer),
        Column("lease", BigInteger),
        Column("ready_at", Double, nullable=False, server_default=text("0")),
        Column("wanted_until", Double, nullable=False, server_default=text("0")),
        Column("paused_until", Double, nullable=False, server_default=text("0")),
        Column("throttled_by", BigInteger),
        Column("due_0", Double),
        Column("due_1", Double),
        Column("due_2", Double),
    )
    for due in ("due_0", "due_1", "due_2"):
        _index(f"hosts_{due}", "hosts", [due], f"{due} IS NOT NULL")
        _index(f"hosts_bucket_{due}", "hosts", ["bucket", due], f"{due} IS NOT NULL")
    _index("hosts_rate", "hosts", ["rate"], "rate IS NOT NULL")
    _index("hosts_throttled_by", "hosts", ["throttled_by"], "throttled_by IS NOT NULL")
    op.create_table(
        "leases",
        _key("id", Id),
        Column("claimed_at", Double, nullable=False),
        Column("expires_at", Double, nullable=False),
        Column("started", Boolean, nullable=False),
        Column("batch", Text, nullable=False),
    )
    op.create_table(
        "readers",
        _key("id", Text),
        Column("plan", Text, nullable=False),
        Column("active", Boolean, nullable=False),
        Column("last_active_at", Double),
    )
    _index("readers_last_active_at", "readers", ["active", "last_active_at"], "last_active_at IS NOT NULL")
    op.create_table(
        "subscriptions",
        _key("reader_id", Text),
        _key("feed_id", Id),
        Column("created_at", Double, nullable=False),
        Column("boost", Boolean, nullable=False),
        Column("full_text", Boolean, nullable=False),
        Column("title", Text),
        Column("folder", Text),
        Column("after_entry", BigInteger, nullable=False, server_default=text("0")),
        sqlite_with_rowid=False,
    )
    _index("subscriptions_feed_id", "subscriptions", ["feed_id"])
    op.create_table(
        "former_subscriptions",
        _key("reader_id", Text),
        _key("feed_id", Id),
        Column("after_entry", BigInteger, nullable=False),
    )
    op.create_table(
        "entries",
        _key("id", Id),
        Column("feed_id", BigInteger, nullable=False),
        Column("first_seen_at", Double, nullable=False),
        Column("published_at", Double),
        Column("updated_at", Double),
        Column("posted_at", BigInteger, nullable=False),
        Column("fingerprint", BigInteger, nullable=False),
        Column("renamings", Integer, nullable=False, server_default=text("0")),
        Column("edits", Integer, nullable=False, server_default=text("0")),
        Column("announced_at", Double),
        Column("announce_at", Double),
        Column("guid", Text),
        Column("url", Text),
        Column("title", Text),
        Column("details", Text, nullable=False),
        Column("summary_html", Text),
        Column("content_html", Text),
    )
    _index("entries_announce_at", "entries", ["announce_at"], "announce_at IS NOT NULL")
    _index("entries_feed_id", "entries", ["feed_id", "id"])
    op.create_table(
        "entry_keys",
        _key("feed_id", Id),
        _key("key", Id),
        Column("entry_id", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "snapshots",
        _key("feed_id", Id),
        Column("parser", SmallInteger, nullable=False),
        Column("slices", LargeBinary, nullable=False),
    )
    op.create_table(
        "events",
        _key("id", Id),
        Column("at", Double, nullable=False),
        Column("feed_id", BigInteger, nullable=False),
        Column("entry_id", BigInteger),
        Column("tag", Integer, nullable=False),
        Column("backfill", Boolean, nullable=False),
        Column("type", Text, nullable=False),
        Column("detail", Text),
        postgresql_partition_by="RANGE (id)",
    )
    op.create_table(
        "checks",
        Column("feed_id", BigInteger, nullable=False),
        Column("at", Double, nullable=False),
        Column("lease", BigInteger, nullable=False),
        Column("size", Integer, nullable=False),
        Column("milliseconds", Integer, nullable=False),
        Column("created", Integer, nullable=False),
        Column("status", SmallInteger),
        Column("second_try", Boolean, nullable=False),
        Column("outcome", Text, nullable=False),
        Column("egress", Text, nullable=False),
        Column("error", Text),
        postgresql_partition_by="RANGE (at)",
    )
    _index("checks_feed_id", "checks", ["feed_id"])
    op.create_table("tallies", _key("name", Text), Column("value", BigInteger, nullable=False))
    op.create_table("notes", _key("name", Text), Column("value", Text, nullable=False))
    op.create_table(
        "optouts",
        _key("domain", Text),
        Column("min_interval", Integer),
        Column("created_at", Double, nullable=False),
        Column("requested_by", Text),
        Column("why", Text),
    )
    op.create_table(
        "articles",
        _key("key", Id),
        Column("url", Text),
        Column("good_until", Double, nullable=False, server_default=text("0")),
        Column("claimed_until", Double, nullable=False, server_default=text("0")),
        Column("error", Text),
        Column("status", Text),
        Column("content_html", Text),
    )
    op.create_table(
        "icons",
        _key("key", Text),
        Column("url", Text),
        Column("good_until", Double, nullable=False, server_default=text("0")),
        Column("claimed_until", Double, nullable=False, server_default=text("0")),
        Column("error", Text),
        Column("type", Text),
        Column("data", LargeBinary),
        Column("link", Text),
    )
    _index("icons_good_until", "icons", ["good_until"])
    op.create_table(
        "form_uses",
        _key("visitor", Text),
        Column("until", Double, nullable=False),
        Column("uses", Integer, nullable=False),
    )
    op.create_table("proofs", _key("domain", Text), Column("accepted_at", Double, nullable=False))
    op.create_table(
        "webhooks",
        _key("id", Text),
        Column("url", Text, nullable=False),
        Column("secret", Text, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("enabled", Boolean, nullable=False),
        Column("number", BigInteger, nullable=False),
        Column("tag", Integer, nullable=False),
        Column("batch", Integer),
        Column("replays", Integer, nullable=False, server_default=text("0")),
        Column("version", Integer, nullable=False, server_default=text("0")),
        Column("lease", BigInteger),
        Column("leased_until", Double, nullable=False, server_default=text("0")),
        Column("delivered_at", Double),
        Column("failures", Integer, nullable=False, server_default=text("0")),
        Column("failing_since", Double),
        Column("retry_at", Double, nullable=False, server_default=text("0")),
        Column("last_error", Text),
        Column("last_error_at", Double),
    )
    if op.get_bind().dialect.name == "postgresql":
        _tune_postgres()


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _index(name: str, table: str, columns: list[str], where: str | None = None) -> None:
    condition = text(where) if where else None
    op.create_index(name, table, columns, postgresql_where=condition, sqlite_where=condition)


def _tune_postgres() -> None:
    for table in ("feeds", "entries"):
        op.execute(f"CREATE SEQUENCE {table}_id")
    # Rows land here only until housekeeping has made partitions ahead of them.
    for table in ("events", "checks"):
        op.execute(f"CREATE TABLE {table}_default PARTITION OF {table} DEFAULT")
    # Every check rewrites these rows: leave room beside them, and vacuum early.
    for table in ("schedules", "hosts", "feeds", "tallies"):
        op.execute(f"ALTER TABLE {table} SET (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05)")
    # Hashes do not compress.
    op.execute("ALTER TABLE snapshots ALTER slices SET STORAGE EXTERNAL")
    methods = "SELECT enumvals FROM pg_settings WHERE name = 'default_toast_compression'"
    if "lz4" in (op.get_bind().exec_driver_sql(methods).scalar() or ()):
        op.execute("ALTER TABLE entries ALTER content_html SET COMPRESSION lz4")
        op.execute("ALTER TABLE entries ALTER summary_html SET COMPRESSION lz4")
        op.execute("ALTER TABLE leases ALTER batch SET COMPRESSION lz4")
