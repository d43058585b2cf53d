"""Real feeds and subscription lists, where a copy of them lies beside the repository."""

import json
from io import BytesIO

import feedparser
import pytest

from crawler.formats.lists import read_list
from crawler.model import Listed
from crawler.scheduling.refreshes import refresh_all
from crawler.subscriptions.subscribing import subscribe
from tests.support.crawler import wait_until
from tests.support.processes import ROOT

CORPUS = ROOT.parent / "shared" / "corpus"
pytestmark = pytest.mark.skipif(
    not CORPUS.exists(), reason="the corpus of real feeds is not beside the repository"
)


def distinct_entries(body):
    """How many different entries a plain parse finds."""
    if body.lstrip().startswith(b"{"):
        return len({json.dumps(item) for item in json.loads(body, strict=False)["items"]})
    entries = feedparser.parse(BytesIO(body), sanitize_html=False, resolve_relative_uris=False).entries
    return len({tuple(entry.get(name) for name in ("id", "link", "title", "summary")) for entry in entries})


@pytest.mark.parametrize("mode", ["processes", "cluster"])
def test_no_entry_is_lost_and_a_second_round_adds_none(request, origin, mode):
    product, files = request.getfixturevalue(mode), sorted(CORPUS.glob("feeds/*/*"))
    crawler = product.crawler
    if mode == "cluster":
        product.ready(product.start("beat"), product.start("worker"))

    def crawl(change):
        for number, file in enumerate(files):
            origin.serve(f"/{number}", change(file.read_bytes()))
        subscribe(
            crawler.services, "local", [Listed(origin.url(f"/{number}")) for number in range(len(files))]
        )
        refresh_all(crawler.services.feeds)
        if mode == "processes":
            product.run("poll")
        wait_until(lambda: crawler.status()["due"] == 0, 120)

    crawl(lambda body: body)
    stored = {file.name: len(crawler.entries(feed_id=number)) for number, file in enumerate(files, 1)}
    expected = {file.name: distinct_entries(file.read_bytes()) for file in files}
    assert {name: (stored[name], count) for name, count in expected.items() if stored[name] < count} == {}
    events = crawler.event_types()
    # With every slice changed, identity has to do the work.
    crawl(lambda body: body.replace(b"</item>", b" </item>").replace(b"</entry>", b" </entry>"))
    assert crawler.event_types() == events


def test_every_listed_url_is_imported(crawler):
    for file in CORPUS.glob("opml/*/*"):
        results = subscribe(crawler.services, "local", read_list(file.read_bytes())[0])
        assert results and [result.reason for result in results if result.reason] == [], file.name
