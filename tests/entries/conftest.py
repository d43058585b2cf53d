from collections import Counter

import pytest

from tests.support.documents import rss


@pytest.fixture
def publish(crawler, origin):
    """Serves each document in turn and checks it. Gives the (created, updated) counts of each."""
    crawler.add(origin.url("/feed"))

    def publish(*documents):
        counts = []
        for document in documents:
            before = len(crawler.events())
            origin.serve("/feed", document if isinstance(document, str) else rss(*document))
            crawler.check()
            kinds = Counter(crawler.event_types()[before:])
            counts.append((kinds["entry.created"], kinds["entry.updated"]))
        return counts

    return publish
