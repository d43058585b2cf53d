"""The stored outputs, and the ids that their entries were given."""

from sqlalchemy import BigInteger, Column, Double, Index, Table, Text

from crawler.store.tables import key, metadata, required

# An output lists either a feed or a reader. Of the secret in its address, only a hash is kept.
outputs = Table(
    "outputs",
    metadata,
    key("id", Text),
    required("secret_hash", Text),
    Column("feed_id", BigInteger),
    Column("reader_id", Text),
    Column("folder", Text),
    required("created_at", Double),
    Index("outputs_secret_hash", "secret_hash", unique=True),
    Index("outputs_feed_id", "feed_id"),
    Index("outputs_reader_id", "reader_id"),
)

# The publisher's guid that each entry has in the outputs of one feed, or null if it has an id of ours.
# Rows outlive their entries, so that retention cannot hand a used guid to a later entry.
output_guids = Table(
    "output_guids",
    metadata,
    key("feed_id"),
    key("entry_id"),
    Column("guid", Text),
    # A guid may be too long for an index.
    Column("guid_hash", BigInteger),
    Index("output_guids_guid_hash", "feed_id", "guid_hash", unique=True),
)
