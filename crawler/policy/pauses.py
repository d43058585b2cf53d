"""What the operator has paused: everything, egresses or hosts."""

from dataclasses import dataclass, field
from enum import StrEnum

from crawler.model import MINUTE
from crawler.policy.hosts import BUCKETS

# After everything has been paused, hosts come back a few at a time: over as long as the pause lasted, up to
# this. Otherwise every feed that had come due meanwhile would be fetched at once.
LONGEST_RAMP = MINUTE


class Scope(StrEnum):
    EVERYTHING = "everything"
    EGRESS = "egress"
    HOST = "host"


@dataclass(frozen=True, slots=True)
class Pause:
    scope: Scope
    # The egress's or the host's. Empty for everything.
    name: str
    reason: str
    since: float

    @property
    def subject(self) -> str:
        return f"{self.scope} {self.name}".strip()


@dataclass(slots=True)
class Pauses:
    in_force: list[Pause] = field(default_factory=list)
    # When the last pause of everything ended, and over how many seconds the hosts come back.
    resumed_at: float = 0.0
    ramp_seconds: float = 0.0

    def find(self, scope: Scope, name: str = "") -> Pause | None:
        return next((pause for pause in self.in_force if (pause.scope, pause.name) == (scope, name)), None)

    def names(self, scope: Scope) -> list[str]:
        return [pause.name for pause in self.in_force if pause.scope == scope]

    def stopping(self, *, egress: str = "", host: str = "") -> Pause | None:
        """The pause that forbids a request from this egress to this host, if any."""
        if not self.in_force:
            return None
        return self.find(Scope.EVERYTHING) or self.find(Scope.EGRESS, egress) or self.find(Scope.HOST, host)

    def add(self, scope: Scope, name: str, reason: str, now: float) -> Pause:
        """Pausing again changes only the reason."""
        since = now
        if earlier := self.find(scope, name):
            self.in_force.remove(earlier)
            since = earlier.since
            reason = reason or earlier.reason
        pause = Pause(scope, name, reason, since)
        self.in_force.append(pause)
        return pause

    def lift(self, pause: Pause, now: float, *, nothing_ran: bool) -> None:
        self.in_force.remove(pause)
        if nothing_ran:
            self.resumed_at = now
            self.ramp_seconds = min(max(now - pause.since, 0), LONGEST_RAMP)

    def open_buckets(self, now: float) -> int:
        """How many of the buckets of hosts have come back since the last pause of everything."""
        elapsed = now - self.resumed_at
        if not 0 <= elapsed < self.ramp_seconds:
            return BUCKETS
        return 1 + int(BUCKETS * elapsed / self.ramp_seconds)
