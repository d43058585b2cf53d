"""Reading WebSub's links from a Link header."""

from requests.utils import parse_header_links

from crawler.formats.links import absolute_url
from crawler.model import HubLinks
from crawler.policy.words import printable

LONGEST_HEADER = 8192
NO_LINKS = HubLinks()


def hub_links(header: str, base_url: str) -> HubLinks:
    """A self link counts only beside a hub: servers send it for other reasons too."""
    if "hub" not in header.lower():
        return NO_LINKS
    found: dict[str, list[str]] = {"hub": [], "self": []}
    for link in parse_header_links(printable(header, limit=LONGEST_HEADER)):
        url = absolute_url(link["url"], base_url)
        for relation in link.get("rel", "").lower().split():
            if url and relation in found:
                found[relation].append(url)
    return HubLinks(tuple(found["hub"]), next(iter(found["self"]), None)) if found["hub"] else NO_LINKS
