"""What an output holds, whatever its format: a heading and the newest entries."""

from dataclasses import dataclass, replace

from crawler.model import Order
from crawler.outputs import queries
from crawler.outputs.entry_ids import give_out_guids, ids_in, own_id
from crawler.outputs.hiding import secrets_in
from crawler.outputs.queries import Output
from crawler.policy import privacy, urls
from crawler.store import timelines, views
from crawler.store.dialects import Transaction
from crawler.store.feeds import FeedStore
from crawler.store.listing import Listing, Place
from crawler.store.shapes import Entry

NEWEST = 100


@dataclass(frozen=True, slots=True)
class Heading:
    title: str
    site_url: str | None = None
    description: str | None = None
    language: str | None = None
    image: str | None = None


@dataclass(frozen=True, slots=True)
class Post:
    id: str
    entry: Entry

    @property
    def source_title(self) -> str:
        source = self.entry["source"]
        return source["title"] or urls.hostname(source["url"])

    @property
    def url(self) -> str:
        return self.entry["url"] or self.entry["source"]["url"]

    @property
    def published_at(self) -> str:
        return self.entry["published_at"] or self.entry["first_seen_at"]

    @property
    def updated_at(self) -> str:
        return max(self.entry["updated_at"] or "", self.published_at)


@dataclass(frozen=True, slots=True)
class Contents:
    output: Output
    heading: Heading
    posts: list[Post]


def read_contents(store: FeedStore, output: Output) -> Contents:
    while True:
        with store.db.read() as tx:
            tx.begin(snapshot=True)  # Or a merge could come between an entry and its id.
            chosen = _choose_entries(tx, output)
            ids = ids_in(tx, output, chosen)
            if len(ids) == len(chosen):
                return Contents(output, _heading(tx, output), _posts(tx, ids))
        assert output.feed_id
        give_out_guids(store, output.feed_id, chosen - ids.keys())


def _choose_entries(tx: Transaction, output: Output) -> set[int]:
    """The newest by date, and the news that was found last.

    By date alone, a busy list would lose a story that is found today and dated yesterday. By finding alone,
    an import or an archive would push today's posts out with old ones.
    """
    by_date = _newest(tx, output, "published")
    if len(by_date) < NEWEST:
        return set(by_date)
    last_found = _newest(tx, output, "found")
    return {*by_date, *(entry_id for entry_id, is_backfill in last_found.items() if not is_backfill)}


def _newest(tx: Transaction, output: Output, order: Order) -> dict[int, bool]:
    """The newest entries that were not pulled, and whether each is backfill."""
    found: dict[int, bool] = {}
    listing = Listing(order, folder=output.folder)
    while True:
        places = _page(tx, output, listing)
        standing = queries.standing(tx, [place.id for place in places])
        kept = [place.id for place in places if place.id in standing][: NEWEST - len(found)]
        found |= {entry_id: standing[entry_id] for entry_id in kept}
        if len(found) == NEWEST or len(places) < NEWEST:
            return found
        listing = replace(listing, before=places[-1])


def _page(tx: Transaction, output: Output, listing: Listing) -> list[Place]:
    if output.reader is not None:
        return timelines.of_reader(tx, output.reader, listing, NEWEST)
    assert output.feed_id
    return timelines.of_feed(tx, output.feed_id, listing, NEWEST)


def _posts(tx: Transaction, ids: dict[int, str]) -> list[Post]:
    entries = views.entries_by_id(tx, ids.keys()).values()
    secrets = secrets_in(tx, {entry["feed_id"] for entry in entries})
    posts = []
    for entry in entries:
        post_id = ids[entry["id"]]
        if secret := secrets.get(entry["feed_id"]):
            entry = secret.hidden_in_entry(entry)
            # With the secret cut out of them, two guids might be the same.
            if secret.hidden_in(post_id) != post_id:
                post_id = own_id(entry["id"])
        posts.append(Post(post_id, entry))
    return sorted(posts, key=lambda post: (post.published_at, post.entry["id"]), reverse=True)


def _heading(tx: Transaction, output: Output) -> Heading:
    if output.feed_id is None:
        # The reader's id is left out, since it may be an email address and the list may be passed on.
        return Heading(" / ".join(output.folder) or "Subscriptions")
    feed = views.feed(tx, output.feed_id)
    origin = privacy.origin_of(feed["url"]) + "/"
    title, description = feed["title"] or urls.hostname(origin), feed["description"]
    if not feed["private"]:
        return Heading(title, feed["site_url"] or origin, description, feed["language"], feed["image"])
    # The site's and the image's addresses may be made from the feed's own.
    secret = secrets_in(tx, [feed["id"]])[feed["id"]]
    return Heading(secret.hidden_in(title), origin, secret.hidden_in(description or ""), feed["language"])
