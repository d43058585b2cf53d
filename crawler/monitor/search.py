"""Finding feeds and posts by whatever an operator has at hand: an id, an address or part of a title."""

import re
from collections.abc import Sequence
from contextlib import suppress
from string import punctuation
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import quote, urlsplit

from sqlalchemy import or_, select

from crawler.model import InvalidInput, NotFound
from crawler.policy import privacy, urls
from crawler.policy.pages import pasted
from crawler.store import feeds, search_terms, shapes, tables, timelines, views
from crawler.store.dialects import Transaction
from crawler.store.listing import Listing

MOST_FOUND = 100
MOST_POSTS = 20
# How many of the feeds that fit an ambiguous name are listed in its error.
MOST_NAMED = 5


class Found(NamedTuple):
    feeds: list[shapes.Feed]
    # The message to show if nothing matches. `feeds` then holds near misses, such as the site's other feeds.
    miss: str | None = None
    # If there are more: the query of the page that goes on.
    next_page: dict[str, object] | None = None
    # Instead of feeds: the entries that have the link, or used to. There may be one more than `MOST_POSTS`.
    entry_ids: Sequence[int] = ()


def page_of(tx: Transaction, ids: list[int], miss: str | None = None, **query: str) -> Found:
    """`ids` are in order, and were read with a limit of one more than `MOST_FOUND`."""
    found = views.feeds_by_id(tx, ids[:MOST_FOUND])
    # A feed that was merged away stands for its target, which may be here as well.
    distinct = {found[feed_id]["id"]: found[feed_id] for feed_id in ids if feed_id in found}
    next_page = {**query, "after": ids[MOST_FOUND - 1]} if len(ids) > MOST_FOUND else None
    return Found(list(distinct.values()), miss, next_page)


def search(tx: Transaction, text: str, max_length: int, *, after: int = 0) -> Found:
    text = text.strip()
    if text.isascii() and text.isdigit():
        return Found(found) if (found := _named(tx, text)) else Found([], "No feed has this id.")
    url = urls.spellings(text, max_length)[0]
    name, parts = urls.hostname(url), urlsplit(url)
    is_domain = parts.path == "/" and not parts.query and "#" not in text
    # A bare domain means all its feeds, even if one of them lives at its root.
    if ("/" in text or not is_domain) and not after and (found := _named(tx, text)):
        return Found(found)
    if is_domain and (ids := search_terms.under_domain(tx, name, MOST_FOUND + 1, after=after)):
        return page_of(tx, ids, q=name)
    if ids := search_terms.of_site(tx, url, MOST_FOUND + 1, after=after):
        return page_of(tx, ids, q=urls.without_credentials(url))
    if not is_domain and (page := pasted(text)):
        places = timelines.of_link(tx, page, None, Listing(), MOST_POSTS + 1)
        if places:
            return Found([], entry_ids=[place.id for place in places])
    miss = (
        "No feed has this URL or host name."
        if is_domain
        else "No feed has this URL. No post has it as its link."
    )
    for domain in (name, urls.budget_host(name)):
        if ids := search_terms.under_domain(tx, domain, MOST_FOUND + 1):
            return page_of(tx, ids, f"{miss} These are the feeds of {domain}.", q=domain)
    return Found([], miss)


def _named(tx: Transaction, name: str) -> list[shapes.Feed]:
    with suppress(NotFound):
        return [views.feed(tx, feeds.find(tx, name))]
    return []


def find_by_part(tx: Transaction, name: str, *, follow_merge: bool = True) -> int:
    """Like `feeds.find`, but also by a part of the title or the address that only one feed has.

    It is for commands that change nothing, since tomorrow the same part may fit another feed.
    """
    part = name.strip()
    # A mistyped id or URL must not give the feed whose id or URL starts like that.
    if part.isdigit() or "://" in part or not part:
        return feeds.find(tx, part, follow_merge=follow_merge)
    with suppress(NotFound, InvalidInput):
        return feeds.find(tx, part, follow_merge=follow_merge)
    fitting = _feeds_with(tx, part) if part.isprintable() else {}
    if len(fitting) == 1:
        return next(iter(fitting))
    if not fitting:
        raise NotFound(f"there is no feed with {urls.quoted(part)} in its title or address")
    named = ", ".join(f"{feed_id} ({label})" for feed_id, label in list(fitting.items())[:MOST_NAMED])
    more = " and more" if len(fitting) > MOST_NAMED else ""
    raise InvalidInput(f"{urls.quoted(part)} fits several feeds, so give more of it or an id: {named}{more}")


def _feeds_with(tx: Transaction, part: str) -> dict[int, str]:
    """A few live feeds whose titles or addresses hold the part, each with something to call it."""
    stored = tables.feeds.c
    in_titles = {part, normalize("NFC", part)}
    in_addresses = {part, quote(part, safe=punctuation)}
    with suppress(ValueError):
        in_addresses.add(urls.host_name(part))
    fits = [stored.title.regexp_match(_in_any_case(each)) for each in in_titles]
    fits += [stored.url.icontains(each, autoescape=True) for each in in_addresses]
    query = select(stored.id, stored.title, stored.url, stored.private).where(or_(*fits))
    live = query.where(stored.merged_into.is_(None), stored.probe_for.is_(None))
    labels = {}
    for feed_id, title, url, private in sorted(tx.execute(live.limit(MOST_NAMED + 1))):
        shown_title = privacy.conceal(title, url) if title and private else title
        labels[feed_id] = shown_title[:60] if shown_title else privacy.shown_url(url, private=private)
    return labels


def _in_any_case(text: str) -> str:
    """`Öl` as `[öÖ][lL]`. SQLite, and PostgreSQL in the C locale, fold the case of ASCII letters alone."""
    has_cases = (char for char in text if char.lower() != char.upper() and len(char.swapcase()) == 1)
    both = {char: f"[{char}{char.swapcase()}]" for char in has_cases}
    return "".join(both.get(char) or re.escape(char) for char in text)
