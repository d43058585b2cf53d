"""A feed's icon, fetched when first asked for and kept by its address, so that feeds share it."""

import re
import time
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin

from crawler.content import queries
from crawler.content.once import once
from crawler.content.visit import public_address, require_success, site_of, visit, was_withheld
from crawler.model import DAY, FeedwrightError, InvalidInput, NotFound, Unavailable
from crawler.policy import urls
from crawler.services import Services
from crawler.store import feeds
from crawler.store.dialects import Row, Transaction
from crawler.store.views import JSON

GOOD_FOR = 30 * DAY
TRY_AGAIN_AFTER = 7 * DAY

# By the bytes, since servers mislabel icons and answer /favicon.ico with their front page.
_TYPES = {
    "image/png": rb"\x89PNG\r\n",
    "image/x-icon": rb"\0\0[\1\2]\0",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/svg+xml": rb"[^<]{0,100}(?:<[?!](?!doctype html)[^<]*+)*+<svg[\s>]",
}


@dataclass(frozen=True, slots=True)
class Icon:
    url: str
    type: str
    data: bytes


def icon(services: Services, feed: int | str) -> Icon:
    """Raises NotFound if the feed has none, and Unavailable if its site could not be asked just now."""
    with services.db.read() as tx:
        feed_id = feeds.find(tx, feed)
        known = queries.addresses(tx, feed_id)
    for written in _candidates(services, known.icon_url or known.image, site_of(known.url, known.site_url)):
        with suppress(InvalidInput):
            found = _kept(services, public_address(written))
            if found["data"]:
                return Icon(found["url"], found["type"], found["data"])
    raise NotFound(f"feed {feed_id} has no icon: {found['error']}")


def fetch_icon(services: Services, url: str, is_page: bool) -> JSON:
    """The job. It makes one request: for an image, or for a site's page that may link to one."""
    from crawler.formats.discovery import icon_link

    try:
        response = visit(services, url) if is_page else visit(services, url, "image/*", "max_icon_bytes")
        body = response.body.take()
        require_success(response)
    except Unavailable:
        raise
    except FeedwrightError as error:
        return {"error": str(error), "withheld": was_withheld(error)}
    if is_page:
        link = icon_link(body, response.url)
        return {"link": link if link and len(link) <= services.settings.max_url_bytes else None}
    for media_type, start in _TYPES.items():
        if re.match(start, body[:4096], re.DOTALL | re.IGNORECASE):
            return {"type": media_type, "data": b64encode(body).decode()}
    return {"error": "what the site sent is not an image"}


def _candidates(services: Services, own: str | None, site: str) -> Iterator[str]:
    if own:
        yield own
    if link := _kept(services, site, is_page=True)["link"]:
        yield link
    yield urljoin(site, "/favicon.ico")


def _kept(services: Services, url: str, *, is_page: bool = False) -> Row:
    def fetch(stale: Row | None) -> Row:
        found = services.jobs.call("fetch_icon", near=url, url=url, is_page=is_page)
        if "data" in found:
            found["data"] = b64decode(found["data"])
        # A site that is down when its icon is due again keeps the one that it had.
        old = {name: stale[name] if stale else None for name in ("type", "data", "link")}
        kept_for = TRY_AGAIN_AFTER if "error" in found else GOOD_FOR
        good_until = 0 if found.pop("withheld", False) else time.time() + kept_for
        return {**old, "error": None, **found, "good_until": good_until}

    return once(services, queries.icons, _key(url, is_page=is_page), url, fetch)


def keys_of(tx: Transaction, feed_ids: Collection[int]) -> set[str]:
    """What is kept under an address that these feeds gave. Another feed that shares one fetches it again."""
    known = queries.addresses_of_all(tx, feed_ids)
    sites = {site_of(feed.url, feed.site_url) for feed in known}
    keys = {_key(site, is_page=True) for site in sites}
    images = {image for feed in known for image in (feed.icon_url, feed.image) if image}
    images |= queries.icon_links(tx, keys)
    images |= {urljoin(site, "/favicon.ico") for site in sites}
    for image in images:
        with suppress(InvalidInput):
            keys.add(_key(public_address(image), is_page=False))
    return keys


def _key(url: str, *, is_page: bool) -> str:
    return urls.url_key(f"{'page' if is_page else 'image'} {url}")
