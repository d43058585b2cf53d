"""A process's one register of what is wrong with it.

Whatever detects a fault writes it here. The process reads the register to decide whether to take work, and
sends the worst entry in its heartbeat, where `status`, `doctor`, the alerts and its liveness check read it.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from math import inf

from crawler.log import log
from crawler.model import Unavailable
from crawler.policy.words import duration
from crawler.scheduling.fleet import Trouble

# Seconds without an answer from the database. Storing the largest document takes well under this.
SILENT_AFTER = 30.0
# A shorter run of failures is a restart or a deadlock, which trying again mends.
FAILING_AFTER = 3.0
# In an entry's detail, this stands for how long it has lasted.
DURATION = "{duration}"


class Cause(StrEnum):
    """A cause that can explain the ones below it comes first."""

    CLOCK = "clock"
    DATABASE = "database"
    PROXY = "proxy"
    DESCRIPTORS = "descriptors"
    DISK = "disk"
    NETWORK = "network"
    CERTIFICATES = "certificates"
    STUCK = "stuck"
    QUEUE = "queue"
    BEAT = "beat"


ADVICE: dict[str, str] = {
    Cause.CLOCK: "set the machine's clock and run NTP; the process then recovers by itself",
    Cause.DATABASE: "mend the database, or the way to it; the process then recovers by itself",
    Cause.PROXY: "mend the proxy, its list of allowed clients, or its credentials in FEEDWRIGHT_EGRESSES",
    Cause.DESCRIPTORS: "raise its limit on open files, or lower FEEDWRIGHT_MAX_FETCHES",
    Cause.DISK: "free some space in its temporary folder, or point TMPDIR elsewhere",
    Cause.NETWORK: "mend its route, DNS or proxy",
    Cause.CERTIFICATES: "check FEEDWRIGHT_CA_BUNDLE, and whether something on the way intercepts TLS",
    Cause.STUCK: "read its log, and restart it",
    Cause.QUEUE: "restart the worker, and check that it has the same FEEDWRIGHT_REDIS_URL as beat",
    Cause.BEAT: "read its log, which says what stops it",
}


@dataclass(slots=True)
class _Entry:
    cause: Cause
    detail: str
    # None if it concerns the whole process.
    egress: str | None
    # These are by the monotonic clock.
    since: float
    shows_at: float
    ends_at: float
    rests_until: float


class Troubles:
    def __init__(self) -> None:
        self._entries: dict[tuple[Cause, str], _Entry] = {}

    def report(
        self,
        cause: Cause,
        detail: str,
        *,
        egress: str | None = None,
        activity: str = "",
        after: float = 0,
        lasts: float = inf,
        rests: float = 0,
    ) -> None:
        """Enter a trouble, or renew it. It is known by its cause and its `egress` or `activity`.

        It counts from `after` seconds after its first report, until it is cleared or `lasts` seconds after
        its latest report. For the first `rests` of those seconds, its egress or the process takes no work.
        """
        now = time.monotonic()
        key = cause, egress or activity
        earlier = self._entries.get(key)
        since = earlier.since if earlier and now < earlier.ends_at else now
        self._entries[key] = _Entry(cause, detail, egress, since, since + after, now + lasts, now + rests)
        if since == now and not after:
            log.warning(f"this process {detail}", cause=cause.value, egress=egress)

    def clear(self, cause: Cause, egress_or_activity: str = "") -> None:
        self._entries.pop((cause, egress_or_activity), None)

    def worst(self, egress: str | None = None) -> Trouble | None:
        """Of the process's troubles and the egress's."""
        entry = min(self._current(egress), key=lambda each: list(Cause).index(each.cause), default=None)
        if entry is None:
            return None
        lasted = duration(time.monotonic() - entry.since)
        return Trouble(entry.cause.value, entry.detail.replace(DURATION, lasted))

    def is_resting(self, egress: str | None = None) -> bool:
        """Should the egress take no work? Without an egress: should the process take none at all?"""
        return bool(self._entries) and any(
            time.monotonic() < each.rests_until for each in self._current(egress)
        )

    @contextmanager
    def using_database(self, activity: str) -> Iterator[None]:
        """Wrap one try at using the database. A failure stands until the same `activity` gets an answer."""
        # Entered beforehand, because a thread that waits for ever can report nothing.
        wait = f"wait of thread {threading.get_ident()}"
        silence = f"has waited {DURATION} for the database to answer"
        self.report(Cause.DATABASE, silence, activity=wait, after=SILENT_AFTER, rests=inf)
        try:
            yield
        except Unavailable as error:
            failure = f"is held up by the database: {error}"
            self.report(Cause.DATABASE, failure, activity=activity, after=FAILING_AFTER, rests=inf)
            raise
        except Exception:
            self.clear(Cause.DATABASE, activity)  # The database has answered, if only to refuse the data.
            raise
        else:
            self.clear(Cause.DATABASE, activity)
        finally:
            self.clear(Cause.DATABASE, wait)

    def is_failing(self, activity: str) -> bool:
        """Did the last try at this use of the database fail?"""
        return (Cause.DATABASE, activity) in self._entries

    def _current(self, egress: str | None) -> list[_Entry]:
        now = time.monotonic()
        # A copy, because other threads report and clear meanwhile.
        entries = list(self._entries.values())
        return [
            each for each in entries if each.shows_at <= now < each.ends_at and each.egress in (None, egress)
        ]
