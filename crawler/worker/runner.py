"""Running one check: in the calling thread, in the browser, or alone in a subprocess."""

import time
from functools import partial

from crawler.checking.attempt import Attempt
from crawler.checking.check import Fetch, check
from crawler.fetch.transport import Connections
from crawler.formats.guard import ParseLimiter
from crawler.model import MINUTE, Fault, Feed, Unavailable
from crawler.policy import redirects, urls
from crawler.policy.check_requests import second_try_for
from crawler.policy.health import ISOLATE_AFTER
from crawler.politeness.budgets import HostBudget
from crawler.politeness.servers import TicketHolder
from crawler.scheduling.troubles import Cause, Troubles
from crawler.services import Services
from crawler.store.leases import Batch
from crawler.worker.isolation import check_in_subprocess

# Seconds for which a fault counts as present. A feed that met a full disk is tried again in half a minute.
FAULT_LASTS = {Fault.DESCRIPTORS: 30, Fault.PROXY: 30, Fault.DISK: MINUTE}
# After its proxy has failed, an egress takes no work for this many seconds.
PROXY_REST = 10.0
# A thread that found no descriptor free waits this long, so that fewer fetches run at once.
DESCRIPTOR_PAUSE = 1.0


class CheckRunner:
    def __init__(
        self, services: Services, parse_limiter: ParseLimiter, troubles: Troubles, browser: Fetch | None
    ) -> None:
        """If a `browser` is given, it makes every fetch in place of the HTTP client."""
        self._services = services
        self._parse_limiter = parse_limiter
        self._troubles = troubles
        self._browser = browser

    def connections(self, egress: str) -> Connections:
        return Connections(self._services.clients[egress].route)

    def may_fetch(self, egress: str, host: str) -> bool:
        if self._troubles.is_resting(egress):
            return False
        try:
            return not self._services.budgets.current_pauses().stopping(egress=egress, host=host)
        except Unavailable:
            return False

    def find_server(self, feed: Feed, connections: Connections) -> str | None:
        """The address that the check will ask first, if it will do so from this thread."""
        if self._browser or feed.health.lost_leases >= ISOLATE_AFTER:
            return None
        host = urls.hostname(redirects.first_url(feed, time.time()))
        return connections.look_up_ahead(host, self._services.settings.fetch_timeout)

    def run(
        self, batch: Batch, feed: Feed, budget: HostBudget, connections: Connections, holder: TicketHolder
    ) -> Attempt:
        services = self._services
        if feed.health.lost_leases >= ISOLATE_AFTER:
            holder.close()  # The subprocess takes its own ticket, which might have to wait for this one.
            services.budgets.servers.settle()
            attempt = check_in_subprocess(services.settings, feed, batch.egress, budget)
        else:
            admit = partial(services.budgets.admit, holder=holder)
            fetch = self._browser or partial(
                services.clients[batch.egress].fetch, connections=connections, admit=admit
            )
            attempt = check(services.db, services.settings, feed, fetch, self._parse_limiter)
        attempt.lease = batch.lease
        attempt.egress = batch.egress
        self._note_own_fault(attempt)
        attempt.second_try = second_try_for(
            feed,
            attempt.answer.outcome,
            services.policy,
            egress=batch.egress,
            other_egress=batch.other_egress,
            browser=batch.any_browser,
        )
        if attempt.reading is None:
            # No parsed document waits to be stored, so its memory is free already.
            self._parse_limiter.release(attempt.reserved_bytes)
            attempt.reserved_bytes = 0
        return attempt

    def _note_own_fault(self, attempt: Attempt) -> None:
        """Report a fault that the check has traced to this machine or its proxy."""
        answer, egress = attempt.answer, attempt.egress
        if answer.fault:
            self._troubles.report(
                Cause(answer.fault.value),
                f"cannot check feeds: {answer.error}",
                egress=egress,
                lasts=FAULT_LASTS[answer.fault],
                rests=PROXY_REST if answer.fault is Fault.PROXY else 0,
            )
        elif answer.outcome.succeeded and not self._troubles.is_resting(egress):
            self._troubles.clear(Cause.PROXY, egress)
        if answer.fault is Fault.DESCRIPTORS:
            time.sleep(DESCRIPTOR_PAUSE)
