"""A new parser reads every feed again, and announces nothing again."""

import json
import sys
from dataclasses import replace

import pytest
from sqlalchemy import delete, update

from crawler.checking import check, rereads
from crawler.formats.document import PARSER_VERSION, CutDocument
from crawler.model import HOUR
from crawler.policy.identity.keys import fingerprint, guid_key, keys_of, unstamped_hash
from crawler.policy.identity.traits import Traits
from crawler.store import tables
from tests.formats import samples
from tests.support.documents import item, rss

DATE = 1_700_000_000
NEW, SAME, EDIT = (1, 0), (0, 0), (0, 1)
STORE_WITH_THE_RELEASE = """
import sys
from tests.support.crawler import Crawler
with Crawler(database_url=sys.argv[1]) as crawler:
    for url in sys.argv[2:]:
        crawler.add(url)
    crawler.poll()
"""


def test_stored_hashes_never_change():
    text = "<title>Tom &amp; Jerry</title><pubDate>Tue, 14 Nov 2023 22:13:20 GMT</pubDate>"
    text += '<link>https://e.com/1?utm_source=x</link><enclosure url="https://e.com/1.mp3"/>'
    text += "<description>&lt;p&gt;Text.&lt;/p&gt;</description>"
    with_guid, without = samples.entries(samples.rss(f"<guid>a</guid>{text}", text))
    # Version 1.0 gives these same numbers, but for the second key and the last two hashes, which it lacks.
    assert tuple(keys_of(with_guid)) == (
        6628229725586202040,
        None,
        8507918426417750808,
        -2292847173068341571,
        -2317729359000715068,
    )
    assert tuple(keys_of(without)) == (
        -6018269949080619253,
        -6343794566265772736,
        8507918426417750808,
        None,
        -5930775389518515829,
    )
    hashes = unstamped_hash(with_guid), fingerprint(with_guid), Traits(with_guid).lasting_key
    assert hashes == (9103176632621540092, -976549532977535783, -3783442542936441152)


@pytest.fixture
def use_parser(monkeypatch):
    """Stands in for another version, whose parser adds a mark to every title and a category to each entry."""
    read_as_today = CutDocument.read

    def use(version):
        def read(*arguments, **options):
            reading = read_as_today(*arguments, **options)
            if version == PARSER_VERSION:
                return reading
            entries = {
                hashed: replace(entry, title=f"{entry.title}!", categories=("new",))
                for hashed, entry in reading.entries.items()
            }
            return replace(reading, entries=entries, info=reading.info and replace(reading.info, title="New"))

        monkeypatch.setattr(CutDocument, "read", read)
        for name, module in list(sys.modules.items()):
            if name.startswith("crawler.") and hasattr(module, "PARSER_VERSION"):
                monkeypatch.setattr(module, "PARSER_VERSION", version)

    return use


def test_feeds_behind_304s_are_reread_a_few_at_a_time(crawler, origin, use_parser, monkeypatch):
    monkeypatch.setattr(rereads, "REREADS_AT_ONCE", 2)
    monkeypatch.setattr(rereads, "REREADS_A_SECOND", 0)
    for number in range(3):
        origin.serve(f"/{number}", rss(1), headers={"ETag": "1"})
        crawler.add(origin.url(f"/{number}"))
    crawler.poll()
    use_parser(PARSER_VERSION + 1)
    for expected in (["Example", "New", "New"], ["New"] * 3, ["New"] * 3):
        monkeypatch.setattr(check, "_rereads", rereads.RereadBudget())
        crawler.check()
        assert sorted(feed["title"] for feed in crawler.feeds()) == expected
    assert (crawler.titles(), crawler.event_types()) == (["Post 1!"] * 3, ["entry.created"] * 3)
    assert sum("If-None-Match" not in request.headers for request in origin.requests) == 6


def test_a_new_parser_tells_the_publishers_edit_from_its_own(crawler, publish, use_parser):
    def posts(text, extra=""):
        return [
            item(title="No names", date=DATE, extra=extra),
            item(1, extra=extra),
            item(2, description=text),
        ]

    publish(posts("a"))
    use_parser(PARSER_VERSION + 1)
    assert publish(posts("b", extra=" ")) == [EDIT]
    assert crawler.events("entry.updated")[0]["entry"]["title"] == "Post 2!"


def test_an_untitled_post_is_known_when_a_new_parser_finds_its_date_and_text(crawler, publish):
    text = "A newer parser reads this text, which has no word in common with what the older one found there."
    publish([item(guid="a", description=text, date=DATE)])
    with crawler.db.write() as tx:
        older = {"parser": PARSER_VERSION - 1, "published_at": None, "content_html": "Only teasers. " * 9}
        tx.execute(update(tables.entries).values(older))
        tx.execute(delete(tables.entry_keys).where(tables.entry_keys.c.key != guid_key("a")))
        tx.execute(delete(tables.snapshots))
    assert publish([item(guid="a", description=text, date=DATE, extra=" ")]) == [SAME]


