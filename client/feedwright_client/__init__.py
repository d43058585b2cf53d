"""A client for Feedwright's API. `feedwright_client.types` describes its answers."""

from feedwright_client.client import Client
from feedwright_client.errors import ApiError, FeedwrightError, InvalidSignature, Unavailable
from feedwright_client.following import CatchUp
from feedwright_client.transport import File, Listing
from feedwright_client.webhooks import verify_webhook

__all__ = [
    "ApiError",
    "CatchUp",
    "Client",
    "FeedwrightError",
    "File",
    "InvalidSignature",
    "Listing",
    "Unavailable",
    "verify_webhook",
]
