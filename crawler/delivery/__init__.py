"""Posting the event log to webhooks. Start at `deliver.py`."""
