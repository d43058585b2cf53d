"""Real feeds and exports, which are other people's work and so are kept outside the repository."""

import io
import json
import re
from pathlib import Path

import feedparser
import pytest

from crawler.formats.lists import read_list
from tests.formats.samples import read

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"
pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus of real feeds beside the repository")


@pytest.mark.parametrize("path", sorted(CORPUS.glob("feeds/*/*")), ids=lambda path: path.name)
def test_no_entry_of_a_real_feed_is_lost(path):
    body = path.read_bytes()
    reading = read(body)
    if path.suffix == ".json":
        expected = json.loads(body)["items"]
    else:
        expected = feedparser.parse(
            io.BytesIO(body), sanitize_html=False, resolve_relative_uris=False
        ).entries
    distinct = {repr(item): item for item in expected}.values()
    assert reading.complete and not reading.unreadable
    assert len(reading.entries) == len(distinct)
    for entry, item in zip(reading.entries.values(), distinct, strict=True):
        assert entry.guid == (str(item.get("id", "")) or None)
        assert bool(entry.title) == bool(item.get("title"))


@pytest.mark.parametrize("path", sorted(CORPUS.glob("opml/*/*")), ids=lambda path: path.name)
def test_every_url_of_a_real_export_comes_through(path):
    written = re.findall(r'xmlUrl="([^"]+)"', path.read_text("utf-8"), re.IGNORECASE)
    feeds, skipped = read_list(path.read_bytes())
    assert [feed.url for feed in feeds] == [url.replace("&amp;", "&") for url in written]
    assert not skipped
