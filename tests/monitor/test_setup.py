"""A wrong set-up is named at the start, in one line, and secrets can come from files."""

import json
import sqlite3

import psycopg
import pytest

from crawler.model import InvalidInput
from crawler.monitor.doctor import examine
from crawler.settings import load_settings, unknown_settings
from crawler.store import redis_client, requirements
from ops.servers import free_port
from tests.support.crawler import wait_until


def refusal(processes, *arguments, **settings):
    done = processes.run(*arguments, check=False, **settings)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    return line


def failures(crawler):
    return {each.part: f"{each.found}: {each.fix}" for each in examine(crawler.services) if each.fix}


@pytest.mark.parametrize("command", ["beat", "worker", "serve"])
def test_a_clusters_process_refuses_a_database_of_its_own(processes, command, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    line = refusal(processes, command, database_url=None, redis_url=f"redis://127.0.0.1:{free_port()}")
    assert "FEEDWRIGHT_DATABASE_URL is not" in line
    assert not (tmp_path / "data").exists()


def test_a_mistyped_setting_fails_doctor_but_only_warns_at_the_start(processes):
    [failed] = [
        finding
        for finding in map(
            json.loads, processes.run("doctor", "--json", check=False, hostrate=5).stdout.splitlines()
        )
        if not finding["ok"]
    ]
    assert "FEEDWRIGHT_HOSTRATE" in failed["found"]
    assert "FEEDWRIGHT_HOST_RATE" in failed["fix"]
    warning = json.loads(processes.run("poll", databse_url="postgresql://:hunter2@db").stderr)
    assert (warning["level"], warning["name"]) == ("warning", "FEEDWRIGHT_DATABSE_URL")
    assert "FEEDWRIGHT_DATABASE_URL" in warning["fix"]
    assert "hunter2" not in str(warning)


def test_kubernetes_own_variables_draw_no_warning(monkeypatch):
    for service in ("FEEDWRIGHT", "FEEDWRIGHT_REDIS"):
        monkeypatch.setenv(f"{service}_PORT", "tcp://192.0.2.1:80")
        for suffix in (
            "SERVICE_HOST",
            "SERVICE_PORT",
            "SERVICE_PORT_HTTP",
            "PORT_80_TCP",
            "PORT_80_TCP_ADDR",
        ):
            monkeypatch.setenv(f"{service}_{suffix}", "80")
    monkeypatch.setenv("FEEDWRIGHT_API_TOKEN_FILE", "token")
    assert unknown_settings() == {}
    monkeypatch.setenv("FEEDWRIGHT_PORT", "8400")
    assert unknown_settings().keys() == {"FEEDWRIGHT_PORT"}


@pytest.mark.parametrize("saved", [b"hunter2", b"hunter2\n", b"\xef\xbb\xbfhunter2 \r\n\r\n"])
def test_a_secret_comes_from_a_file_however_it_was_saved(monkeypatch, tmp_path, saved):
    (tmp_path / "token").write_bytes(saved)
    monkeypatch.setenv("FEEDWRIGHT_API_TOKEN_FILE", str(tmp_path / "token"))
    assert load_settings().api_token == "hunter2"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (None, "No such file"),
        (b"\n", "one line"),
        (b"FEEDWRIGHT_API_TOKEN=hunter2", "value alone"),
        ("hunter2".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_without_a_secret_is_not_taken_for_no_setting(monkeypatch, tmp_path, saved, cause):
    if saved:
        (tmp_path / "token").write_bytes(saved)
    monkeypatch.setenv("FEEDWRIGHT_API_TOKEN_FILE", str(tmp_path / "token"))
    with pytest.raises(InvalidInput, match=f"API_TOKEN_FILE.*{cause}"):
        load_settings()
    monkeypatch.setenv("FEEDWRIGHT_API_TOKEN", "other")
    with pytest.raises(InvalidInput, match="only one of"):
        load_settings()


def test_a_worker_and_its_health_check_take_both_urls_from_files(cluster, tmp_path):
    assert cluster.crawler
    for name in ("database_url", "redis_url"):
        (tmp_path / name).write_text(cluster.settings.pop(name) + "\n")
        cluster.settings[f"{name}_file"] = tmp_path / name
    cluster.ready(cluster.start("worker", "--name", "one"))
    wait_until(lambda: cluster.liveness("worker", "one").returncode == 0)


def test_the_liveness_check_fails_for_a_silent_process_but_not_for_an_outage(cluster, redis_server):
    assert cluster.liveness("--running", "beat").returncode == 1
    redis_server.stop()
    assert (cluster.liveness("beat").returncode, cluster.liveness("--running", "beat").returncode) == (1, 0)


def test_servers_that_are_too_old_are_named(new_crawler, postgres_url, redis_server, monkeypatch):
    on_sqlite = new_crawler()
    on_postgres = new_crawler(database_url=postgres_url, redis_url=redis_server.url)
    monkeypatch.setattr(redis_client, "OLDEST_VERSION", (99, 0))
    assert "use Redis 99.0 or newer" in failures(on_postgres)["Redis"]
    monkeypatch.setattr(requirements, "OLDEST_POSTGRES", 99)
    assert "use PostgreSQL 99 or newer" in failures(on_postgres)["database"]
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert "SQLite 3.35 or newer" in failures(on_sqlite)["database"]
    with pytest.raises(InvalidInput, match="too old"):
        on_sqlite.db.require_schema()


def test_a_database_that_cannot_hold_all_text_is_refused(processes, postgres):
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    url = postgres.url.rpartition("/")[0] + "/latin"
    assert "encoding is LATIN1" in refusal(processes, "migrate", database_url=url)


def test_a_user_who_does_not_own_the_database_is_told_what_to_do(processes, postgres_url):
    as_guest = {"database_url": postgres_url.replace("postgres@", "guest@")}
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("CREATE USER guest; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    assert "OWNER TO guest" in refusal(processes, "migrate", **as_guest)
    processes.run("migrate", database_url=postgres_url)
    assert "permission denied" in refusal(processes, "feeds", **as_guest)
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("GRANT ALL ON ALL TABLES IN SCHEMA public TO guest")
    assert "the tables belong to postgres" in refusal(processes, "poll", **as_guest)


def test_owning_a_schema_is_enough_even_without_temporary_tables(processes, postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("CREATE USER tenant; CREATE SCHEMA AUTHORIZATION tenant")
        connection.execute(f"REVOKE TEMPORARY ON DATABASE {connection.info.dbname} FROM PUBLIC")
    for command in ("migrate", "doctor"):
        processes.run(command, database_url=postgres_url.replace("postgres@", "tenant@"))
