"""The schema's history, run by Alembic.

A migration sets `older_code_can_run = True` if the code from before it still works, and loses nothing, on the
migrated database. One that says nothing shuts all older code out.
"""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection


def configure(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> str:
    """Run every missing migration. Returns the oldest revision whose code can run on the result."""
    config = configure(connection)
    command.upgrade(config, "head")
    return max(
        migration.revision
        for migration in ScriptDirectory.from_config(config).walk_revisions()
        if not getattr(migration.module, "older_code_can_run", False)
    )
