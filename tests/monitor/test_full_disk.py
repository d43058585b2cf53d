"""The database's disk is full. The disk is a small one in memory, which only root can mount."""

import subprocess
from contextlib import suppress

import psycopg
import pytest
from sqlalchemy import make_url

from crawler.monitor.doctor import examine
from tests.support.web import serving


@pytest.fixture
def disk(last_of_all, postgres):
    """It lies in PostgreSQL's own folder, which the server's account may enter."""
    folder = postgres.folder / "small-disk"
    folder.mkdir(exist_ok=True)
    owner = postgres.folder.stat()
    options = f"size=24m,mode=700,uid={owner.st_uid},gid={owner.st_gid}"
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", options, "none", folder], capture_output=True
    ).returncode:
        pytest.skip("cannot mount a file system")
    last_of_all.callback(subprocess.run, ["umount", "--lazy", folder])
    return folder


@pytest.fixture(params=["sqlite", "postgres"])
def url_on_disk(request, disk, postgres, last_of_all):
    if request.param == "sqlite":
        return f"sqlite:///{disk}/feedwright.db"
    admin = last_of_all.enter_context(psycopg.connect(postgres.url, autocommit=True))
    admin.execute(f"CREATE TABLESPACE small LOCATION '{disk}'")
    last_of_all.callback(admin.execute, "DROP TABLESPACE small")
    admin.execute("CREATE DATABASE on_small_disk TABLESPACE small")
    last_of_all.callback(admin.execute, "DROP DATABASE on_small_disk WITH (FORCE)")
    return make_url(postgres.url).set(database="on_small_disk").render_as_string(hide_password=False)


def test_a_full_disk_is_named_until_it_has_room(disk, url_on_disk, new_crawler, monkeypatch):
    monkeypatch.setattr("crawler.store.database.ROOM_LASTS", 0)
    crawler = new_crawler(database_url=url_on_disk)
    crawler.add("http://127.0.1.1/feed")
    with serving(crawler) as web:
        assert web.get("/readyz").status_code == 200
        with suppress(OSError):
            (disk / "ballast").write_bytes(bytes(25_000_000))

        assert web.get("/readyz").status_code == 503
        [problem] = crawler.status()["health"]["problems"]
        assert (problem["effect"], "disk is full" in problem["found"]) == ("stalled", True)
        [failed] = [finding for finding in examine(crawler.services) if "disk is full" in finding.found]
        assert "free some space" in failed.fix

        (disk / "ballast").unlink()
        assert web.get("/readyz").status_code == 200
