"""What a process needs to do its work, each part made when first used so that commands start quickly."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from crawler.model import MINUTE, Outcome, Unavailable
from crawler.policy import answers, urls
from crawler.policy.hosts import egress_for
from crawler.settings import Egress, Networks, Settings
from crawler.store import hosts, installation
from crawler.store.database import Database
from crawler.store.feeds import FeedStore

if TYPE_CHECKING:
    from redis import Redis

    from crawler.fetch.client import Client
    from crawler.fetch.issuers import Issuers
    from crawler.fetch.messages import Request, Response
    from crawler.fetch.signing import Signer
    from crawler.fetch.tls import TLS
    from crawler.formats.guard import ParseLimiter
    from crawler.politeness.budgets import Budgets


class Jobs(Protocol):
    """Starts the work of `crawler.jobs.kinds`, here or on a worker. To queue a job, use `store.jobs.add`."""

    def call(self, kind: str, *, near: str, **payload: Any) -> Any:
        """Run a job in the lane of the host of the URL `near`, and wait for its answer. Both are JSON."""

    def dispatch(self, kinds: Collection[str] = ...) -> int:
        """Start the jobs that are due. Beat does so every second."""

    def start_chore(self, name: str) -> None: ...


@contextmanager
def needing_redis() -> Iterator[None]:
    """Makes an outage one line, not a traceback."""
    from redis import RedisError

    try:
        yield
    except RedisError as error:
        raise Unavailable(f"cannot reach Redis (FEEDWRIGHT_REDIS_URL): {error}") from error


class Services:
    jobs: Jobs

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.policy = settings.rules
        self.db = Database(
            settings.database_url,
            pool_size=settings.database_pool_size,
            timeout=settings.database_timeout,
            frozen_after=min(max(settings.lease_seconds, 10), 30),
        )
        self.feeds = FeedStore(self.db, self.policy)
        # The egresses that this process sends from. A worker narrows them to its own.
        self.egresses: dict[str, Egress] = settings.egresses

    @cached_property
    def api_token(self) -> str:
        return self.settings.api_token or installation.secret(self.db, "api_token")

    @cached_property
    def redis(self) -> "Redis":
        from crawler.store.redis_client import connect

        if not self.settings.redis_url:
            raise Unavailable("this needs Redis: set FEEDWRIGHT_REDIS_URL")
        return connect(self.settings.redis_url)

    @cached_property
    def budgets(self) -> "Budgets":
        from crawler.politeness.budgets import Budgets

        return Budgets(self.db, self.settings)

    @cached_property
    def parse_limiter(self) -> "ParseLimiter":
        """Checks and jobs share it, so its bounds hold for the whole process."""
        from crawler.formats.guard import ParseLimiter

        return ParseLimiter()

    @cached_property
    def signer(self) -> "Signer | None":
        if not self.settings.signing_key:
            return None
        from crawler.fetch.signing import Signer

        return Signer(self.settings.signing_key, self.settings.public_url)

    @cached_property
    def _tls(self) -> "TLS":
        from crawler.fetch.tls import TLS

        return TLS(self.settings.ca_bundle)

    @cached_property
    def _issuers(self) -> "Issuers":
        from crawler.fetch.issuers import Issuers

        return Issuers(self._tls.roots(), installation.StoredCertificates(self.db))

    @cached_property
    def clients(self) -> "dict[str, Client]":
        return self._clients_allowing(self.settings.allow_networks)

    @cached_property
    def public_form_clients(self) -> "dict[str, Client]":
        """For requests that any stranger can cause, which must not reach the operator's own networks."""
        return self._clients_allowing(self.settings.public_form_networks)

    def _clients_allowing(self, networks: Networks) -> "dict[str, Client]":
        from crawler.fetch.client import Client
        from crawler.fetch.guard import Guard
        from crawler.fetch.transport import Route

        guard = Guard(networks)
        return {
            name: Client(
                self.settings,
                Route(egress, guard, self._tls),
                self.budgets.admit,
                self.signer,
                lambda: self._issuers,
            )
            for name, egress in self.egresses.items()
        }

    @cached_property
    def webhook_client(self) -> "Client":
        """For the app's own endpoints: private addresses are allowed, with no budget, egress or opt-out."""
        from crawler.fetch.client import Client
        from crawler.fetch.guard import Guard
        from crawler.fetch.transport import Route

        route = Route(Egress("webhooks"), Guard(internal=True), self._tls)
        return Client(self.settings, route)

    def _egress_of(self, host: str) -> str:
        """The hosts of a paused egress move to the others."""
        from crawler.politeness.budgets import paused_by_operator

        paused = self.budgets.current_pauses()
        if usable := [egress for egress in self.egresses if not paused.stopping(egress=egress)]:
            return egress_for(host, usable)
        raise paused_by_operator(host)

    def fetch(self, request: "Request", *, public: bool = False) -> "Response":
        """One request outside a batch. Call it from a job, so that in a cluster it leaves from a worker."""
        host = urls.budget_host_of(urls.normalise(request.url))
        clients = self.public_form_clients if public else self.clients
        response = clients[self._egress_of(host)].fetch(request)
        is_throttled = answers.outcome_of(response.status, response.headers, b"") is Outcome.THROTTLED
        if is_throttled and not request.for_proof:
            # In no feed's name: only feeds can pause a host for longer, and anyone can cause this request.
            name = urls.budget_host_of(response.url)
            changes = hosts.Changes(throttled=[(name, None, MINUTE)])
            if response.status == 429 and not public:  # A stranger could ask for a page that always says 429.
                changes.slowed.add(name)
            with self.db.write() as tx:
                changes.save(tx, time.time())
        return response
