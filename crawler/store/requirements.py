"""What Feedwright needs of a database. Each message names what is wrong, then a colon, then the remedy."""

import sqlite3

from sqlalchemy import Connection

from crawler.model import InvalidInput

# `RETURNING` came with it.
OLDEST_SQLITE = (3, 35)
OLDEST_POSTGRES = 13
# SQL_ASCII stores whatever bytes it is given, and it is given UTF-8.
_HOLD_ANY_TEXT = ("UTF8", "SQL_ASCII")


def require_supported(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise InvalidInput(
                f"this Python has SQLite {sqlite3.sqlite_version}, which is too old: use a Python with "
                f"SQLite {'.'.join(map(str, OLDEST_SQLITE))} or newer, or PostgreSQL"
            )
        return
    version, encoding = connection.exec_driver_sql(
        "SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding')"
    ).one()
    if version < OLDEST_POSTGRES:
        raise InvalidInput(f"PostgreSQL {version} is too old: use PostgreSQL {OLDEST_POSTGRES} or newer")
    if encoding not in _HOLD_ANY_TEXT:
        raise InvalidInput(
            f"the database's encoding is {encoding}, which cannot hold every feed's text: "
            "make one with `createdb --encoding=UTF8 --locale=C --template=template0`"
        )


def require_owner(connection: Connection) -> None:
    """Migrations alter the tables, and housekeeping adds and drops partitions. No `GRANT` allows that."""
    if connection.dialect.name == "sqlite":
        return
    user, database, may_create, other_owner = connection.exec_driver_sql(
        "SELECT quote_ident(current_user), quote_ident(current_database()),"
        " has_schema_privilege(current_schema(), 'CREATE'),"
        " (SELECT relowner::regrole::text FROM pg_class"
        "  WHERE oid = to_regclass('alembic_version') AND NOT pg_has_role(relowner, 'USAGE'))"
    ).one()
    if other_owner:
        raise InvalidInput(
            f"the tables belong to {other_owner}, not to the user {user}: "
            f"connect as {other_owner}, or make {user} their owner"
        )
    if not may_create:
        raise InvalidInput(
            f"the user {user} may not create tables: "
            f"have an administrator run `ALTER DATABASE {database} OWNER TO {user}`"
        )
