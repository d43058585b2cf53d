"""Real feeds' successive versions through the real parser and store, scored against labels.

FOLDER holds each feed's versions in NAME.tar.xz, `labels.json`, which says which items are one post and
which were pulled, and `score.py`, which counts faults against those labels. The figures of a fetcher that
goes by the guid are printed beside Feedwright's. Nothing is fetched: each version is handed to the store
as a check would hand it over, at the time when it was recorded.
"""

import argparse
import json
import runpy
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crawler.entries.documents import Document
from crawler.entries.feed_fields import store_feed_fields
from crawler.entries.ingest import ingest
from crawler.entries.queries import load_snapshot
from crawler.formats.document import cut_document
from crawler.formats.errors import NotAFeed
from crawler.model import Listed
from crawler.policy.posts import mark_caught_up
from crawler.services import Services
from crawler.settings import Settings
from crawler.store import events
from crawler.store.feeds import Editor, editing
from crawler.subscriptions.subscribing import subscribe

# When a version was recorded, and its bytes.
Version = tuple[float, bytes]


def replay(services: Services, name: str, versions: Sequence[Version]) -> list[dict[str, Any]]:
    """A feed's events as an app would read them, each with the `version` (from 1) that raised it."""
    [added] = subscribe(services, "reader", [Listed(f"https://histories.example/{name}")])
    assert added.feed_id, added.reason
    with services.db.read() as tx:
        cursor = events.head(tx)
    raised = []
    for number, (at, body) in enumerate(versions, 1):
        with services.db.write() as tx, editing(tx, services.policy, at) as editor:
            _check(editor, added.feed_id, body)
        with services.db.read() as tx:
            new, cursor = events.read(tx, cursor, 10**6)
        raised += [{**event, "version": number} for event in new]
    return raised


def _check(editor: Editor, feed_id: int, body: bytes) -> None:
    [feed] = editor.lock([feed_id])
    previous = load_snapshot(editor.tx, feed_id)
    try:
        reading = cut_document(body, feed.url).read(
            skip=previous.slices if previous else (),
            known_head=feed.document.head_hash,
            known_inherited=feed.document.inherited_hash,
        )
    except NotAFeed:
        return
    documents = [Document(feed, reading, previous)]
    ingest(editor, documents)
    store_feed_fields(editor, [feed], documents)
    mark_caught_up(feed.posts, editor.now)
    feed.health.succeeded_at = editor.now


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.benchmark.histories", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--only", metavar="NAME,...", help="replay only these feeds")
    parser.add_argument("--list", action="store_true", help="print every fault")
    options = parser.parse_args()
    try:
        scorer = runpy.run_path(str(options.folder / "score.py"))
        labels = json.loads((options.folder / "labels.json").read_bytes())["feeds"]
        histories = {name: scorer["load"](name) for name in (options.only or ",".join(labels)).split(",")}
    except OSError as error:
        parser.error(str(error))
    with TemporaryDirectory() as folder:
        services = Services(Settings(database_url=f"sqlite:///{folder}/feedwright.db"))
        with closing(services.db):
            services.db.migrate()
            started = time.process_time()
            raised = {name: replay(services, name, versions) for name, versions in histories.items()}
            seconds = time.process_time() - started
    scorer["report"](histories, raised, labels, options.list)
    print(f"The replay took {seconds:.1f} s of CPU.")


if __name__ == "__main__":
    main()
