"""Opening the database, and transactions on it."""

import errno
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from cachetools.func import ttl_cache
from sqlalchemy import URL, Engine, create_engine, event, exc, make_url, select

from crawler.model import DiskFull, InvalidInput, Raced, Unavailable
from crawler.store import requirements
from crawler.store.dialects import Transaction
from crawler.store.dialects.postgres import PostgresTransaction
from crawler.store.dialects.sqlite import SQLiteTransaction
from crawler.store.tables import installation

# The newest migration. Taking it from the files' names saves every command from importing Alembic.
REVISION = max(file.name[:4] for file in Path(__file__).with_name("migrations").glob("versions/[0-9]*.py"))
# Names the row of `installation` that holds the oldest revision whose code can run on this database.
OLDEST_CODE = "oldest_code_revision"
# How long a statement waits for another process that is writing.
SQLITE_BUSY_SECONDS = 60
DEADLOCK_DETECTED = "40P01"
DISK_FULL = "53100"
# A small write still fits on a full disk, in a page that has room. So each of these needs new blocks.
TRIAL_FILE_BYTES = 1024 * 1024
TRIAL_TABLE = """DO $$ BEGIN
    CREATE TEMPORARY TABLE feedwright_trial ON COMMIT DROP AS SELECT generate_series(1, 5000);
EXCEPTION WHEN insufficient_privilege THEN NULL;
END $$"""
# Seconds for which a disk that had room is not tried again.
ROOM_LASTS = 10


