"""Making, listing and revoking outputs, and finding one by its address."""

import re
import secrets
import time
from hashlib import sha256
from typing import Annotated

from typing_extensions import TypedDict

from crawler.model import InvalidInput, NotFound
from crawler.outputs import queries
from crawler.outputs.queries import Output
from crawler.services import Services
from crawler.store import feeds, views
from crawler.store.dialects import Transaction
from crawler.store.folders import Folder
from crawler.store.shapes import Public, Time, about
from crawler.subscriptions import queries as subscription_queries
from crawler.subscriptions.readers import check_reader, require_reader

PATH = "/outputs"
_ID = re.compile(r"out_[0-9a-f]{16}")


class ListedOutput(TypedDict):
    id: str
    feed: int | None
    reader: Annotated[str | None, Public()]
    folder: Annotated[list[str], about("Empty if it has all of the reader's feeds.")]
    created_at: Time


class NewOutput(ListedOutput):
    atom_url: Annotated[str, about("It needs no token, and is shown only this once.")]
    json_url: Annotated[str, about("The same list as JSON Feed.")]


def create(
    services: Services, served_at: str, *, feed: int | str | None, reader: str | None, folder: Folder
) -> NewOutput:
    """`served_at` is where `serve` is reached, for when FEEDWRIGHT_PUBLIC_URL does not say."""
    if (feed is None) == (reader is None):
        raise InvalidInput("name either a feed or a reader")
    secret, now, feed_id = secrets.token_hex(20), time.time(), None
    # The feed or reader is locked, so that erasing it cannot miss this output.
    with services.feeds.edit() as editor:
        tx = editor.tx
        if reader is not None:
            check_reader(reader)
            subscription_queries.lock(tx, reader, create=False)
            require_reader(tx, reader)
        elif feed is not None:
            live = editor.lock_named(feed)
            if not live.audience.subscribers:
                raise InvalidInput(
                    f"feed {live.id} has no active reader, so it is never checked: subscribe to it first"
                )
            feed_id = feeds.find(tx, feed, follow_merge=False)
        output = Output("out_" + secrets.token_hex(8), feed_id, reader, folder, now)
        queries.add(tx, output, _hash(secret))
    address = f"{services.settings.public_url or served_at.rstrip('/')}{PATH}/{secret}"
    return {**_view(output), "atom_url": f"{address}/feed.atom", "json_url": f"{address}/feed.json"}


def page(
    tx: Transaction, *, after: str, limit: int, feed: int | str | None, reader: str | None
) -> list[ListedOutput]:
    if reader is not None:
        require_reader(tx, reader)
    feed_ids = None if feed is None else feeds.with_former_ids(tx, [feeds.find(tx, feed)])
    found = queries.page(tx, after=after, limit=limit, feed_ids=feed_ids, reader=reader)
    return [_view(output) for output in found]


def revoke(services: Services, output_id: str) -> None:
    if not _ID.fullmatch(output_id):
        # It is not quoted, since it may be the secret address.
        raise NotFound("there is no such output: its id starts with out_")
    with services.db.write() as tx:
        if not queries.remove(tx, output_id):
            raise NotFound(f"there is no output {output_id}")


def find(tx: Transaction, secret: str) -> Output:
    if output := queries.with_secret(tx, _hash(secret)):
        return output
    raise NotFound("there is no output at this address: it may have been revoked")


def _view(output: Output) -> ListedOutput:
    return {
        "id": output.id,
        "feed": output.feed_id,
        "reader": output.reader,
        "folder": list(output.folder),
        "created_at": views.rfc3339(output.created_at),
    }


def _hash(secret: str) -> str:
    """A secret is 160 random bits, so a fast hash with no salt gives nothing away."""
    return sha256(secret.encode(errors="replace")).hexdigest()
