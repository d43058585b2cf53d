"""How many workers the schedule needs: the figure that an autoscaler follows.

Lag alone would flap, since it falls to nothing as soon as there are enough workers. This figure starts from
the checks that the schedule demands, which do not depend on how many workers there are.
"""

from math import ceil

from crawler.model import MINUTE
from crawler.monitor.records import Observed

CLEAR_BACKLOG_IN = 5 * MINUTE
# Below this lag, the due feeds are in flight or wait for a host's budget, and more workers would not help.
BACKLOG_AFTER_SECONDS = 10


def workers_needed(view: Observed, worker_rate: float) -> dict[str, int]:
    """For each egress. `worker_rate` is the checks a second to expect of one worker."""
    egresses = [egress for egress in view.egresses if egress.health != "retired"]
    # Hosts are shared evenly among the egresses that are not paused.
    sharing = [egress for egress in egresses if egress.health != "paused"]
    needed = {egress.name: 1 for egress in egresses}
    schedule = view.schedule
    for egress in sharing:
        backlog = 0.0
        if egress.lag_seconds > BACKLOG_AFTER_SECONDS:
            # Counting stops at some number of due feeds. Past it, estimate how many came due during the lag.
            estimate = min(schedule.demand_per_second * egress.lag_seconds, schedule.feeds)
            backlog = max(schedule.due, estimate) if schedule.due_capped else schedule.due
        checks_per_second = (schedule.demand_per_second + backlog / CLEAR_BACKLOG_IN) / len(sharing)
        needed[egress.name] = max(ceil(checks_per_second / worker_rate), 1)
    return needed
