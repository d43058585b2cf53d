"""The rules, without I/O. Each function is given the time. Start at `schedule.py` and `identity/`."""
