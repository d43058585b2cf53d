"""What runs when. Celery beat follows this in a cluster, and `feedwright run` in its one process."""

from typing import Any

# Dispatch, of feeds and of jobs, is not an entry: it runs inside beat, so that it never waits behind the
# work that it hands out. These are the seconds between dispatches while work is coming due, and otherwise.
DISPATCH_BUSY = 0.25
DISPATCH_IDLE = 1.0

# Celery's `beat_schedule` setting, in seconds. Each entry is a chore of `crawler.jobs.kinds`. A run that no
# worker has taken in time expires, because the next one does the same work.
BEAT_SCHEDULE: dict[str, dict[str, Any]] = {
    "housekeeping": {
        "task": "feedwright.housekeeping",
        "schedule": 60,
        "options": {"expires": 60},
    },
    "review_hubs": {
        "task": "feedwright.review_hubs",
        "schedule": 5,
        "options": {"expires": 40},
    },
    "deliver_webhooks": {
        "task": "feedwright.deliver_webhooks",
        "schedule": 2,
        "options": {"expires": 40},
    },
}
