"""Make links absolute, and let those within a post, such as footnotes, work inside an app's page."""

import re
from urllib.parse import unquote

from crawler.formats.html.sanitiser import ID_PREFIX, KEPT_TAGS
from crawler.formats.html.tags import ANY_NAME, Tag, join, splitter
from crawler.formats.links import Place
from crawler.policy.hashing import digest

# Any link but one to a whole page, by its whole address.
_ODD_LINK = r"""href(?!="https?://[^"#]*+")\s*="""
_has_odd_link = re.compile(_ODD_LINK).search
_odd_links = splitter("a|area", having=_ODD_LINK)
_odd_links_and_targets = splitter(ANY_NAME, having=rf"\s(?:id|name)\s*=|{_ODD_LINK}")
# `mailto:` and the like, which the sanitiser judges.
_OTHER_SCHEME = re.compile(r"(?!https?:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_UNSAFE_IN_ID = re.compile(r"[^A-Za-z0-9_-]+")
_LONGEST_ID = 40


def mend_links(markup: str, place: Place) -> tuple[str, frozenset[str]]:
    """Also returns the ids that it gave to the elements that a link leads to."""
    if not _has_odd_link(markup) and "HREF" not in markup:
        return markup, frozenset()
    tags = _odd_links(markup)
    targets: dict[str, Tag] = {}
    if any(_part_named(tag.get("href"), place) for tag in tags):
        tags = _odd_links_and_targets(markup)
        targets = _targets(tags)
    new_ids: dict[Tag, str] = {}
    prefix = f"{ID_PREFIX}{digest(place.scope(), markup) % 2**48:012x}" if targets else ""
    for tag in tags:
        written = tag.get("href")
        if "href" not in tag.attributes or _OTHER_SCHEME.match(written):
            continue
        part = _part_named(written, place)
        if target := targets.get(part) or targets.get(unquote(part)):
            name = _UNSAFE_IN_ID.sub("-", part)[:_LONGEST_ID]
            tag.set("href", "#" + new_ids.setdefault(target, f"{prefix}-{len(new_ids) + 1}-{name}"))
        elif written.partition("#")[0]:
            tag.set("href", place.link(written))
        else:  # Never the feed's own address, which is no page and may hold a token.
            page = place.page()
            tag.set("href", page and page + written)
    for target, new_id in new_ids.items():
        if target.name in KEPT_TAGS:
            target.set("id", new_id)
        else:
            target.after = f'<span id="{new_id}"></span>{target.after}'
    return join(tags), frozenset(new_ids.values())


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
