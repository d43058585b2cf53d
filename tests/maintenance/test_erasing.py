"""Erasing feeds and forgetting readers."""

from alembic import command
from sqlalchemy import select, text

from crawler.maintenance.erasing import forget_reader
from crawler.maintenance.schema import whole_schema
from crawler.store.database import Database
from crawler.store.migrations import configure
from tests.support.documents import item, rss
from tests.support.web import serving

# Erasing knows these by name, or they hold nothing of a feed or a reader.
WITHOUT_OWNER_COLUMN = {
    *("feeds", "schedules", "readers", "articles", "icons"),
    *("counters", "form_uses", "hosts", "installation", "leases", "optouts", "pauses", "proofs", "tokens"),
    *("server_budgets", "server_tickets", "job_lanes", "robots"),
}


def tables_holding(crawler, word):
    with crawler.db.read() as tx:
        tables = whole_schema().sorted_tables
        return {table.name for table in tables if word in str(tx.execute(select(table)).all())}


def test_erasing_can_find_its_rows_in_every_table():
    """A new table needs one of these columns, or a step in `maintenance/erasing.py` and a place above."""
    owners = {"feed_id", "entry_id", "reader_id"}
    tables = whole_schema().sorted_tables
    assert {table.name for table in tables if owners.isdisjoint(table.c.keys())} <= WITHOUT_OWNER_COLUMN


def test_nothing_is_left_of_an_erased_feed_and_cursors_still_work(new_crawler, database_url, origin, stack):
    crawler = new_crawler(database_url=database_url, policy_overrides={"merge_checks": 1, "merge_after": 0})
    api = stack.enter_context(serving(crawler))
    post = item(1, title="Doomed", link=origin.url("/doomed.html"))
    document = rss(post, head=f"<image><url>{origin.url('/doomed.ico')}</url></image>")
    origin.serve("/doomed.ico", b"\0\0\1\0")
    origin.serve("/doomed-first", status=301, headers={"Location": "/doomed-old"})
    origin.serve("/doomed-old", document)
    origin.serve("/doomed", document)
    origin.serve("/kept", rss(5))
    merged, doomed, kept = (
        crawler.add(origin.url(path), "ann") for path in ("/doomed-first", "/doomed", "/kept")
    )
    crawler.poll()
    api.get(f"/v1/entries/{crawler.entries(feed_id=merged)[0]['id']}/article")
    origin.serve("/doomed-old", status=301, headers={"Location": "/doomed"})
    crawler.check()
    crawler.check()
    assert crawler.feed(merged)["id"] == doomed
    api.get(f"/v1/entries/{crawler.entries(feed_id=doomed)[0]['id']}/article")
    api.get(f"/v1/feeds/{doomed}/icon")
    # Each of these starts a probe, and the first one ends.
    crawler.add(origin.url("/doomed-first"), "cy")
    crawler.poll()
    crawler.add(origin.url("/doomed-first"), "bob")
    assert tables_holding(crawler, "doomed") >= {"feeds", "entries", "events", "articles", "icons"}
    cursors = [event["cursor"] for event in crawler.events()]

    assert [api.delete(f"/v1/feeds/{merged}").status_code for _ in range(2)] == [204, 404]
    assert tables_holding(crawler, "doomed") == set()
    with crawler.db.read() as tx:
        for table in whole_schema().sorted_tables:
            if "feed_id" in table.c:
                assert set(tx.execute(select(table.c.feed_id)).scalars()) <= {kept, 0}, table.name
    assert {event["feed_id"] for event in crawler.events()} == {kept}
    assert {api.get("/v1/events", params={"after": cursor}).json()["next"] for cursor in cursors} == {
        cursors[-1]
    }
    assert [crawler.status()[name] for name in ("feeds", "entries", "due")] == [1, 1, 0]

    assert crawler.add(origin.url("/doomed"), "ann") > kept
    crawler.poll()
    assert crawler.titles(reader="ann") == ["Doomed", "Post 5"]


def test_a_feed_erased_during_its_check_stays_erased(crawler, origin, stack):
    api = stack.enter_context(serving(crawler))

    def erase_and_answer(request):
        api.delete("/v1/feeds/1").raise_for_status()
        return 200, {}, rss(1)

    origin.route("/feed", erase_and_answer)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert (crawler.feeds(), crawler.entries(), crawler.events()) == ([], [], [])


def test_forgetting_a_reader_erases_the_private_feeds_that_only_they_read(each_crawler, stack):
    api = stack.enter_context(serving(each_crawler))
    public, shared = "https://example.com/public", "https://user:shared@example.com/"
    for url in (public, shared, "https://annie:password@example.com/", "https://annie:old@example.com/"):
        each_crawler.add(url, "annie")
    each_crawler.add(shared, "bob")
    api.put("/v1/readers/bob", json={"active_at": "2020-01-01T00:00:00Z"})
    api.delete("/v1/subscriptions?reader=annie&feed=4")
    api.post("/v1/subscriptions", json={"reader": "annie", "url": public, "headers": {"X-Key": "annie's"}})
    api.post("/v1/webhooks", json={"url": "http://127.0.0.1:9/", "reader": "annie"})

    assert api.delete("/v1/readers/annie").status_code == 204
    assert [feed["id"] for feed in each_crawler.feeds()] == [1, 2]
    assert tables_holding(each_crawler, "annie") == set()


def test_erased_credentials_leave_sqlites_files(crawler, tmp_path):
    crawler.add("https://ann:hunter2@example.com/", "ann")
    forget_reader(crawler.services, "ann")
    files = list(tmp_path.glob("feedwright.db*"))
    assert files and not [file for file in files if b"hunter2" in file.read_bytes()]


def test_the_releases_subscriptions_to_a_private_feed_all_count_as_private(database_url, stack):
    db = Database(database_url)
    stack.callback(db.close)
    with db.write() as tx:
        command.upgrade(configure(tx.connection), "0001")
        for statement in (
            "INSERT INTO feeds (id, url, private, recent_posts, stored, listed)"
            " VALUES (1, 'https://a.test/', true, '', 0, 0), (2, 'https://b.test/', false, '', 0, 0)",
            "INSERT INTO subscriptions (reader_id, feed_id, created_at, boost, full_text)"
            " VALUES ('ann', 1, 0, false, false), ('bob', 1, 0, false, false), ('ann', 2, 0, false, false)",
        ):
            tx.execute(text(statement))
    db.migrate()
    with db.read() as tx:
        assert tx.execute(text("SELECT feed_id FROM subscriptions WHERE private")).scalars().all() == [1, 1]
