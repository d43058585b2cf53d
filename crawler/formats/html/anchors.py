"""Make links absolute, and let those within a post, such as footnotes, work inside an app's page."""

import re
from urllib.parse import unquote

from crawler.formats import growth
from crawler.formats.html.sanitiser import ID_PREFIX, KEPT_TAGS
from crawler.formats.html.tags import Tag, join
from crawler.formats.links import Place
from crawler.policy.hashing import digest

_LINKS = ("a", "area")
# `mailto:` and the like, which the sanitiser judges.
_OTHER_SCHEME = re.compile(r"(?!https?:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_UNSAFE_IN_ID = re.compile(r"[^A-Za-z0-9_-]+")
_LONGEST_ID = 40


def leads_within(tag: Tag, place: Place) -> bool:
    """Is it a link to a part of the post's own page?"""
    return "#" in tag.attributes.get("href", "") and bool(_part_named(tag.get("href"), place))


def mend_links(tags: list[Tag], place: Place) -> frozenset[str]:
    """Returns the ids that it gave to the elements that a link leads to."""
    links = [tag for tag in tags if tag.name in _LINKS and "href" in tag.attributes]
    if not links:
        return frozenset()
    targets = _targets(tags) if any(leads_within(link, place) for link in links) else {}
    new_ids: dict[Tag, str] = {}
    prefix = f"{ID_PREFIX}{digest(place.scope(), join(tags)) % 2**48:012x}" if targets else ""
    for tag in links:
        written = tag.get("href")
        if _OTHER_SCHEME.match(written):
            continue
        part = _part_named(written, place)
        if target := targets.get(part) or targets.get(unquote(part)):
            name = _UNSAFE_IN_ID.sub("-", part)[:_LONGEST_ID]
            tag.set("href", "#" + new_ids.setdefault(target, f"{prefix}-{len(new_ids) + 1}-{name}"))
        elif written.partition("#")[0]:
            tag.set("href", place.link(written))
        else:  # Never the feed's own address, which is no page and may hold a token.
            page = place.page()
            growth.spend(growth.size_of(page or ""))
            tag.set("href", page and page + written)
    for target, new_id in new_ids.items():
        if target.name in KEPT_TAGS:
            target.set("id", new_id)
        else:
            target.after = f'<span id="{new_id}"></span>{target.after}'
    return frozenset(new_ids.values())


def _part_named(link: str, place: Place) -> str:
    """The fragment of a link that stays on the post's own page."""
    address, _, fragment = link.partition("#")
    return fragment if fragment and (not address or place.link(address) == place.page()) else ""


def _targets(tags: list[Tag]) -> dict[str, Tag]:
    """The element that each of the publisher's ids and anchor names stands for."""
    targets: dict[str, Tag] = {}
    for tag in tags:
        for name in (tag.get("id"), tag.get("name") if tag.name == "a" else ""):
            if name:
                targets.setdefault(name, tag)
    return targets
