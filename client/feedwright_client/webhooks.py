"""Verifying a webhook's delivery, which is signed as Standard Webhooks."""

import hmac
import json
import time
from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import Protocol

from feedwright_client.errors import InvalidSignature
from feedwright_client.types import Event, WebhookPayload

# A delivery that someone has recorded cannot be played again after this many seconds.
TOLERANCE = 300


class Headers(Protocol):
    """A dict, or the headers object of any web framework."""

    def items(self) -> Iterable[tuple[str, str]]: ...


def verify_webhook(secret: str, body: bytes | str, headers: Headers) -> list[Event]:
    """The events of a delivery. Give the body as it came, not parsed. Raises `InvalidSignature`."""
    key = b64decode(secret.strip().removeprefix("whsec_"))
    if not key:
        raise ValueError("the webhook's secret is empty")
    given = {name.lower(): value for name, value in headers.items()}
    try:
        message_id, timestamp = given["webhook-id"], given["webhook-timestamp"]
        signatures = given["webhook-signature"].split()
    except KeyError as error:
        raise InvalidSignature(f"the header {error} is missing") from None

    data = body.encode() if isinstance(body, str) else body
    signed = f"{message_id}.{timestamp}.".encode(errors="replace") + data
    expected = b"v1," + b64encode(hmac.digest(key, signed, "sha256"))
    if not any(hmac.compare_digest(expected, each.encode(errors="replace")) for each in signatures):
        raise InvalidSignature("the signature does not match this secret and body")
    if abs(time.time() - int(timestamp)) > TOLERANCE:
        raise InvalidSignature(f"it was signed over {TOLERANCE} seconds from now: check both clocks")
    payload: WebhookPayload = json.loads(data)
    return payload["events"]
