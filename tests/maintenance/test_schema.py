import re

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from crawler.maintenance.schema import whole_schema
from crawler.store.database import REVISION
from crawler.store.migrations import configure


def is_ours(name, kind, parents):
    return not (kind == "table" and re.fullmatch(r"(events|checks)_(default|\d+)", name))


# SQLite cannot describe an index on an expression, so those are compared on PostgreSQL alone.
@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_the_migrations_make_the_tables_that_the_code_expects(each_crawler):
    each_crawler.db.migrate()
    with each_crawler.db.read() as tx:
        assert ScriptDirectory.from_config(configure(tx.connection)).get_current_head() == REVISION
        options = {"include_name": is_ours, "compare_server_default": True}
        assert compare_metadata(MigrationContext.configure(tx.connection, opts=options), whole_schema()) == []


def test_a_transaction_that_fails_writes_nothing(each_crawler):
    with pytest.raises(KeyError), each_crawler.db.write() as tx:
        tx.connection.exec_driver_sql("INSERT INTO counters VALUES ('half done', 0, 1)")
        raise KeyError
    with each_crawler.db.read() as tx:
        assert tx.counter("half done") == 0
