"""Every key that the subscriber keeps in Redis."""

PREFIX = "feedwright:websub:"

# A random value that lasts as long as Redis keeps its data.
EPOCH = PREFIX + "epoch"
# Set once what older releases stored has been converted.
MIGRATED = PREFIX + "migrated"
# A hash: how many subscriptions are verified and unverified, and how many pushes came to each end.
COUNTS = PREFIX + "counts"
# A set of the feeds whose hubs verified or denied while the database was down.
UNREVIEWED = PREFIX + "unreviewed"

# A list of pushes that wait for a worker.
INBOX = PREFIX + "inbox:queued"
# A sorted set of the pushes that have not been stored yet, by when each is taken for lost.
UNSTORED = PREFIX + "inbox:unstored"
# Set while a task that has yet to look at the inbox is on its way.
TASK_SENT = PREFIX + "inbox:called"


def record(feed_id: int) -> str:
    """A feed's subscriptions, as JSON."""
    return f"{PREFIX}record:{feed_id}"


def pushed_bytes(feed_id: int, minute: int) -> str:
    return f"{PREFIX}bytes:{feed_id}:{minute}"
