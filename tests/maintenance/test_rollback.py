"""Two real versions on one database: this tree, and a copy of it that has one migration more."""

import shutil
import subprocess
import sys

import pytest

from crawler.store.database import REVISION
from tests.support.documents import rss
from tests.support.processes import ROOT

NEXT = f"{int(REVISION) + 1:04}"
MIGRATION = f"""
from alembic import op
from sqlalchemy import Column, Text

revision = "{NEXT}"
down_revision = "{REVISION}"

def upgrade():
    op.add_column("entries", Column("mood", Text))
"""


@pytest.fixture
def next_version(tmp_path, processes):
    """Builds the next version, whose migration ends with `statement`. Returns a way to run its commands."""

    def build(statement):
        tree = tmp_path / "next"
        for package in ("crawler", "tasks", "beat_schedule"):
            shutil.copytree(ROOT / package, tree / package)
        (tree / f"crawler/store/migrations/versions/{NEXT}_moods.py").write_text(MIGRATION + statement)

        def run(*arguments):
            command = [sys.executable, "-m", "tasks", *arguments]
            done = subprocess.run(command, cwd=tree, env=processes.environment(), capture_output=True)
            assert done.returncode == 0, done.stderr
            return done.stdout.decode()

        return run

    return build


def test_older_code_crawls_on_a_schema_that_allows_it(processes, next_version, origin, postgres_url):
    processes.run("migrate")
    sqlite_file = processes.settings["database_url"].removeprefix("sqlite:///")
    processes.settings["database_url"] = postgres_url
    processes.run("migrate")
    newer = next_version("older_code_can_run = True")
    assert "can still run" in newer("migrate")
    origin.serve("/feed", rss(1))
    processes.run("add", origin.url("/feed"))
    newer("poll")

    assert NEXT in processes.run("migrate").stdout
    origin.serve("/feed", rss(2, 1))
    processes.run("refresh", "1")
    processes.run("poll")
    processes.run("refresh", "1")
    newer("poll")
    assert len(processes.crawler.events("entry.created")) == 2

    refused = processes.run("transfer", sqlite_file, check=False)
    assert "transfer with that one" in refused.stderr


def test_a_migration_that_says_nothing_shuts_older_code_out(processes, next_version):
    processes.run("migrate")
    assert "cannot run" in next_version("")("migrate")
    for command in ("migrate", "poll"):
        refused = processes.run(command, check=False)
        assert refused.returncode == 1
        assert f"a newer Feedwright has migrated the database to revision {NEXT}" in refused.stderr
