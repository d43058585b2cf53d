"""Connections to PostgreSQL that survive a silent network, a failover and a connection pooler.

This is the one place that relies on psycopg's undocumented `Connection.wait`.
"""

import re
import time
from contextlib import suppress
from itertools import zip_longest
from typing import Any
from urllib.parse import urlsplit

import psycopg
from psycopg import errors
from sqlalchemy import URL, Engine, event, exc, make_url
from sqlalchemy.engine import ExceptionContext

APPLICATION_NAME = "feedwright"
DEFAULT_PORT = 5432
# Without keepalives, a server that vanishes would hold an idle connection for hours.
CONNECT_OPTIONS = {
    "application_name": APPLICATION_NAME,
    "client_encoding": "utf8",
    "connect_timeout": 5,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}
# After a failover, an old connection would go on reading from the old primary, and never fail.
CHECK_ROLE_EVERY = 5.0


class Connection(psycopg.Connection[Any]):
    """Gives up on a statement that gets no answer. TCP cannot tell, if a proxy goes on acknowledging."""

    answer_within: float | None = None
    # What `BEGIN` must be followed by, because a pooler lets no setting outlive a transaction.
    local_settings = ""
    role_checked_at = 0.0

    def wait(self, *arguments: Any, **options: Any) -> Any:
        options.setdefault("timeout", self.answer_within)
        try:
            return super().wait(*arguments, **options)
        except errors._WaitTimeout as error:
            self.pgconn.finish()
            raise psycopg.OperationalError(
                f"no answer within {self.answer_within:g} s (FEEDWRIGHT_DATABASE_TIMEOUT)"
            ) from error


def parse_url(url: str) -> URL:
    """Also takes libpq's list of hosts, `postgresql://user@a:5432,b:5432/db`, which SQLAlchemy does not."""
    listed = re.fullmatch(r"(postgresql://(?:[^/?]*@)?)([^/?@]*,[^/?@]*)(.*)", url)
    if not listed:
        return make_url(url)
    start, hosts, end = listed.groups()
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    return make_url(start + end).update_query_dict(
        {
            "host": ",".join(address.hostname or "" for address in addresses),
            "port": ",".join(str(address.port or DEFAULT_PORT) for address in addresses),
        }
    )


def connect_options(url: URL) -> dict[str, Any]:
    """Our defaults, for the options that the URL does not give."""
    return {name: value for name, value in CONNECT_OPTIONS.items() if name not in url.query}


def guard_connections(engine: Engine, *, answer_within: float, frozen_after: float) -> None:
    """PostgreSQL is to end a transaction left open for `frozen_after` seconds, and so free its locks."""
    primary: tuple[str, str] | None = None

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, arguments: list[Any], options: dict[str, Any]) -> Connection:
        nonlocal primary
        connection = Connection.connect(*arguments, **_seeking_primary(options, primary), autocommit=True)
        primary = (connection.info.host, str(connection.info.port))
        connection.answer_within = answer_within
        _configure(connection, answer_within, frozen_after)
        return connection

    @event.listens_for(engine, "checkout")
    def leave_old_primary(connection: Connection, _record: Any, _proxy: Any) -> None:
        if time.monotonic() - connection.role_checked_at < CHECK_ROLE_EVERY:
            return
        connection.role_checked_at = time.monotonic()
        # The pool answers this error by connecting afresh, to wherever the address now leads.
        try:
            if connection.execute("SHOW transaction_read_only").fetchone() == ("on",):
                raise exc.InvalidatePoolError("the server is read-only")
        except psycopg.OperationalError as error:
            raise exc.InvalidatePoolError(str(error)) from error

    @event.listens_for(engine, "do_execute")
    def copy_rows(cursor: psycopg.Cursor[Any], statement: Any, parameters: Any, _context: Any) -> bool:
        """SQLAlchemy cannot send rows to a `COPY`. Sent from here, they fail as any statement does."""
        if not statement.startswith("COPY "):
            return False
        types, rows = parameters
        with cursor.copy(statement) as copy:
            copy.set_types(types)
            for row in rows:
                copy.write_row(row)
        return True

    @event.listens_for(engine, "handle_error")
    def drop_bad_connections(context: ExceptionContext) -> None:
        if isinstance(context.original_exception, errors.ReadOnlySqlTransaction | errors.QueryCanceled):
            context.is_disconnect = True


def _seeking_primary(options: dict[str, Any], last_primary: tuple[str, str] | None) -> dict[str, Any]:
    """Of several hosts, take the one that accepts writes.

    The last primary is tried first. After a failover, each new connection would else wait for a dead host.
    """
    hosts = str(options.get("host", "")).split(",")
    if len(hosts) == 1:
        return options
    ports = str(options.get("port", "")).split(",")
    servers = [
        (host, port or str(DEFAULT_PORT)) for host, port in zip_longest(hosts, ports, fillvalue=ports[0])
    ]
    servers.sort(key=lambda server: server != last_primary)
    in_order = {"host": ",".join(host for host, _ in servers), "port": ",".join(port for _, port in servers)}
    return {"target_session_attrs": "read-write"} | options | in_order


def _configure(connection: Connection, answer_within: float, frozen_after: float) -> None:
    settings = {
        "jit": "off",
        "idle_in_transaction_session_timeout": int(frozen_after * 1000),
        # The server need not go on with what its client has given up.
        "statement_timeout": int(answer_within * 1000),
        # Every query here follows an index. A plan kept from when a table was small must too.
        "enable_seqscan": "off",
    }
    if _is_pooled(connection):
        connection.prepare_threshold = None
        connection.local_settings = "".join(
            f"; SET LOCAL {name} = {value}" for name, value in settings.items()
        )
    else:
        connection.execute("; ".join(f"SET {name} = {value}" for name, value in settings.items()).encode())
    _end_stuck_sessions(connection, frozen_after)
    connection.role_checked_at = time.monotonic()


def _is_pooled(connection: Connection) -> bool:
    """A pooler such as PgBouncer greets its clients with a process id of its own making."""
    return connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,)


def _end_stuck_sessions(connection: Connection, frozen_after: float) -> None:
    """Free the locks of our own sessions that fell silent in the middle of a statement.

    No timeout of the server's covers those. Whoever waited for such a lock in vain comes here, as it
    connects afresh.
    """
    with suppress(errors.InsufficientPrivilege):
        connection.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE datname = current_database() AND usename = current_user AND application_name = %s"
            " AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')"
            " AND backend_xid IS NOT NULL AND query_start < now() - make_interval(secs => %s)",
            (APPLICATION_NAME, frozen_after),
        )
