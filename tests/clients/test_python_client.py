"""The Python client, against a real server."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import count, islice
from zipfile import ZipFile

import pytest
from hatchling.build import build_wheel
from sqlalchemy import update

from crawler.maintenance.housekeeping import keep_house
from crawler.model import DAY
from crawler.model import Unavailable as DatabaseAway
from crawler.store import events as event_log
from crawler.store import tables
from feedwright_client import ApiError, Client, InvalidSignature, Unavailable, following, verify_webhook
from ops import generate_client
from ops.servers import free_port
from tests.support.crawler import wait_until
from tests.support.documents import item, rss
from tests.support.processes import ROOT
from tests.support.web import serving

TOKEN = "test-token"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def client(crawler):
    with serving(crawler) as api:
        yield Client(str(api.base_url), TOKEN)


@pytest.fixture
def publish(crawler, origin):
    def publish(newest):
        origin.serve("/feed", rss(*range(newest, 0, -1)))
        crawler.add(origin.url("/feed"), "ann")
        crawler.check()

    return publish


def titles(events):
    return [event["entry"]["title"] if event.get("entry") else event["type"] for event in events]


def test_routes_take_python_values_and_lists_page_by_themselves(crawler, client, origin):
    reader = "a/b ü?"
    origin.serve("/feed", rss(*(item(n, date=1e9 + n) for n in range(5, 0, -1))))
    imported = client.import_opml(
        f'<opml><outline text="Café" xmlUrl="{origin.url("/feed")}"/>', reader=reader
    )
    feed_id = imported["results"][0]["feed_id"]
    crawler.poll()
    assert client.put_reader(reader, active_at=datetime.now())["id"] == reader
    assert 'title="Café"' in client.export_opml(reader=reader)

    assert client.change_subscription(reader=reader, feed=feed_id, folder=["A", "B"])["title"] == "Café"
    assert client.change_subscription(reader=reader, feed=feed_id, title=None)["title"] is None
    since = datetime.fromtimestamp(1e9 + 2, UTC)
    entries = client.list_entries(reader=reader, folder=["A", "B"], since=since, order="published", limit=1)
    assert [entry["title"] for entry in entries] == ["Post 5", "Post 4", "Post 3", "Post 2"]
    assert entries.cursor == client.read_events()["next"]
    assert titles(islice(client.stream_events(backfill=True), 2)) == ["Post 1", "Post 2"]
    assert client.delete_reader(reader) is None
    assert list(client.list_readers()) == []


def test_an_error_has_the_api_s_code(client, origin):
    with pytest.raises(ApiError, match="there is no feed 7") as raised:
        client.get_feed(7)
    assert (raised.value.code, raised.value.status) == ("not_found", 404)
    with pytest.raises(ApiError, match="invalid_input"):
        next(client.follow(types=["entry.creatd"]))
    with pytest.raises(Unavailable):
        Client(f"http://127.0.0.1:{free_port()}", TOKEN).get_feed(7)
    origin.serve("/v1/feeds/7", status=302, headers={"Location": "/elsewhere"})
    with pytest.raises(ApiError, match="HTTP 302"):
        Client(origin.url("/"), TOKEN).get_feed(7)
    assert not origin.hits("/elsewhere")


def test_only_a_request_that_is_harmless_twice_is_repeated(origin):
    answers = iter([(502, {}, "Bad gateway"), (200, {}, '{"id": 7}'), (502, {}, ""), (200, {}, "{}")])
    for path in ("/v1/feeds/7", "/v1/webhooks"):
        origin.route(path, lambda _: next(answers))
    patient = Client(origin.url("/"), TOKEN, retry_for=60)
    assert patient.get_feed(7) == {"id": 7}
    with pytest.raises(Unavailable):
        patient.create_webhook(url="https://app.example/")


def test_a_cursor_is_saved_only_once_the_loop_has_finished_with_its_event(client, publish, tmp_path):
    publish(3)
    file = tmp_path / "cursor"
    with pytest.raises(ZeroDivisionError):
        for event in client.follow(cursor_file=file):
            _ = 1 / (event["entry"]["title"] != "Post 2")
    assert titles(client.follow(cursor_file=file, until_caught_up=True)) == ["Post 2", "Post 3"]
    file.write_bytes(b"\xef\xbb\xbf " + file.read_bytes().strip() + b"\r\n\r\n")  # As Notepad saves it.
    publish(4)
    assert titles(client.follow(cursor_file=file, until_caught_up=True)) == ["Post 4"]
    assert file.read_text().strip() == client.read_events()["next"]


def test_a_backlog_comes_whole_even_if_reading_ahead_fails(client, publish, monkeypatch):
    monkeypatch.setattr(following, "PAGE", 2)
    publish(6)
    requests, read = count(), event_log.read

    def read_or_fail(*arguments):
        if next(requests) == 1:
            raise DatabaseAway("just once")
        return read(*arguments)

    monkeypatch.setattr(event_log, "read", read_or_fail)
    assert titles(client.follow(until_caught_up=True)) == [f"Post {n}" for n in range(1, 7)]


def test_the_cursor_moves_past_what_the_filters_leave_out(client, publish, tmp_path):
    publish(2)
    seen, file = [], tmp_path / "cursor"
    assert not list(
        client.follow(cursor_file=file, on_cursor=seen.append, backfill=False, until_caught_up=True)
    )
    assert file.read_text().strip() == seen[-1] == client.read_events()["next"]


def test_a_story_in_two_feeds_comes_once_across_restarts(crawler, client, origin, tmp_path):
    def follow():
        return client.follow(cursor_file=tmp_path / "cursor", once_per_story=True, until_caught_up=True)

    def publish(section, *numbers):
        links = {n: origin.url(f"/story/{n}?utm_source={section}") for n in numbers}
        unlinked = item(0, guid=section, link=None, title=f"Only in {section}")
        origin.serve(
            f"/{section}", rss(*(item(n, guid=link, link=link) for n, link in links.items()), unlinked)
        )
        crawler.add(origin.url(f"/{section}"))
        crawler.check()

    publish("a", 2, 1)
    publish("b", 1)
    assert titles(follow()) == ["Only in a", "Post 1", "Post 2", "Only in b"]
    publish("a", 3, 2, 1)
    assert titles(islice(follow(), 1)) == ["Post 3"]  # The loop did not finish with it.
    publish("b", 3, 2, 1)
    news = list(follow())
    assert titles(news) == ["Post 3", "Post 2"]  # That one had come only as backfill.
    client.put_reader("monitor", plan="pro")
    for reader in (None, "monitor", "monitor"):
        client.order_articles(entries=[news[0]["entry_id"]], reader=reader)
        crawler.run_jobs()
    assert len(crawler.events("article.ready")) == 3
    assert [event["reader"] for event in follow()] == [None, "monitor"]


def test_following_waits_out_an_outage(new_crawler, origin, caplog):
    crawler = new_crawler(listen=f"127.0.0.1:{free_port()}")
    events = Client(f"http://{crawler.services.settings.listen}", TOKEN).follow()
    crawler.add(origin.url("/feed"))
    with ThreadPoolExecutor() as pool:
        for newest in (1, 2):
            caplog.clear()
            waiting = pool.submit(next, events)
            wait_until(lambda: "Waiting for Feedwright" in caplog.text)
            origin.serve("/feed", rss(*range(newest, 0, -1)))
            crawler.check()
            with serving(crawler):
                assert titles([waiting.result()]) == [f"Post {newest}"]


@pytest.mark.parametrize("reason", ["cursor_expired", "cursor_unknown"])
def test_a_refused_cursor_is_caught_up_from_and_the_app_is_told(
    crawler, client, publish, tmp_path, clock, monkeypatch, reason
):
    monkeypatch.setattr(following, "PAGE", 2)
    file = tmp_path / "cursor"
    publish(1)
    refused = client.read_events()["next"] if reason == "cursor_expired" else "99999-0000abcd"
    publish(3)
    clock(60)
    file.write_text(refused)
    os.utime(file, (time.time(), time.time()))
    clock(31 * DAY)
    keep_house(crawler.services)
    publish(4)
    caught_up = ["catch_up.started", "Post 3", "Post 2", "Post 1", "Post 4", "catch_up.finished"]

    assert titles(islice(client.follow(cursor_file=file), 4)) == caught_up[:4]
    assert file.read_text() == refused  # It stopped halfway.
    events = client.follow(cursor_file=file, reader="ann", until_caught_up=True)
    first = next(events)
    publish(5)
    rest = list(events)
    assert (first["reason"], titles([first, *rest])) == (reason, [*caught_up, "Post 5"])
    assert titles(event for event in rest if not event["backfill"]) == ["Post 4", "Post 5"]
    assert not list(client.follow(cursor_file=file, until_caught_up=True))

    # With no file to date the cursor, only the events that are still kept show what the app has not had.
    only_news = titles(client.follow(after=refused, backfill=False, until_caught_up=True))
    assert only_news[1:-1] == (["Post 5", "Post 4"] if reason == "cursor_expired" else [])


def test_news_that_follows_a_restore_reaches_a_running_monitor(crawler, client, publish):
    publish(1)
    publish(2)
    events = client.follow(backfill=False)
    assert titles(islice(events, 1)) == ["Post 2"]
    with crawler.db.write() as tx:
        tx.execute(update(tables.events).values(tag=7))  # Now they are of another history.
    publish(3)
    started, following_it = islice(events, 2)
    assert started["news_since"] and titles([following_it]) == ["Post 3"]


def test_a_real_delivery_is_verified_and_a_changed_one_is_not(processes, origin, clock):
    origin.serve("/feed", rss(item(1, title="Café")))
    origin.serve("/hook")
    [webhook] = processes.json("webhook", "add", origin.url("/hook"))
    processes.start("run", origin.url("/feed"))
    [delivery] = wait_until(lambda: origin.hits("/hook"))
    secret, body, headers = webhook["secret"], delivery.body, delivery.headers
    assert titles(verify_webhook(secret, body, headers)) == ["Café"]
    for changed in [(secret, body + b" ", headers), ("whsec_AAAA", body, headers), (secret, body, {})]:
        with pytest.raises(InvalidSignature):
            verify_webhook(*changed)
    clock(600)
    with pytest.raises(InvalidSignature, match="clocks"):
        verify_webhook(secret, body, headers)


@pytest.mark.slow
def test_its_wheel_needs_nothing_else_and_passes_mypy_for_its_users(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT / "client")
    with ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        wheel.extractall(tmp_path / "site")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}, "check": True}
    # -S hides every installed package.
    subprocess.run([sys.executable, "-S", "-c", "from feedwright_client import Client"], **options)
    subprocess.run([sys.executable, "-m", "mypy", "--strict", ROOT / "tests/clients/typed_app.py"], **options)


def test_it_covers_every_route_and_is_up_to_date():
    for path, source in generate_client.generate().items():
        assert path.read_text() == source, "run `python -m ops.generate_client`"
    paths = generate_client.read_schema()["paths"]
    operations = {about["operationId"] for methods in paths.values() for about in methods.values()}
    assert len(operations) > 40 and operations <= set(dir(Client))
