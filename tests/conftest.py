import os
import re
import sys
import time
from contextlib import ExitStack
from itertools import count

import pytest
import structlog
import time_machine
from hypothesis import HealthCheck, settings

from ops.servers import Postgres, Redis
from tests.support.crawler import Crawler
from tests.support.offline import sitecustomize  # noqa: F401 - name lookups stay on loopback too
from tests.support.origin import Origin
from tests.support.processes import Processes
from tests.support.releases import Releases

# With this set, each process that a test starts would compile the whole product again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

structlog.configure(
    processors=[structlog.processors.format_exc_info, structlog.processors.KeyValueRenderer()]
)


# A test that needs one of these starts a server, a process or a database.
SLOW_FIXTURES = {"browser", "new_origin", "postgres", "redis", "redis_server", "sqlite_url", "database_url"}
SLOW_TESTS = re.compile(r"^tests/ops/|^[^[]*corpus")
# These migrate their database before the test starts.
CRAWLERS = {"crawler", "each_crawler"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames) or SLOW_TESTS.search(item.nodeid):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FEEDWRIGHT_")]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def small_ids(monkeypatch):
    """Rows made in the test's own process are numbered from 1, so that a test can name them."""
    monkeypatch.setattr("crawler.store.dialects.Transaction.ids_a_second", 0)


@pytest.fixture(autouse=True)
def exits(monkeypatch):
    """An essential thread that crashes fails its test, and does not end pytest's own process."""
    exits = []
    monkeypatch.setattr("crawler.threads.exit_process", lambda: exits.append(sys.exception()))
    yield exits
    assert not exits


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def releases(tmp_path_factory):
    return Releases(tmp_path_factory.mktemp("releases"))


@pytest.fixture
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/feedwright.db"


@pytest.fixture(autouse=True)
def last_of_all():
    """Runs its callbacks once the test's other fixtures have ended."""
    with ExitStack() as callbacks:
        yield callbacks


@pytest.fixture(scope="session")
def migrated_postgres_url(postgres):
    url = postgres.create_database()
    with Crawler(database_url=url):
        return url


@pytest.fixture
def postgres_url(request, postgres, last_of_all):
    """An empty database. If a crawler fixture is about to migrate it, a copy of a migrated one is quicker."""
    is_for_a_crawler = "database_url" in request.fixturenames and CRAWLERS.intersection(request.fixturenames)
    if is_for_a_crawler:
        url = postgres.create_database(copy_of=request.getfixturevalue("migrated_postgres_url"))
    else:
        url = postgres.create_database()
    # Deleting its files is over ten times as quick while they have not reached the disk.
    last_of_all.callback(postgres.drop_database, url)
    return url


@pytest.fixture(params=["sqlite_url", "postgres_url"], ids=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def new_origin(stack):
    """Starts a server on a loopback address of its own, which makes it a host of its own."""
    numbers = count(1)
    return lambda host=None, **options: stack.enter_context(
        Origin(host or f"127.0.1.{next(numbers)}", **options)
    )


@pytest.fixture
def origin(new_origin):
    return new_origin()


@pytest.fixture
def new_crawler(stack, sqlite_url):
    """Makes the product in this process with the given settings, on SQLite unless they say otherwise."""
    return lambda **settings: stack.enter_context(Crawler(**{"database_url": sqlite_url, **settings}))


@pytest.fixture
def crawler(new_crawler):
    return new_crawler()


@pytest.fixture
def each_crawler(new_crawler, database_url):
    """The product on each of the two databases."""
    return new_crawler(database_url=database_url)


@pytest.fixture
def processes(stack, tmp_path, sqlite_url):
    """Runs the real command, on SQLite."""
    return stack.enter_context(Processes(tmp_path, database_url=sqlite_url))


@pytest.fixture
def cluster(stack, tmp_path, postgres_url, redis_server):
    """Runs the real command on PostgreSQL and Redis. Nothing is started yet."""
    return stack.enter_context(Processes(tmp_path, database_url=postgres_url, redis_url=redis_server.url))


@pytest.fixture
def clock():
    """Moves this process's wall clock on by some seconds."""
    with time_machine.travel(time.time()) as traveller:
        yield traveller.shift
