"""The core schema. Times are seconds since the Unix epoch.

There are no foreign keys: they would cost a lookup for every row written, and only this package writes.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    func,
    text,
)

metadata = MetaData()

# SQLite stores a row under its key, with no second index, only if the key's type is spelt INTEGER.
Id = BigInteger().with_variant(Integer, "sqlite")


def key(name: str, kind: Any = Id) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def required(name: str, kind: Any, default: str | None = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=None if default is None else text(default))


def where_set(prefix: str, *columns: str) -> Index:
    """An index of only the rows in which its last column is not null."""
    condition = text(f"{columns[-1]} IS NOT NULL")
    return Index(f"{prefix}_{columns[-1]}", *columns, postgresql_where=condition, sqlite_where=condition)


# What changes when the feed does.
feeds = Table(
    "feeds",
    metadata,
    key("id"),
    required("url", Text),
    required("private", Boolean),
    Column("headers", Text),
    Column("hub_url", Text),
    Column("hub_urls", Text),
    Column("topic_url", Text),
    Column("link_header_hash", BigInteger),
    Column("suggested_interval", BigInteger),
    required("recent_posts", LargeBinary),
    Column("post_times", LargeBinary),
    Column("timetable_key", BigInteger),
    Column("check_times", LargeBinary),
    Column("habit", Text),
    Column("last_post_at", Double),
    Column("news_since", Double),
    required("stored", Integer),
    required("listed", Integer),
    required("parser", SmallInteger, "1"),
    Column("head_hash", BigInteger),
    Column("inherited_hash", BigInteger),
    Column("oldest_listed_at", Double),
    Column("warning", Text),
    Column("changing_fields", Text),
    # The version of the parser that read the fields below.
    required("fields_parser", SmallInteger, "1"),
    Column("format", Text),
    Column("title", Text),
    Column("site_url", Text),
    Column("description", Text),
    Column("language", Text),
    Column("image", Text),
    Column("icon_url", Text),
    Column("announced_url", Text),
    Column("announcement_tried_at", Double),
    # JSON: how far the last walk of its archive has come.
    Column("archive_progress", Text),
    # JSON.
    Column("podcast", Text),
    Column("extensions", Text),
    # The live feed that this one has become, perhaps by way of several merges.
    Column("merged_into", BigInteger),
    # The feed that it was itself merged with. It lists its own entries, and then that feed's with ids above
    # `merged_after`. That is 0 when the posts that both had are paired in `former_entries`.
    Column("merged_with", BigInteger),
    Column("merged_after", BigInteger),
    # While a long history is being paired: the entries with lower ids are yet to be compared.
    Column("unpaired_below", BigInteger),
    Column("moving_to", BigInteger),
    Column("own_entries", LargeBinary),
    Column("former_url", Text),
    Column("moved_at", Double),
    Column("failing_since", Double),
    Column("redirect_hosts", Text),
    Column("secret_addresses", Text),
    Column("probe_for", BigInteger),
    where_set("feeds", "merged_into"),
    where_set("feeds", "unpaired_below"),
    where_set("feeds", "redirect_hosts"),
    where_set("feeds", "probe_for"),
)

# Nearly every feed is active, so only the others are indexed by state. A query must repeat this to use it.
NOT_ACTIVE = text("state <> 'active'")

# What every check rewrites. A feed that was merged into another has no row here.
schedules = Table(
    "schedules",
    metadata,
    key("id"),
    required("host", Text),
    required("state", Text),
    required("priority", SmallInteger),
    Column("next_check_at", Double),
    Column("interval_seconds", Integer),
    required("reason", Text),
    Column("requested_at", Double),
    Column("requested_by", Text),
    Column("refreshed_at", Double),
    Column("forced_at", Double),
    required("is_forced", Boolean, "false"),
    Column("postponed_until", Double),
    required("subscribers", Integer),
    required("paid", Integer),
    required("boosted", Integer),
    required("asking", Integer, "0"),
    required("paid_asking", Integer, "0"),
    Column("asked_interval", Integer),
    required("opted_out", Boolean),
    Column("min_interval", Integer),
    Column("not_before", Double),
    Column("throttled_since", Double),
    Column("max_age", Integer),
    required("backfill", Boolean),
    Column("idle_since", Double),
    Column("etag", Text),
    required("etag_in_both_forms", Boolean, "false"),
    Column("last_modified", Text),
    Column("validators_for", BigInteger),
    Column("sent_hash", BigInteger),
    Column("body_hash", BigInteger),
    Column("body_size", BigInteger),
    Column("contents_hash", BigInteger),
    Column("read_at", Double),
    Column("checked_at", Double),
    Column("succeeded_at", Double),
    required("failures", Integer),
    Column("cause", Text),
    Column("error", Text),
    required("gone", Boolean),
    Column("missing_since", Double),
    required("missing_checks", Integer),
    Column("second_try", Text),
    Column("queued_hops", Text),
    required("lost_leases", SmallInteger),
    Column("merge_target", BigInteger),
    Column("merge_since", Double),
    required("merge_checks", Integer),
    required("merge_ordered", Boolean, "false"),
    Column("push_until", Double),
    Column("pushed_at", Double),
    required("push_missed", Boolean),
    Column("hub_due_at", Double),
    Index("schedules_due", "host", "priority", "next_check_at"),
    Index("schedules_state", "state", "id", postgresql_where=NOT_ACTIVE, sqlite_where=NOT_ACTIVE),
    where_set("schedules", "hub_due_at"),
    where_set("schedules", "cause"),
)

# Every URL that names a feed, former ones included.
feed_urls = Table(
    "feed_urls",
    metadata,
    key("key", Text),
    required("feed_id", BigInteger),
    # A private feed was led here, so the URL may be public: it admits no new reader to that feed.
    required("restricted", Boolean, "false"),
    Index("feed_urls_feed_id", "feed_id"),
    sqlite_with_rowid=False,
)

# What the operator's search finds feeds by. Its ranges need the terms in the order of their bytes.
search_terms = Table(
    "search_terms",
    metadata,
    key("feed_id"),
    key("term", Text().with_variant(Text(collation="C"), "postgresql")),
    Index("search_terms_term", "term"),
    sqlite_with_rowid=False,
)

# `due_N` is the earliest next check among the host's feeds of priority N.
hosts = Table(
    "hosts",
    metadata,
    key("name", Text),
    required("bucket", SmallInteger),
    Column("rate", Double),
    Column("concurrency", Integer),
    Column("lease", BigInteger),
    required("ready_at", Double, "0"),
    # Dispatch leaves it until then: a single request is waiting for it, or its server has no budget.
    required("wanted_until", Double, "0"),
    required("checks_first_until", Double, "0"),
    required("paused_until", Double, "0"),
    Column("throttled_by", BigInteger),
    Column("slowed_until", Double),
    Column("states_limit", Boolean),
    *(Column(f"due_{priority}", Double) for priority in range(3)),
    *(where_set("hosts", f"due_{priority}") for priority in range(3)),
    *(where_set("hosts_bucket", "bucket", f"due_{priority}") for priority in range(3)),
    where_set("hosts", "throttled_by"),
    where_set("hosts", "rate"),
    where_set("hosts", "slowed_until"),
)

leases = Table(
    "leases",
    metadata,
    key("id"),
    required("claimed_at", Double),
    required("expires_at", Double),
    required("started", Boolean),
    required("batch", Text),
)

readers = Table(
    "readers",
    metadata,
    key("id", Text),
    required("plan", Text),
    required("active", Boolean),
    Column("last_active_at", Double),
    where_set("readers", "active", "last_active_at"),
)

subscriptions = Table(
    "subscriptions",
    metadata,
    key("reader_id", Text),
    key("feed_id"),
    required("created_at", Double),
    required("boost", Boolean),
    required("full_text", Boolean),
    Column("title", Text),
    Column("folder", Text),
    # The reader lists the feed's entries with ids above this. See `feeds.merged_after`.
    required("after_entry", BigInteger, "0"),
    Column("interval_seconds", Integer),
    required("private", Boolean, "false"),
    # It is private only because its URL surely holds a secret: nobody asked for that.
    required("privacy_presumed", Boolean, "false"),
    Index("subscriptions_feed_id", "feed_id", "reader_id"),
    where_set("subscriptions", "feed_id", "interval_seconds"),
    sqlite_with_rowid=False,
)

# Feeds that were merged away under a reader, whose events and any entries the reader keeps.
former_subscriptions = Table(
    "former_subscriptions",
    metadata,
    key("reader_id", Text),
    key("feed_id"),
    required("after_entry", BigInteger),
    Index("former_subscriptions_feed_id", "feed_id"),
)

entries = Table(
    "entries",
    metadata,
    key("id"),
    required("feed_id", BigInteger),
    required("first_seen_at", Double),
    Column("published_at", Double),
    Column("updated_at", Double),
    # When it is believed to have entered the feed; 0 if that is unknown.
    required("posted_at", BigInteger),
    # The version of the parser that read it, and a hash of what the publisher wrote.
    required("parser", SmallInteger, "1"),
    required("fingerprint", BigInteger),
    required("renamings", Integer, "0"),
    # At how many checks in a row it was edited, when it last was, and its fingerprint before that.
    required("edits", Integer, "0"),
    Column("edited_at", Double),
    Column("former_fingerprint", BigInteger),
    Column("announced_at", Double),
    # Set while its edits are held back: when the job `announce_edit` is to announce them, and the names of
    # the changed fields, with spaces between.
    Column("announce_at", Double),
    Column("held_changes", Text),
    Column("removed_at", Double),
    # How often it has come back from a removal.
    required("returns", SmallInteger, "0"),
    # Whether it was already old when it was found. Null if version 2.0 stored it and the log has forgotten.
    Column("backfill", Boolean),
    # Its first guid or else link, if `guid` and `url` no longer tell. See `policy/first_guids.py`.
    Column("first_guid", Text),
    # Hashes of the page that it links to. See `policy/pages.py`.
    Column("link_key", BigInteger),
    Column("story_key", BigInteger),
    Column("guid", Text),
    Column("url", Text),
    Column("title", Text),
    required("details", Text),
    Column("summary_html", Text),
    Column("content_html", Text),
    Index("entries_feed_id", "feed_id", "id"),
    Index("entries_link_key", "link_key"),
)

# An entry that gives no date counts as published when it was found.
ENTRY_DATE = func.coalesce(entries.c.published_at, entries.c.first_seen_at)
# PostgreSQL answers from an index on an expression alone only if it also holds the expression's columns.
_DATES = ["published_at", "first_seen_at"]
Index("entries_date", ENTRY_DATE, entries.c.id, postgresql_include=[*_DATES, "feed_id"])
Index("entries_feed_date", entries.c.feed_id, ENTRY_DATE, entries.c.id, postgresql_include=_DATES)

# Entries of a merged feed that its target had too, and the target's entry that each became.
former_entries = Table(
    "former_entries",
    metadata,
    key("id"),
    required("feed_id", BigInteger),
    required("entry_id", BigInteger),
    Index("former_entries_entry_id", "entry_id"),
    Index("former_entries_feed_id", "feed_id"),
)

# The links that entries used to have. An entry that a merge replaced keeps its own id here.
former_links = Table(
    "former_links",
    metadata,
    key("link_key"),
    key("entry_id"),
    required("feed_id", BigInteger),
    Index("former_links_feed_id", "feed_id", "entry_id"),
    sqlite_with_rowid=False,
)

# Identity outlives the entries, so that what retention removed never returns as new.
entry_keys = Table(
    "entry_keys",
    metadata,
    key("feed_id"),
    key("key"),
    required("entry_id", BigInteger),
    sqlite_with_rowid=False,
)

# The last polled document: which entry each of its slices was.
snapshots = Table(
    "snapshots",
    metadata,
    key("feed_id"),
    required("parser", SmallInteger),
    required("slices", LargeBinary),
    # Entries that went missing from its top, and may turn out to have been pulled.
    Column("undecided", LargeBinary),
    # How the last few documents changed. See `policy/removals.py`.
    Column("changes", Text),
)

events = Table(
    "events",
    metadata,
    key("id"),
    required("at", Double),
    required("feed_id", BigInteger),
    Column("entry_id", BigInteger),
    # Random, so that a cursor cannot be mistaken for one from another history.
    required("tag", Integer),
    required("backfill", Boolean),
    required("type", Text),
    Column("detail", Text),
    Column("reader_id", Text),
    Index("events_feed_id", "feed_id"),
    where_set("events", "reader_id"),
    postgresql_partition_by="RANGE (id)",
)

checks = Table(
    "checks",
    metadata,
    required("feed_id", BigInteger),
    required("at", Double),
    required("lease", BigInteger),
    required("size", Integer),
    required("milliseconds", Integer),
    required("created", Integer),
    Column("status", SmallInteger),
    required("second_try", Boolean),
    required("outcome", Text),
    required("egress", Text),
    Column("error", Text),
    Index("checks_feed_id", "feed_id"),
    postgresql_partition_by="RANGE (at)",
)

# What a failing feed's server last said. The headers are a JSON object.
last_answers = Table(
    "last_answers",
    metadata,
    key("feed_id"),
    required("at", Double),
    required("status", SmallInteger),
    required("headers", Text),
    Column("body", Text),
)

# Running totals, kept in the transactions that change them, so that no one has to count rows.
# A total is the sum of its shards, so that writers need not wait for each other's row.
counters = Table(
    "counters", metadata, key("name", Text), key("shard", SmallInteger), required("value", BigInteger)
)

# A few values that belong to the installation, such as its API token.
installation = Table("installation", metadata, key("name", Text), required("value", Text))

# A publisher's choice for a domain: no requests at all, or none closer than `min_interval`.
optouts = Table(
    "optouts",
    metadata,
    key("domain", Text),
    Column("min_interval", Integer),
    required("created_at", Double),
    Column("requested_by", Text),
    Column("why", Text),
)
