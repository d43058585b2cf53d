"""Answering a request for an output, with as little work as the reader's ETag allows.

An ETag has two halves. The first is a hash of a few totals over the output's feeds, which one query gives: if
that matches, nothing has been stored since. The second is a hash of the body: if only that matches, something
was stored that the output does not show, and the answer is 304 all the same.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from crawler.model import DAY
from crawler.outputs import manage, queries
from crawler.outputs.contents import Contents, read_contents
from crawler.store.feeds import FeedStore


class Served(NamedTuple):
    etag: str
    # None if the reader has it already.
    body: bytes | None


def serve(store: FeedStore, secret: str, write: Callable[[Contents], bytes], if_none_match: str) -> Served:
    with store.db.read() as tx:
        output = manage.find(tx, secret)
        # Retention and upgrades change an output but not its totals, so each day has a stamp of its own.
        stamp = xxh3_64_hexdigest(repr((queries.stamp(tx, output), time.time() // DAY)).encode())
    # The halves are searched for, since a proxy may add `W/` or `-gzip`, and a reader may send several.
    if stamp in if_none_match:
        body_hash = if_none_match.partition(stamp)[2][1:17]
        if body_hash.isascii() and body_hash.isalnum():
            return Served(f'"{stamp}-{body_hash}"', None)
    body = write(read_contents(store, output))
    body_hash = xxh3_64_hexdigest(body)
    return Served(f'"{stamp}-{body_hash}"', None if body_hash in if_none_match else body)
