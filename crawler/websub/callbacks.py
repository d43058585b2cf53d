"""Callback addresses, which carry their own proof.

A callback names its feed and is signed with a key in the database. So a guessed one is refused without
a lookup, a push can be turned into a poll while Redis is down, and after a wipe the same callback
replaces the hub's old subscription instead of adding a second.
"""

import hmac
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from crawler.settings import Settings
from crawler.store import installation
from crawler.store.database import Database

PATH = "/websub"
_TOKEN = re.compile(r"([0-9]{1,18})-([0-9a-f]{16})-[0-9a-f]{32}")


class Callback(NamedTuple):
    feed_id: int
    # Tells a feed's subscriptions apart: it has one for each hub and topic.
    name: str


@dataclass(frozen=True, slots=True)
class Callbacks:
    """Makes and recognises this installation's callbacks. Hubs keep them, so the recipe must never change."""

    public_url: str | None
    key: bytes = field(repr=False)

    def callback_for(self, feed_id: int, hub: str, topic: str) -> Callback:
        return Callback(feed_id, self._sign(f"{self.public_url} {hub} {topic}")[:16])

    def url(self, callback: Callback) -> str:
        return f"{self.public_url}{PATH}/{self._token(callback)}"

    def recognise(self, token: str) -> Callback | None:
        if not (match := _TOKEN.fullmatch(token)):
            return None
        callback = Callback(int(match[1]), match[2])
        return callback if hmac.compare_digest(token, self._token(callback)) else None

    def _token(self, callback: Callback) -> str:
        text = f"{callback.feed_id}-{callback.name}"
        return f"{text}-{self._sign(text)[:32]}"

    def _sign(self, text: str) -> str:
        return hmac.digest(self.key, text.encode(), "sha256").hex()


def load(db: Database, settings: Settings) -> Callbacks:
    return Callbacks(settings.public_url, installation.secret(db, "websub_key").encode())
