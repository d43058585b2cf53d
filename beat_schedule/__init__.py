"""What runs when. Celery beat follows this in a cluster, and `feedwright run` in its one process."""

from typing import Any

# Dispatch is not an entry: it runs inside beat, so that it never waits in a queue behind the work that it
# hands out. These are the seconds between dispatches while feeds are coming due, and while none is.
DISPATCH_BUSY = 0.25
DISPATCH_IDLE = 1.0

# Celery's `beat_schedule` setting, in seconds. A run that no worker has taken in time expires, because the
# next one does the same work.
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
    "start_archive_turns": {
        "task": "feedwright.start_archive_turns",
        "schedule": 5,
        "options": {"expires": 40},
    },
    "deliver_webhooks": {
        "task": "feedwright.deliver_webhooks",
        "schedule": 2,
        "options": {"expires": 40},
    },
}
