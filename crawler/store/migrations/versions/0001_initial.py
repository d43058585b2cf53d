"""The initial schema."""

from alembic import op

from crawler.store.schema import whole_schema

revision = "0001"
down_revision = None


def upgrade() -> None:
    whole_schema().create_all(op.get_bind())
    if op.get_bind().dialect.name == "postgresql":
        _tune_postgres()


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
