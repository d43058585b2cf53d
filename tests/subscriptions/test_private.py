"""A private feed's secret, wherever in its URL it is, stays off screens and survives an export."""

from html import escape
from xml.etree import ElementTree

import pytest

from crawler.content.articles import article
from crawler.formats.lists import read_list
from crawler.policy.privacy import conceal
from tests.support.crawler import wait_until
from tests.support.documents import item, rss
from tests.support.web import serving

URL = "https://example.com/s3cret/feed?key=hunter2"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"{URL!r} is not usable", "'https://example.com/… is not usable"),
        ("moved to http://ann:pw@other.test/n3w/rss, for good", "moved to http://***@other.test/…, for good"),
        ("bad line 'GET /s3cret/feed HTTP/1.1'", "bad line 'GET /… HTTP/1.1'"),
        ("text/html is not a feed", None),
        ("HTTP 404 Not Found", None),
    ],
)
def test_only_the_origin_is_left_in_a_message(text, shown):
    assert conceal(text, URL) == (shown or text)


def test_run_and_its_log_show_only_the_origin_and_id(processes, origin, tmp_path):
    origin.serve("/s3cret/good", rss(item(1, title="Welcome", link=origin.url("/s3cret/1"))))
    origin.serve("/s3cret/bad", status=302, headers={"Location": "http://127.0.1.1:port/s3cret/next"})
    listing = tmp_path / "feeds.txt"
    listing.write_text(f"{origin.url('/s3cret/good')}\n{origin.url('/s3cret/bad')}\nhttp://a..b/s3cret/x\n")
    imported = processes.run("import", listing, "--private").stdout
    run = processes.start("run", origin.url("/s3cret/good"), log_level="debug")
    bad = processes.crawler.feed(origin.url("/s3cret/bad"))["id"]
    wait_until(lambda: all(sign in run.log.read_text() for sign in ("Welcome", " failing: ")))
    assert f"Feed {bad} failing: {origin.url('/…')}" in run.log.read_text()
    errors = [processes.crawler.feed(bad)["error"], processes.crawler.checks(bad)[0]["error"]]
    assert "s3cret" not in "".join([imported, run.log.read_text(), *errors])


def test_an_error_from_before_the_feed_was_private_is_concealed_too(crawler, origin):
    origin.serve("/s3cret", status=302, headers={"Location": "http://127.0.1.1:port/s3cret"})
    crawler.add(origin.url("/s3cret"))
    crawler.poll()
    assert "s3cret" in crawler.feed()["error"]
    crawler.add(origin.url("/s3cret"), private=True)
    assert "s3cret" not in crawler.feed()["error"] + crawler.checks()[0]["error"]


def test_entries_do_not_show_the_address_even_if_read_before_the_feed_was_private(crawler, origin):
    url = origin.url("/s3cret/feed?key=hunter2&v=2")
    enclosure = f'<enclosure url="{escape(url)}&amp;episode=1"/>'
    post = item(1, link="#x", description='<a href="#note">Note</a>', extra=enclosure)
    origin.serve("/s3cret/feed", rss(post).replace("https://example.com/<", escape(url) + "<"))
    crawler.add(url, private=False)
    crawler.poll()
    crawler.add(url, private=True)
    [entry] = crawler.entries()
    assert entry.pop("enclosures")[0]["url"] == url + "&episode=1"
    assert (entry["url"], entry["source"]["url"]) == (origin.url("/#x"), origin.url("/"))
    assert "hunter2" not in repr([entry, article(crawler.services, entry["id"])])


def test_the_flag_goes_through_an_export_and_an_import(crawler, new_crawler, tmp_path):
    crawler.add("https://example.com/public")
    with serving(crawler) as client:
        client.post("/v1/opml?reader=local&private=true", content=URL).raise_for_status()
        exported = client.get("/v1/opml").content
    assert ElementTree.fromstring(exported).tag == "opml"
    other = new_crawler(database_url=f"sqlite:///{tmp_path}/other.db")
    with serving(other) as client:
        client.post("/v1/opml?reader=ann", content=exported).raise_for_status()
    assert [feed["private"] for feed in other.feeds()] == [False, True]


@pytest.mark.parametrize(
    ("outlines", "folder"),
    [
        ('<outline xmlUrl="u"/><outline text="Boats"><outline xmlUrl="u"/></outline>', ("Boats",)),
        ('<outline xmlUrl="u" category="Boats"/>', ("Boats",)),
        ('<outline xmlUrl="u" category="/Boats/Sail, /Travel"/>', ("Boats", "Sail")),
        ('<outline text="Mine"><outline xmlUrl="u" category="Boats"/></outline>', ("Mine",)),
        ('<outline xmlUrl="u" category="/"/>', ()),
    ],
)
def test_a_folder_is_found_wherever_opml_states_it(outlines, folder):
    feeds, _ = read_list(f"<opml><body>{outlines}</body></opml>".encode())
    assert {feed.folder for feed in feeds} == {folder}
