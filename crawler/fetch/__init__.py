"""HTTP and TLS. Start at `client.py`."""