def test_an_old_worker_adds_posts_but_overwrites_no_newer_reading(crawler, publish, use_parser):
    use_parser(PARSER_VERSION + 1)
    publish([1])
    use_parser(PARSER_VERSION)
    edited = item(1, description="Edited")
    assert publish([2, edited], rss(3, 2, edited, head="<ttl>1</ttl>")) == [NEW, NEW]
    assert (crawler.feed()["title"], crawler.titles()) == ("New", ["Post 1!", "Post 2", "Post 3"])
    use_parser(PARSER_VERSION + 1)
    assert publish(rss(3, 2, edited, head="<ttl>1</ttl>")) == [EDIT]
    assert crawler.titles() == ["Post 1!", "Post 2!", "Post 3!"]


@pytest.mark.parametrize(("error", "causes"), [(MemoryError, [None, "crashed"]), (KeyError, ["crashed"] * 2)])
def test_after_a_fault_of_ours_nothing_is_saved_and_the_feed_backs_off(
    crawler, origin, publish, monkeypatch, clock, error, causes
):
    def fail(*_, **__):
        raise error

    publish([1])
    with monkeypatch.context() as patch:
        patch.setattr("crawler.formats.values.not_empty", fail)
        publish(rss(2, 1, title="Renamed"))
        assert (crawler.feed()["cause"], crawler.feed()["title"]) == (causes[0], "Example")
        if error is MemoryError:
            clock(HOUR)
            crawler.poll()
        assert crawler.feed()["cause"] == causes[1]
    crawler.check()
    assert (crawler.feed()["title"], crawler.titles()) == ("Renamed", ["Post 1", "Post 2"])


def read_otherwise(space="", site="old", text="Text", name="Post"):
    """Documents by path, with posts that version 1.0 read differently or could not have recognised."""
    hidden = '<div style="display:none">Preview</div>'
    links = [f"https://{site}.example/{n}" for n in (2, 1)]
    return {
        "/markup": rss(item(1, description=f"{hidden}<p>{text}</p><math><mn>1</mn></math>", extra=space)),
        "/spaced": rss(item(1, description=f"{hidden}<p>Text</p>", extra=space)),
        "/title": rss(item(1, title=name, extra=space)),
        "/dates": rss(*(item(title=f"At {n}", date=f"152093296{n}", extra=space) for n in (1, 2))),
        "/json": json.dumps(
            {
                "version": "https://jsonfeed.org/version/1.1",
                "title": "Tom &amp; Jerry",
                "items": [{"title": "Use <script src=x> well", "content_text": "a", "_views": len(space)}],
            }
        ),
        "/charset": rss(item(title="5 €", description="Now 5 €", extra=space)).partition("\n")[2],
        "/moved": rss(*(item(n, guid=link, link=link, date=DATE - n) for n, link in enumerate(links))),
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "edits"), [({}, 0), ({"space": " ", "site": "new", "text": "New", "name": "New"}, 4)]
)
def test_a_database_of_version_1_0_is_reread_in_silence(
    releases, database_url, origin, new_crawler, change, edits
):
    def serve(documents, tag):
        for path, document in documents.items():
            headers = {"ETag": tag, "Content-Type": "text/xml; charset=ISO-8859-15"}
            origin.serve(path, document.encode("iso-8859-15"), headers=headers)

    serve(read_otherwise(), "first")
    releases.run("1.0", STORE_WITH_THE_RELEASE, database_url, *map(origin.url, read_otherwise()))
    crawler = new_crawler(database_url=database_url)
    ids, stored = [entry["id"] for entry in crawler.entries()], crawler.event_types()
    assert {"5 ¤", "Use"} <= set(crawler.titles())

    serve(read_otherwise(**change), "second" if change else "first")
    crawler.check()
    crawler.check()
    assert crawler.event_types() == stored + ["entry.updated"] * edits
    assert [entry["id"] for entry in crawler.entries()] == ids
    assert {"5 €", "Use <script src=x> well"} <= set(crawler.titles())
    assert all(entry["published_at"] for entry in crawler.entries() if entry["title"].startswith("At "))
    assert crawler.feed(origin.url("/json"))["title"] == "Tom &amp; Jerry"


def test_a_reread_lets_what_expired_under_version_1_0_be_known_after_a_move(crawler, publish, use_parser):
    def posts(site):
        return [item(1, guid=site, link=f"https://{site}.example/1", date=DATE)]

    publish(posts("old"))
    with crawler.db.write() as tx:
        tx.execute(delete(tables.entries))
    use_parser(PARSER_VERSION + 1)
    assert publish(posts("old"), posts("new")) == [SAME, SAME]
