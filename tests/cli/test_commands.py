"""The command line, as a user runs it."""

import signal
import socket
from importlib.metadata import version

import httpx
import pytest

from ops.servers import free_port
from tests.support.crawler import wait_until
from tests.support.documents import item, rss

FEED_FIELDS = "id url title state subscribers interval_seconds reason next_check_at failures error push"
ENTRY_FIELDS = "id feed_id guid url title content_html authors published_at first_seen_at enclosures source"


def test_add_poll_and_show(processes, origin):
    origin.serve("/feed", rss(2, item(1, title="\x9b2J[bold]One\u202e", date=1_700_000_000)))
    processes.run("add", origin.url("/feed"), "--reader", "ann", "--plan", "pro")
    assert (
        origin.requests == [] and processes.run("--version").stdout == f"Feedwright {version('feedwright')}\n"
    )
    assert processes.run("poll").stdout == "1 fetch, 0 failed, 2 new entries\n"

    [feed], entries, events = (processes.json(name) for name in ("feeds", "entries", "events"))
    assert set(FEED_FIELDS.split()) <= set(feed) and set(ENTRY_FIELDS.split()) <= set(entries[0])
    assert (feed["interval_seconds"], entries[1]["published_at"]) == (3600, "2023-11-14T22:13:20Z")
    assert processes.json("events", "--after", events[0]["cursor"]) == events[1:]
    assert processes.json("entries", origin.url("/feed"), "--limit", 1) == entries[:1]
    assert (
        processes.json("status")[0].items() >= {"feeds": 1, "entries": 2, "due": 0, "lag_seconds": 0}.items()
    )

    shown = processes.run("feed", 1).stdout
    assert "every hour: a reader has a paid plan" in shown and "CHECKED" in shown
    table = processes.run("entries").stdout
    assert "[bold]One" in table and table.replace("\n", "").isprintable()
    processes.run("remove", origin.url("/feed"), "--reader", "ann")
    assert processes.crawler.feed()["state"] == "idle"


def test_import_reports_and_export_round_trips(processes, tmp_path):
    (tmp_path / "in.opml").write_text(
        '<opml><body><outline text="News"><outline text="R&D">'
        '<outline text="A &amp; B" xmlurl="https://a.example/?x=1&copy=2"/></outline></outline>'
        '<outline xmlUrl="HTTPS://A.example/?x=1&amp;copy=2"/><outline xmlUrl="ftp://b.example/"/></body></opml>'
    )
    report = processes.run("import", "in.opml").stdout
    assert "ftp://b.example/" in report and report.endswith("1 feed added, 1 already there, 1 skipped\n")
    exported = processes.run("export").stdout
    assert all(text in exported for text in ('"R&amp;D"', '"A &amp; B"', "?x=1&amp;copy=2"))

    (tmp_path / "out.opml").write_text(exported)
    processes.settings["database_url"] = f"sqlite:///{tmp_path}/second.db"
    processes.run("import", "out.opml")
    assert processes.run("export").stdout == exported


def test_run_shows_entries_and_ctrl_c_loses_nothing(processes, new_origin, tmp_path):
    quick, slow = new_origin(), new_origin()
    quick.serve("/feed", rss(1))
    slow.route("/feed", lambda request: request.wfile._sock.recv(1) and None)
    (tmp_path / "list.txt").write_text(slow.url("/feed"))
    [run] = processes.ready(processes.start("run", quick.url("/feed"), "list.txt"))
    wait_until(lambda: "Example: Post 1" in run.log.read_text() and slow.requests)
    assert httpx.get(processes.url + "/healthz", trust_env=False).status_code == 200
    run.send_signal(signal.SIGINT)
    assert run.wait(30) == 0

    slow.serve("/feed", rss(2))
    processes.run("poll")
    assert (processes.crawler.titles(), len(quick.requests)) == (["Post 1", "Post 2"], 1)


def test_budgets_can_be_set_listed_and_removed(processes):
    processes.run("budget", "set", "https://www.example.co.uk/feed", "--rate", 600)
    assert processes.json("budget", "list") == [
        {"domain": "example.co.uk", "server": None, "rate": 600, "concurrency": 2}
    ]
    processes.run("budget", "remove", "example.co.uk")
    assert processes.json("budget", "list") == []


def test_logs_show_no_password_or_query(processes, origin):
    origin.serve("/feed", status=302, headers={"Location": "gopher://example.com/?key=hunter2"})
    processes.run("add", origin.url("/feed?key=hunter2").replace("//", "//me:hunter2@"))
    logs = processes.run("poll", log_level="debug").stderr
    assert "fetch failed" in logs and "hunter2" not in logs


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["add", "ftp://example.com/"], {}, "http://"),
        (["add", "example.com", "--plan", "gold"], {}, "not a plan"),
        (["add", "https://me:hunter2/x@example.com/"], {}, "not a usable URL"),
        (["feeds"], {"policy_overrides": '{"busy_posts": 0}'}, "busy_posts cannot be 0"),
        (["feeds"], {"database_url": "postgresql://127.0.0.1:1/db?sslmod=require"}, "sslmod"),
        (["add", "subs.opml"], {}, "feedwright import"),
        (["import", "missing.opml"], {}, "missing.opml"),
        (["run", "missing.opml"], {}, "cannot read missing.opml"),
        (["feed", "99"], {}, "no feed 99"),
        (["events", "--after", "5-00000000"], {}, "another database"),
        (["feeds", "--limit", "x"], {}, "--limit"),
        (["feeds"], {"host_rate": "fast"}, "FEEDWRIGHT_HOST_RATE"),
        (["feeds"], {"policy_overrides": '{"boost": 1}'}, "no field 'boost'"),
        (
            ["feeds"],
            {"database_url": f"postgresql://u:hunter2@127.0.0.1:{free_port()}/db"},
            "cannot use the database",
        ),
        (["feeds"], {"database_url": "postgresql://u:x@hunter2@127.0.0.1/db"}, "percent-encode"),
        (["feeds"], {"redis_url": "redis://:hunter2/x@127.0.0.1"}, "percent-encode"),
        (["feeds"], {"egresses": "a=http://u:hunter2#x@127.0.0.1:3128"}, "percent-encode"),
        (["poll"], {"egresses": "a=192.0.2.1"}, "egress a cannot use 192.0.2.1"),
        (["worker"], {}, "FEEDWRIGHT_REDIS_URL"),
        (["beat"], {"redis_url": f"redis://127.0.0.1:{free_port()}"}, "cannot reach Redis"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_gets_one_clear_line(processes, arguments, settings, cause):
    done = processes.run(*arguments, check=False, **settings)
    [line] = done.stderr.splitlines()
    assert done.returncode != 0 and cause in line and "hunter2" not in line


def test_postgres_needs_migrate_and_serve_needs_its_port(cluster):
    assert "feedwright migrate" in cluster.run("feeds", check=False).stderr
    cluster.run("migrate")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cluster.run("serve", check=False, listen=f"127.0.0.1:{taken.getsockname()[1]}")
    assert "FEEDWRIGHT_LISTEN" in done.stderr


def test_token_without_the_installations_settings_makes_no_database(processes, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("HOME", str(tmp_path / "data"))
    done = processes.run("token", check=False, database_url=None, api_token=None)
    assert (done.returncode, done.stdout) == (1, "")
    assert "FEEDWRIGHT_DATABASE_URL" in done.stderr
    assert not (tmp_path / "data").exists()
