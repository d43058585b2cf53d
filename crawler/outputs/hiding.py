"""Keeping private feeds' secrets out of an output, whose address is often passed on."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from crawler.outputs import queries
from crawler.policy import privacy
from crawler.policy.secrets import HIDDEN, Secret, surely_has_secret
from crawler.store.dialects import Transaction
from crawler.store.feed_rows import read_column
from crawler.store.shapes import Entry


@dataclass(frozen=True, slots=True)
class FeedSecret:
    feed_url: str
    secret: Secret

    def hidden_in(self, text: str) -> str:
        return privacy.without_feed_address(self.secret.cut_from(text), self.feed_url)

    def hidden_in_entry(self, entry: Entry) -> Entry:
        """A link that was cut leads to the site instead, and a file that was cut is left out."""
        shown: Entry = self._hidden_in_all(entry)
        shown["url"] = shown["url"] and shown["url"].replace(HIDDEN, "/")
        shown["source"]["url"] = shown["source"]["url"].replace(HIDDEN, "/")
        shown["enclosures"] = [file for file in shown["enclosures"] if file in entry["enclosures"]]
        shown["image"] = shown["image"] if shown["image"] == entry["image"] else None
        return shown

    def _hidden_in_all(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._hidden_in_all(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._hidden_in_all(item) for item in value]
        return self.hidden_in(value) if isinstance(value, str) else value


def secrets_in(tx: Transaction, feed_ids: Collection[int]) -> dict[int, FeedSecret]:
    """Of those feeds that have any."""
    found = queries.feeds_with_secrets(tx, feed_ids)
    return {feed.id: FeedSecret(feed.url, secret) for feed in found if (secret := _secret_of(feed))}


def _secret_of(feed: Any) -> Secret | None:
    """`/show/1.mp3` does not open `/show/feed?token=abc`, so it stays: an output is of no use without it."""
    addresses = [feed.url, *read_column("secret_addresses", feed.secret_addresses)]
    if not feed.private:
        return Secret.left_in_public_feed(feed.url, addresses)
    locked = {url for url in addresses if surely_has_secret(url) or (feed.headers and url == feed.url)}
    return Secret(addresses, with_open_folders=locked)
