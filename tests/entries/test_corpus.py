"""Identity on real feeds."""

from collections import Counter
from dataclasses import replace

from crawler.entries.documents import Document
from crawler.entries.ingest import ingest
from crawler.entries.queries import load_snapshot
from tests.entries.corpus import FILES, moved, needs_corpus, served
from tests.formats.samples import read

pytestmark = needs_corpus


def created_by_file(crawler):
    return Counter(FILES[event["feed_id"] - 1].name for event in crawler.events("entry.created"))


def test_no_post_comes_again_when_its_site_moves(crawler, origin):
    for number in range(len(FILES)):
        crawler.add(origin.url(f"/{number}"))
    counts = []
    for change in (bytes, moved):
        for number, file in enumerate(FILES):
            origin.serve(f"/{number}", change(served(file)))
        crawler.check()
        counts.append(created_by_file(crawler))
    assert counts[1] - counts[0] == {}
    assert {feed["state"] for feed in crawler.feeds()} == {"active"}
    assert set(crawler.event_types()) == {"entry.created", "entry.updated", "feed.updated"}


def test_no_post_is_swallowed_when_they_appear_one_at_a_time(crawler):
    readings = {crawler.add(f"https://{n}.example/"): read(file.read_bytes()) for n, file in enumerate(FILES)}
    for age in range(max(len(reading.slices) for reading in readings.values()) - 1, -1, -1):
        with crawler.services.feeds.edit() as editor:
            documents = []
            for feed in editor.lock([key for key, reading in readings.items() if age < len(reading.slices)]):
                shown = replace(readings[feed.id], slices=readings[feed.id].slices[age : age + 1])
                documents.append(Document(feed, shown, load_snapshot(editor.tx, feed.id)))
            ingest(editor, documents)
    posts = {
        file.name: len(
            {(each.guid, each.url, each.title, each.published_at) for each in reading.entries.values()}
        )
        for file, reading in zip(FILES, readings.values(), strict=True)
    }
    assert Counter(posts) - created_by_file(crawler) == {}
