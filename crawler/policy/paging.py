"""Where a feed's older posts are: at a link that it gives, or at WordPress's `?paged=`."""

import re

from crawler.model import Reading
from crawler.policy import urls

_PAGED = re.compile(r"([?&]paged=)([0-9]{1,9})(?=&|$)")


def older_page(url: str, reading: Reading) -> str | None:
    """The page after the one that was read from `url`. Raises InvalidInput for a broken link."""
    info = reading.info or reading.unchanged_info
    if info and info.older_page_url:
        return urls.follow(url, info.older_page_url)
    if not (info and info.is_wordpress and reading.slices):
        return None
    if _PAGED.search(url):
        return _PAGED.sub(lambda paged: f"{paged[1]}{max(int(paged[2]), 1) + 1}", url)
    return f"{url}{'&' if '?' in url else '?'}paged=2"


def is_numbered(url: str) -> bool:
    """WordPress does not say which page is its last. It answers 404 for the one after."""
    return _PAGED.search(url) is not None
