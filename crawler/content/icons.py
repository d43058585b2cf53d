"""A feed's icon, fetched when first asked for and kept by its address, so that feeds share it."""

import json
import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import Any
from urllib.parse import urljoin

import imagesize
from w3lib.url import parse_data_uri

from crawler.content import queries
from crawler.content.svg import harmless_svg
from crawler.content.visit import public_address, require_success, site_of, visit, was_withheld
from crawler.model import DAY, FeedwrightError, InvalidInput, NotFound, Unavailable
from crawler.policy import urls
from crawler.services import Services
from crawler.store import feeds
from crawler.store.dialects import Row, Transaction
from crawler.store.shapes import JSON

GOOD_FOR = 30 * DAY
TRY_AGAIN_AFTER = 7 * DAY
# With the feed's own two images, its site's page and /favicon.ico, that makes seven requests at most.
MOST_LINKS_TRIED = 3
# An image whose long side is more than this many times its short one is a banner.
MOST_OBLONG = 1.5
# Bytes. Sites give a PNG's signature alone as their icon, to keep browsers from asking for one.
SHORTEST_BITMAP = 20

_NO_IMAGE = "what the site sent is not an image"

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
    """The first candidate that is about square, or else the first banner.

    Raises NotFound if the feed has neither, and Unavailable if its site could not be asked just now.
    """
    with services.db.read() as tx:
        feed_id = feeds.find(tx, feed)
        known = queries.addresses(tx, feed_id)
    banner, error = None, None
    for candidate in _candidates(services, known):
        found = _usable(candidate)
        if found and not _is_banner(found):
            return found
        banner = banner or found
        error = candidate.get("error") or _NO_IMAGE
    if banner is None:
        raise NotFound(f"feed {feed_id} has no icon: {error}")
    return banner


def fetch_icon(services: Services, url: str, is_page: bool) -> JSON | None:
    """The job: store an image, or the links on a site's page. It returns only what is not to be stored."""
    key = _key(url, is_page=is_page)
    stale = _stored(services, key)
    if stale and stale["good_until"] > time.time():
        return None  # The job before this one in the lane has fetched it.
    try:
        found = _read_links(services, url) if is_page else _read_image(services, url)
    except Unavailable:
        raise
    except FeedwrightError as error:
        if was_withheld(error):
            return {"error": str(error)}
        found = {"error": str(error)}
    # A site that is down when its icon is due again keeps the one that it had, as only the error is written.
    good_until = time.time() + (TRY_AGAIN_AFTER if "error" in found else GOOD_FOR)
    with services.db.write() as tx:
        tx.upsert(queries.icons, [{"key": key, "url": url, "good_until": good_until, "error": None, **found}])
    return None


def _read_links(services: Services, url: str) -> Row:
    from crawler.formats.discovery import icon_links

    response = visit(services, url)
    body = response.body.take()
    require_success(response)
    with services.parse_limiter.parsing(body):
        links = [link for link in icon_links(body, response.url) if _is_within_limits(services, link)]
    return {"links": json.dumps(links[:MOST_LINKS_TRIED])}


def _read_image(services: Services, url: str) -> Row:
    response = visit(services, url, "image/*", "max_icon_bytes")
    body = response.body.take()
    require_success(response)
    media_type = _type_of(body)
    return {"type": media_type, "data": body} if media_type else {"error": _NO_IMAGE}


def _is_within_limits(services: Services, link: str) -> bool:
    settings = services.settings
    return len(link) <= (settings.max_icon_bytes if link.startswith("data:") else settings.max_url_bytes)


def _type_of(data: bytes) -> str | None:
    for media_type, start in _TYPES.items():
        if re.match(start, data[:4096], re.DOTALL | re.IGNORECASE):
            return media_type
    return None


def _candidates(services: Services, feed: Any) -> Iterator[Row]:
    """Best first. Each is fetched only when its turn comes."""
    site = site_of(feed.url, feed.site_url)
    for link in _links(services, feed, site):
        with suppress(InvalidInput, ValueError):
            if link.startswith("data:"):
                # w3lib refuses a parameter that has no value, as in `image/svg+xml;utf8,`.
                data = parse_data_uri(re.sub(r";utf-?8(?=[;,])", "", link, count=1, flags=re.IGNORECASE)).data
                yield {"url": site, "type": _type_of(data), "data": data}
            else:
                yield _kept(services, public_address(link))


def _links(services: Services, feed: Any, site: str) -> Iterator[str]:
    yield from filter(None, (feed.icon_url, feed.image))
    yield from json.loads(_kept(services, site, is_page=True)["links"] or "[]")
    yield urljoin(site, "/favicon.ico")


def _usable(candidate: Row) -> Icon | None:
    """An SVG is stored as it came and made harmless here, so none gets out otherwise, whoever stored it."""
    media_type, data = candidate["type"], candidate["data"]
    if media_type == "image/svg+xml":
        data = harmless_svg(data)
    elif data and (len(data) < SHORTEST_BITMAP or imagesize.get(BytesIO(data)) == (1, 1)):
        return None
    return Icon(candidate["url"], media_type, data) if media_type and data else None


def _is_banner(image: Icon) -> bool:
    """An image whose size cannot be told, such as an ICO file, is taken to be square."""
    short, long = sorted(imagesize.get(BytesIO(image.data)))
    return bool(short > 0 and long > MOST_OBLONG * short)


def _kept(services: Services, url: str, *, is_page: bool = False) -> Row:
    key = _key(url, is_page=is_page)
    row = _stored(services, key)
    if row and row["good_until"] > time.time():
        return row
    withheld = services.jobs.call("fetch_icon", near=url, url=url, is_page=is_page)
    return {
        "url": url,
        "type": None,
        "data": None,
        "links": None,
        **(_stored(services, key) or {}),
        **(withheld or {}),
    }


def _stored(services: Services, key: str) -> Row | None:
    with services.db.read() as tx:
        return queries.get(tx, queries.icons, key)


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
