"""What runs when. Beat follows this in a cluster, and `feedwright run` in one process."""

# Seconds between dispatches while feeds are coming due, and while none is.
DISPATCH_BUSY = 0.25
DISPATCH_IDLE = 1.0

# Seconds between runs of each job of `crawler.jobs`.
CHORES: dict[str, float] = {
    "housekeeping": 60,
    "review_hubs": 5,
    "deliver_webhooks": 2,
}
