"""What is asked of a list of entries: their order, ranges of times, a folder, and where the page starts."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from crawler.model import InvalidInput, Order, timestamp
from crawler.policy.pages import Page, pasted
from crawler.store.feeds import storable_id
from crawler.store.folders import Folder

_PLACE = re.compile(r"(?:(?P<date>-?[0-9]{1,12}\.[0-9]{1,20})_)?(?P<id>[0-9]{1,19})")


class Place(NamedTuple):
    """Where an entry stands in a list. It stays valid if the entry is removed or its date corrected."""

    date: float | None  # Only in the order of publication.
    id: int

    @property
    def token(self) -> int | str:
        """What the API gives as `next`."""
        return self.id if self.date is None else f"{self.date:.9f}_{self.id}"

    @classmethod
    def parse(cls, token: int | str, order: Order) -> "Place":
        match = _PLACE.fullmatch(str(token))
        if not match or bool(match["date"]) != (order == "published"):
            raise InvalidInput(f"before: give the `next` of a page with order={order}")
        return cls(float(match["date"]) if match["date"] else None, storable_id(int(match["id"])))


@dataclass(frozen=True, slots=True)
class Listing:
    """Entries dated from `since` up to, but not including, `until`, and likewise by when they were found."""

    order: Order = "found"
    since: float | None = None
    until: float | None = None
    before: Place | None = None
    found_since: float | None = None
    found_until: float | None = None
    # Of a reader's entries, only those of the feeds in this folder.
    folder: Folder = ()
    # Only those that link to this page, or used to.
    page: Page | None = None
    # Set by `timelines`: ids between which all that were found in that range lie.
    id_range: tuple[int, int] | None = None

    @property
    def has_range(self) -> bool:
        return self.since is not None or self.until is not None


def parse_link(text: str) -> Page:
    """The message does not quote the link, which may hold a secret."""
    page = pasted(text) if text.strip().isprintable() else None
    if page is None or " " in page.address:
        raise InvalidInput("give a post's link, such as https://example.com/a-post")
    return page


def optional_time(moment: datetime | None) -> float | None:
    return None if moment is None else timestamp(moment)
