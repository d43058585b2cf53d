"""Make links absolute, and let those within a post, such as footnotes, work inside an app's page."""

import re
from urllib.parse import unquote

from crawler.formats.html.sanitiser import ID_PREFIX
from crawler.formats.html.tags import Tag
from crawler.formats.links import Base
from crawler.policy.hashing import digest

# `mailto:` and the like, which the sanitiser judges.
_OTHER_SCHEME = re.compile(r"(?!https?:|data:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_UNSAFE_IN_ID = re.compile(r"[^A-Za-z0-9_-]+")
_LONGEST_ID = 40


def mend_links(tags: list[Tag], base: Base, page: str | None, scope: str) -> None:
    """Afterwards the only ids are ours, on elements that a link leads to. They are unique to `scope`."""
    targets = _take_ids(tags)
    page = page and page.partition("#")[0]
    renamed: dict[Tag, str] = {}
    prefix = f"{ID_PREFIX}{digest(scope) % 2**48:012x}" if targets else ""
    for tag in tags:
        if "href" not in tag.attributes:
            continue
        written = tag.get("href")
        if _OTHER_SCHEME.match(written):
            tag.set("href", written)
            continue
        address, _, fragment = written.partition("#")
        url = base.link(written) if address else page and page + written
        target = fragment and (targets.get(fragment) or targets.get(unquote(fragment)))
        if target and (not address or (url and url.partition("#")[0] == page)):
            name = _UNSAFE_IN_ID.sub("-", fragment)[:_LONGEST_ID]
            url = "#" + renamed.setdefault(target, f"{prefix}-{len(renamed) + 1}-{name}")
        tag.set("href", url)
    for target, new_id in renamed.items():
        target.set("id", new_id)


def _take_ids(tags: list[Tag]) -> dict[str, Tag]:
    """Remove the publisher's ids, and return the element that each named."""
    targets: dict[str, Tag] = {}
    for tag in tags:
        if "id" in tag.attributes:
            targets.setdefault(tag.get("id"), tag)
            del tag.attributes["id"]
        if tag.name == "a" and "name" in tag.attributes:
            targets.setdefault(tag.get("name"), tag)
    return targets
