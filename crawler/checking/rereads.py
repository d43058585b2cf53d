"""Spreading out the work of reading every feed again after the parser has changed."""

import threading
import time

from crawler.formats.document import PARSER_VERSION
from crawler.model import Feed

# For each process. A small installation is done at its next round, and a million feeds in a few days.
REREADS_AT_ONCE = 200
REREADS_A_SECOND = 2


class RereadBudget:
    """A reread costs the publisher a full answer and us a full parse, where a 304 would have done."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._left = float(REREADS_AT_ONCE)
        self._counted_at = time.monotonic()

    def admits(self, feed: Feed) -> bool:
        """Is this check to read the feed whole, because an older parser read it last?"""
        if feed.document.parser >= PARSER_VERSION or feed.health.succeeded_at is None:
            return False
        with self._lock:
            now = time.monotonic()
            self._left = min(self._left + (now - self._counted_at) * REREADS_A_SECOND, REREADS_AT_ONCE)
            self._counted_at = now
            if self._left < 1:
                return False
            self._left -= 1
            return True
