"""Finding feeds by whatever an operator has at hand: an id, a URL or a domain."""

from contextlib import suppress

from crawler.model import NotFound
from crawler.policy import urls
from crawler.store import feeds, progress, views
from crawler.store.dialects import Transaction

MOST_FOUND = 100


def search(tx: Transaction, text: str, max_length: int) -> list[views.JSON]:
    """The feed that the text names, or else feeds on its domain."""
    text = text.strip()
    with suppress(NotFound):
        if text.isdigit():
            return [views.feed(tx, feeds.find(tx, text))]
        name = urls.hostname(urls.spellings(text, max_length)[0])
        # A bare domain means all its feeds, even if one of them lives at its root.
        if "/" in text:
            with suppress(NotFound):
                return [views.feed(tx, feeds.find(tx, text))]
        return progress.feeds_on(tx, urls.budget_host(name), name, MOST_FOUND)
    return []
