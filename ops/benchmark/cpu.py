"""CPU time, user and system together, of whole trees of processes."""

import resource
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

Clock = Callable[[], float]
Cost = dict[str, float]  # Seconds, by part of the system.

this_process: Clock = time.process_time


def finished_commands() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def process_tree(pid: int) -> Clock:
    """Counts descendants too, whether they are alive or have exited."""
    root = psutil.Process(pid)

    def clock() -> float:
        # A child that exits during the reading moves its time to its parent, so read again.
        while True:
            with suppress(psutil.NoSuchProcess):
                family = {root, *root.children(recursive=True)}
                times = [process.cpu_times() for process in family]
                if family == {root, *root.children(recursive=True)}:
                    return float(sum(t.user + t.system + t.children_user + t.children_system for t in times))
            if not root.is_running():
                raise ProcessLookupError(pid)

    return clock


@contextmanager
def measure(clocks: dict[str, Clock]) -> Iterator[Cost]:
    """Yields a cost that is filled in when the block ends."""
    cost: Cost = {}
    before = {part: clock() for part, clock in clocks.items()}
    yield cost
    cost.update({part: clock() - before[part] for part, clock in clocks.items()})
