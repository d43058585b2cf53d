"""Subscribing at WebSub hubs, and taking their pushes. Start at `subscription.py`."""
