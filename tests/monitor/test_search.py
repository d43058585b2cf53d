"""The operator's search: it finds the feed that is meant, and never passes another off as it."""

import re
from html import unescape

import pytest
from alembic import command
from sqlalchemy import MetaData, insert

from crawler.model import InvalidInput, Listed, NotFound
from crawler.monitor.search import find_by_part
from crawler.policy.privacy import shown_url
from crawler.store import search_terms
from crawler.store.database import Database
from crawler.store.migrations import configure
from crawler.subscriptions import subscribing
from tests.support.documents import rss
from tests.support.web import serving
from tests.websub.test_migration import blank_row


@pytest.fixture
def find(stack, each_crawler):
    """The id of the feed whose page opens; or else any notice, and the ids that are listed."""
    client = stack.enter_context(serving(each_crawler))

    def search(text):
        response = client.get("/operator/feeds", params={"q": text})
        if response.is_redirect:
            return int(response.headers["Location"].removeprefix("feeds/"))
        page = unescape(response.raise_for_status().text)
        notice = "".join(re.findall(r'class="notice[^>]*>([^.]*)', page))
        return notice, [int(number) for number in re.findall(r'feeds/(\d+)"', page)]

    return search


def test_an_id_a_url_or_a_domain_finds_feeds_and_a_near_miss_says_so(each_crawler, find):
    for url in ["example.com/", "example.com/b", "blog.example.com/c", "data.plat.test/rss?cat=1"]:
        each_crawler.add(f"https://{url}")
    assert find("2") == find(" https://example.com/b ") == find("example.com/b") == 2
    assert find("Example.COM") == find("www.example.com") == ("", [1, 2, 3])
    assert find("blog.example.com") == 3
    assert find("plat.test") == find("https://www.plat.test/") == 4
    assert (
        find("https://data.plat.test/rss?cat=2") == find("data.plat.test?x") == ("No feed has this URL", [4])
    )
    assert find("a.plat.test") == ("No feed has this URL or host name", [4])
    for text in [
        "99",
        "9" * 50,
        "²",
        "other.net",
        "ample.com",
        "two words",
        "%",
        "\0",
        "http://[",
        "x" * 9000,
    ]:
        notice, listed = find(text)
        assert notice and not listed


def test_a_former_domain_and_a_site_find_the_feed(each_crawler, find, new_origin):
    old, new = new_origin(), new_origin()
    old.serve("/feed", status=301, headers={"Location": new.url("/feed")})
    new.serve("/feed", rss(1).replace("https://example.com/<", "https://www.site.test/boats/<"))
    each_crawler.add(old.url("/feed"))
    each_crawler.poll()
    assert each_crawler.feed()["url"] == new.url("/feed")
    assert find(old.host) == find(new.host) == find("site.test") == 1
    each_crawler.add("https://site.test/cars.xml")
    assert find("http://site.test/boats") == 1


def test_any_of_a_domains_many_subdomains_is_found(each_crawler, find):
    wanted = [Listed(f"https://blog{number}.plat.test/feed") for number in range(600)]
    results = subscribing.subscribe(each_crawler.services, "ann", wanted)
    assert find("blog599.plat.test") == results[599].feed_id
    assert find("blog59.plat.test") == results[59].feed_id
    with serving(each_crawler) as client:
        for first in ("feeds?q=plat.test", "feeds?q=https://plat.test/none", "feeds?q=ann"):
            listed, following = [], [f"/operator/{first}"]
            while following:
                page = unescape(client.get(following[0], follow_redirects=True).text)
                listed += map(int, re.findall(r'feeds/(\d+)"', page))
                following = re.findall(r'"\.\.(/[^"]*)">Next page', page)
            assert listed == [result.feed_id for result in results]


def test_a_reader_whose_id_also_finds_a_feed_is_offered_beside_it(each_crawler, find):
    each_crawler.add("https://example.com/feed", "1")
    assert find("1") == ('A reader has this id too: <a href="', [1])


def test_a_name_is_found_in_either_spelling(each_crawler, find, origin):
    for number, name in enumerate(["münchen.example", "xn--mnchen-3ya.example"]):
        origin.serve(f"/{number}", rss(1).replace("https://example.com/<", f"https://{name}/blog/<"))
        each_crawler.add(origin.url(f"/{number}"))
    each_crawler.poll()
    for name in ("MÜNCHEN.example", "xn--mnchen-3ya.example"):
        assert find(name) == find(f"https://{name}/blog/") == ("", [1, 2])


def test_a_part_of_a_title_or_address_names_a_feed_if_only_one_has_it(each_crawler, origin):
    for path, title in [("/boats", "Ölhafen (100%) News"), ("/boats2", "Harbour News 1")]:
        origin.serve(path, rss(1, title=title))
        each_crawler.add(origin.url(path))
    each_crawler.poll()
    with each_crawler.db.read() as tx:
        for part in ("ölHAFEN", "O\u0308l", "(100%)", "%", "1", origin.url("/boats").removeprefix("http://")):
            assert find_by_part(tx, part) == 1
        assert find_by_part(tx, "harbour news") == find_by_part(tx, "BOATS2") == 2
        for part in ("100", origin.url("/boa"), "_", ".*", "\0"):
            with pytest.raises(NotFound):
                find_by_part(tx, part)
        with pytest.raises(InvalidInput, match=r"1 \(Ölhafen.*2 \(Harbour"):
            find_by_part(tx, "news")


def test_only_commands_that_change_nothing_take_a_part(processes):
    processes.crawler.add("https://harbour.example/feed")
    for name in ("feed", "entries", "readers", "events --feed"):
        processes.run(*name.split(), "harbour")
    assert processes.run("erase", "harbour", check=False).returncode == 1


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("channel_id=UCabcdefghijklmnopqrstuv", "channel_id=UCabcdefghijklmnopqrstuv"),
        ("cat=2&f=17", "cat=2&f=17"),
        ("cat=2&token=hunter2", "cat=2&token=…"),
        ("u=hunter2&pin=1234&hunter2", "u=…&pin=…&…"),
        ("feed=https://ann:hunter2@a.test/", "feed=…"),
    ],
)
def test_a_query_is_shown_without_what_may_be_secret(query, shown):
    assert shown_url(f"https://a.test/videos.xml?{query}", private=False).split()[0].endswith(f"?{shown}")


def test_urls_that_differ_only_in_a_secret_can_be_told_apart():
    assert len({shown_url(f"https://a.test/?key=hunter{n}", private=False) for n in range(4)}) == 4


def test_feeds_from_version_1_are_found_by_their_domains_old_and_new(database_url, stack):
    db, schema = Database(database_url), MetaData()
    stack.callback(db.close)
    rows = {
        "feeds": {
            "id": 1,
            "url": "https://ann:pw@feeds.new.test/rss",
            "site_url": "https://www.site.test/a/",
        },
        "events": {
            "id": 1,
            "feed_id": 1,
            "type": "feed.moved",
            "detail": '{"old_url": "http://old.test/rss"}',
        },
    }
    with db.write() as tx:
        command.upgrade(configure(tx.connection), "0001")
        schema.reflect(tx.connection, only=list(rows))
        for name, row in rows.items():
            tx.execute(insert(schema.tables[name]).values(blank_row(schema.tables[name]) | row))
    db.migrate()
    with db.read() as tx:
        for domain in ("new.test", "site.test", "old.test"):
            assert search_terms.under_domain(tx, domain, 10) == [1]
        assert search_terms.of_site(tx, "http://site.test/a", 10) == [1]
