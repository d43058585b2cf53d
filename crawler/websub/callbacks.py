"""Callback addresses, which carry their own proof.

A callback names its feed and is signed with a key in the database. So a guessed one is refused without
a lookup, a push can be turned into a poll while Redis is down, and after a wipe the same callback
replaces the hub's old subscription instead of adding a second.
"""

import hmac
import re
from typing import NamedTuple

from crawler.services import Services
from crawler.store import installation
from crawler.store.database import Database

PATH = "/websub"
_TOKEN = re.compile(r"([0-9]{1,18})-([0-9a-f]{16})-[0-9a-f]{32}")


class Callback(NamedTuple):
    feed_id: int
    # Tells a feed's subscriptions apart: there are two while it moves to another hub.
    name: str


def callback_for(services: Services, feed_id: int, hub: str, topic: str) -> Callback:
    text = f"{services.settings.public_url} {hub} {topic}"
    return Callback(feed_id, _sign(signing_key(services.db), text)[:16])


def address(services: Services, callback: Callback) -> str:
    return f"{services.settings.public_url}{PATH}/{_token(signing_key(services.db), callback)}"


def recognise(key: bytes, token: str) -> Callback | None:
    if not (match := _TOKEN.fullmatch(token)):
        return None
    callback = Callback(int(match[1]), match[2])
    return callback if hmac.compare_digest(token, _token(key, callback)) else None


def _token(key: bytes, callback: Callback) -> str:
    text = f"{callback.feed_id}-{callback.name}"
    return f"{text}-{_sign(key, text)[:32]}"


def _sign(key: bytes, text: str) -> str:
    return hmac.digest(key, text.encode(), "sha256").hex()


def signing_key(db: Database) -> bytes:
    return installation.secret(db, "websub_key").encode()