class Database:
    def __init__(
        self, url: str, *, pool_size: int = 12, timeout: float = 40, frozen_after: float = 30
    ) -> None:
        """On PostgreSQL a statement may take `timeout` seconds, and a transaction idle `frozen_after`."""
        self._pool_size = pool_size
        self.is_sqlite = url.startswith("sqlite")
        try:
            self.engine = self._sqlite(url) if self.is_sqlite else self._postgres(url, timeout, frozen_after)
        except (exc.ArgumentError, ValueError, RuntimeError) as error:
            raise InvalidInput("FEEDWRIGHT_DATABASE_URL is not a usable database URL") from error
        self._transaction = SQLiteTransaction if self.is_sqlite else PostgresTransaction
        # Called at the end of each write, which it can refuse by raising.
        self.before_commit: Callable[[Transaction], None] | None = None
        self.commits = 0
        self.require_room = ttl_cache(1, ROOM_LASTS)(self._try_disk)
        # SQLite makes a second writer sleep and retry. Threads can queue instead.
        self._one_writer: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()

    @property
    def url(self) -> URL:
        return self.engine.url

    @property
    def name(self) -> str:
        """The URL without its password and options, for messages."""
        hosts = ",".join(self.url.normalized_query.get("host", ()))
        shown = str(self.url.set(query={}))
        return f"{shown} on {hosts}" if hosts else shown

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Statements that each see the latest commit, without the round trips of a transaction."""
        with self._translated(), self.engine.connect() as connection:
            yield self._transaction(connection)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self._one_writer, self.read() as tx:
            tx.begin()
            yield tx
            if self.before_commit:
                self.before_commit(tx)
            tx.finish()
            tx.connection.commit()
            self.commits += 1

    def require_writable(self) -> None:
        """Raises `Unavailable` unless the database answers and would take a write."""
        with self.read() as tx:
            if self.is_sqlite:
                tx.counter("events")
            else:
                # It matches no row, but a read-only server refuses it all the same.
                tx.connection.exec_driver_sql("DELETE FROM installation WHERE false")
        self.require_room()

    def _try_disk(self) -> None:
        """Raises `DiskFull` if the database cannot grow."""
        if not self.is_sqlite:
            with self.read() as tx:
                tx.connection.exec_driver_sql(TRIAL_TABLE)
            return
        try:
            with tempfile.TemporaryFile(dir=Path(self.url.database or "").parent) as trial:
                trial.write(bytes(TRIAL_FILE_BYTES))
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise self._disk_full() from error

    def _disk_full(self) -> DiskFull:
        return DiskFull(f"cannot use the database {self.name}: its disk is full")

    def purge_log(self) -> None:
        """Empty SQLite's write-ahead log, which still holds the rows that were just erased."""
        if not self.is_sqlite:
            return
        with self._one_writer, self.read() as tx:
            # Writers wait while this waits for readers, so it soon gives up. Later writes overwrite the log.
            tx.connection.exec_driver_sql("PRAGMA busy_timeout = 1000")
            try:
                tx.connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
            finally:
                tx.connection.exec_driver_sql(f"PRAGMA busy_timeout = {SQLITE_BUSY_SECONDS * 1000}")

    def is_read_only(self, tx: Transaction) -> bool:
        """As a standby is, or a primary that has been demoted."""
        if self.is_sqlite:
            return False
        return tx.connection.exec_driver_sql("SHOW transaction_read_only").scalar() == "on"

    def revision(self) -> str | None:
        with self.read() as tx:
            return self._revision(tx)

    def require_supported(self) -> None:
        with self.read() as tx:
            requirements.require_supported(tx.connection)

    def require_owner(self) -> None:
        with self.read() as tx:
            requirements.require_owner(tx.connection)

    def require_schema(self) -> None:
        """Raises unless this code can run on the database. SQLite's schema is brought up to date instead."""
        self.require_supported()
        with self.read() as tx:
            revision = self._revision(tx)
            if revision and revision >= REVISION:
                _require_compatible(tx, revision)
                return
        if not self.is_sqlite:
            raise Unavailable(
                f"the database's schema is {'old' if revision else 'missing'}: run `feedwright migrate`"
            )
        self.migrate()

    def migrate(self) -> None:
        """A newer schema is left as it is, so that the `migrate` step of a rollback succeeds."""
        from crawler.store.migrations import upgrade

        self.require_supported()
        self.require_owner()
        with self.write() as tx, tx.without_timeout():
            if not self.is_sqlite:
                tx.connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('feedwright migrate'))")
            revision = self._revision(tx)
            if revision and revision > REVISION:
                _require_compatible(tx, revision)
                return
            oldest_code = upgrade(tx.connection)
            tx.upsert(installation, [{"name": OLDEST_CODE, "value": oldest_code}])

    def admits_code_for(self, revision: str) -> bool:
        """Whether the code of an earlier revision can run on this schema."""
        with self.read() as tx:
            return (_oldest_code(tx) or REVISION) <= revision

    def _revision(self, tx: Transaction) -> str | None:
        if not self.engine.dialect.has_table(tx.connection, "alembic_version"):
            return None
        return tx.connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except exc.TimeoutError as error:
            raise Unavailable("the database is too busy: no connection came free") from error
        except exc.DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) == DEADLOCK_DETECTED:
                raise Raced from error
            unusable = (
                isinstance(error, exc.OperationalError | exc.InterfaceError) or error.connection_invalidated
            )
            sqlstate = getattr(error.orig, "sqlstate", None) or ""
            # Class 54 is a limit that the data itself exceeds: trying again would never help.
            too_large = sqlstate.startswith("54")
            forbidden = sqlstate == "42501"
            cannot_open = error.statement is None or type(error) is exc.DatabaseError
            # `transfer` has two databases open, and the other one's error passes through here.
            foreign = isinstance(error.orig, sqlite3.Error) != self.is_sqlite
            if too_large or foreign or not (unusable or cannot_open or forbidden):
                raise
            if sqlstate == DISK_FULL or getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise self._disk_full() from error
            if self.is_sqlite:
                self._try_disk()  # If it has no room even to open its log, SQLite says only "disk I/O error".
            cause = str(error.orig).strip().splitlines()[0]
            raise Unavailable(f"cannot use the database {self.name}: {cause}") from error

    def _sqlite(self, url: str) -> Engine:
        parsed = make_url(url)
        path = Path(parsed.database or "").expanduser()
        try:
            # It holds the API token and private feeds' URLs.
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
        except OSError as error:
            raise InvalidInput(f"cannot create the database {path}: {error.strerror}") from error
        engine = self._engine(parsed.set(database=str(path)), {"timeout": SQLITE_BUSY_SECONDS})

        @event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _record: Any) -> None:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = NORMAL")
            # Erased credentials must not stay in the file. Only some builds of SQLite do this unasked.
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA journal_size_limit = 67108864")

        return engine

    def _postgres(self, url: str, timeout: float, frozen_after: float) -> Engine:
        from crawler.store import postgres

        parsed = postgres.parse_url(url)
        engine = self._engine(parsed, postgres.connect_options(parsed))
        # A frozen transaction must end before those who wait for its locks give up.
        postgres.guard_connections(
            engine, answer_within=timeout, frozen_after=min(frozen_after, timeout * 0.75)
        )
        return engine

    def _engine(self, url: URL, options: dict[str, Any]) -> Engine:
        # A third of the connections are for peaks, and are closed again after use.
        for_peaks = self._pool_size // 3
        return create_engine(
            url,
            connect_args=options,
            isolation_level="AUTOCOMMIT",
            pool_size=self._pool_size - for_peaks,
            max_overflow=for_peaks,
            pool_use_lifo=True,
            hide_parameters=True,
        )


def _oldest_code(tx: Transaction) -> str | None:
    """Older code cannot read a newer migration's file, so `migrate` leaves the verdict in the database."""
    return tx.execute(select(installation.c.value).where(installation.c.name == OLDEST_CODE)).scalar()


def _require_compatible(tx: Transaction, revision: str) -> None:
    if revision != REVISION and (_oldest_code(tx) or revision) > REVISION:
        raise InvalidInput(
            f"a newer Feedwright has migrated the database to revision {revision}, which code for {REVISION} "
            "cannot run on: start the newer one, or restore a backup"
        )
