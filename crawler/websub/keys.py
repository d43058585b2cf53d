"""Every key that the subscriber keeps in Redis."""

PREFIX = "feedwright:websub:"

# A random value that lasts as long as Redis keeps its data.
EPOCH = PREFIX + "epoch"
# A sorted set of everything that is to happen at some time. See `timers`.
TIMERS = PREFIX + "due"
# A hash: how many subscriptions are verified and unverified, and how many pushes came to each end.
COUNTS = PREFIX + "counts"

# Sorted sets of hubs' hosts: by when the next turn may start, and by when the running turn lapses.
WAITING = PREFIX + "waiting"
RUNNING = PREFIX + "running"

# A list of pushes that wait for a worker.
INBOX = PREFIX + "inbox"
# Set while a job that has yet to look at the inbox is on its way.
JOB_SUBMITTED = PREFIX + "inbox:called"


def record(feed_id: int) -> str:
    """A feed's subscriptions, as JSON."""
    return f"{PREFIX}record:{feed_id}"


def hub_queue(host: str) -> str:
    """A sorted set of the requests that wait for a host's turn."""
    return f"{PREFIX}queue:{host}"


def pushed_bytes(feed_id: int, minute: int) -> str:
    return f"{PREFIX}bytes:{feed_id}:{minute}"
