"""Faults that a check has traced to this machine or its proxy. They are reported, and blame no feed."""

import resource
import time

from crawler.checking.attempt import Attempt
from crawler.log import log
from crawler.model import MINUTE, Fault
from crawler.scheduling.fleet import Trouble

# Seconds for which a fault counts as present. A feed that met a full disk is tried again in half a minute.
LASTS = {Fault.DESCRIPTORS: 30, Fault.PROXY: 30, Fault.DISK: MINUTE}
# After its proxy has failed, an egress takes no work for this many seconds.
PROXY_REST = 10.0
# For the database, Redis, the web server, name lookups and imports.
RESERVED_DESCRIPTORS = 96


def most_fetches(wanted: int) -> int:
    """How many fetches the limit on open files allows. Each has a socket, and may have a file."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit == resource.RLIM_INFINITY:
        return wanted
    possible = max((limit - RESERVED_DESCRIPTORS) // 2, 1)
    if possible < wanted:
        log.warning(
            "fetching fewer feeds at once: raise the limit on open files", limit=limit, fetches=possible
        )
    return min(wanted, possible)


class OwnFaults:
    """One egress's recent faults."""

    def __init__(self, egress: str) -> None:
        self._egress = egress
        # When each kind was last met, and in what words.
        self._met: dict[Fault, tuple[float, str]] = {}

    def observe(self, attempt: Attempt) -> None:
        answer = attempt.answer
        if answer.fault:
            if not self._is_within(answer.fault, LASTS[answer.fault]):
                log.warning(
                    "cannot check feeds", egress=self._egress, cause=answer.fault.value, error=answer.error
                )
            self._met[answer.fault] = (time.monotonic(), answer.error or "")
        elif self._met and answer.outcome.succeeded and not self.resting:
            self._met.pop(Fault.PROXY, None)

    @property
    def resting(self) -> bool:
        return self._is_within(Fault.PROXY, PROXY_REST)

    @property
    def trouble(self) -> Trouble | None:
        for fault, (_, error) in list(self._met.items()):
            if self._is_within(fault, LASTS[fault]):
                return Trouble(fault.value, f"cannot check feeds: {error}")
        return None

    def _is_within(self, fault: Fault, seconds: float) -> bool:
        met = self._met.get(fault)
        return met is not None and time.monotonic() - met[0] < seconds
