"""Obeying robots.txt (RFC 9309), which binds the requests for articles that no person is waiting for."""

import time
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from crawler.content import queries
from crawler.content.visit import visit, was_withheld
from crawler.fetch.errors import FetchError
from crawler.model import DAY, HOUR, MINUTE, Outcome
from crawler.model.jobs import Postponed
from crawler.policy import urls
from crawler.services import Services
from crawler.store.dialects import Row

if TYPE_CHECKING:
    from protego import Protego

GOOD_FOR = DAY
TRY_AGAIN_AFTER = 15 * MINUTE
# The standard lets a crawler stop reading here.
MOST_BYTES = 500 * 1024
LONGEST_CRAWL_DELAY = HOUR


class RobotsRules:
    """Vets the addresses on the way to one article: its link, and wherever that redirects or refreshes to."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._agent = services.settings.product_name
        self._has_started = False

    def vet(self, url: str) -> None:
        """Raises FetchError if the address may not be requested, and Postponed if it may not be yet."""
        row = self._robots_txt_of(url)
        if row["error"]:
            raise FetchError(Outcome.OPTED_OUT, f"the site's robots.txt cannot be read: {row['error']}")
        rules = _parse(row["rules"])
        if not rules.can_fetch(url, self._agent):
            raise FetchError(Outcome.OPTED_OUT, "the site's robots.txt does not allow it")
        if delay := rules.crawl_delay(self._agent):
            self._keep_to_delay(row, min(delay, LONGEST_CRAWL_DELAY))
        self._has_started = True

    def _keep_to_delay(self, row: Row, delay: float) -> None:
        """The delay is between articles. One that has started goes on through its redirects."""
        now = time.time()
        if not self._has_started and now < row["visited_at"] + delay:
            raise Postponed("robots.txt has a Crawl-delay", until=row["visited_at"] + delay, with_lane=True)
        with self._services.db.write() as tx:
            tx.update(queries.robots, [{"key": row["key"], "visited_at": now}])

    def _robots_txt_of(self, url: str) -> Row:
        address = urljoin(urls.without_credentials(url), "/robots.txt")
        key = urls.url_key(address)
        with self._services.db.read() as tx:
            row = queries.get(tx, queries.robots, key)
        if row and row["good_until"] > time.time():
            return row
        rules, error = self._fetch(address)
        good_until = time.time() + (TRY_AGAIN_AFTER if error else GOOD_FOR)
        visited_at = row["visited_at"] if row else 0.0
        row = {"key": key, "good_until": good_until, "rules": rules, "error": error, "visited_at": visited_at}
        with self._services.db.write() as tx:
            tx.upsert(queries.robots, [row])
        return row

    def _fetch(self, address: str) -> tuple[str, str | None]:
        """The rules, and any error. A missing file allows everything, and a failing server nothing."""
        try:
            response = visit(self._services, address, "text/plain, */*;q=0.8")
        except FetchError as error:
            if was_withheld(error):
                raise
            return "", None if error.outcome is Outcome.BAD_REDIRECT else str(error)
        body = response.body.take()
        if response.status == 429 or response.status >= 500:
            return "", f"the site answered HTTP {response.status}"
        if not 200 <= response.status < 300:
            return "", None
        if not response.body.complete:
            return "", "the answer was cut short"
        # PostgreSQL stores no NUL in text.
        return body[:MOST_BYTES].decode("utf-8-sig", errors="replace").replace("\0", ""), None


@lru_cache(maxsize=32)
def _parse(rules: str) -> "Protego":
    from protego import Protego

    return Protego.parse(rules)
