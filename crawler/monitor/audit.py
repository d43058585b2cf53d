"""The log line that says who changed what. See `web/deps.py` for routes, and `cli/auditing.py`."""

import logging
import re
from collections.abc import Mapping
from typing import Any

import structlog

from crawler.model import InvalidInput
from crawler.policy.privacy import without_paths
from crawler.policy.words import printable
from crawler.politeness.choices import domain_of

# Of an action's arguments, only numbers and the texts below are logged. Any other may be a secret, as a
# header's value is.
_HARMLESS = {"id", "webhook_id", "output_id", "reader", "reader_id"}
_HARMLESS |= {"plan", "scope", "scopes", "egress", "reason"}
# These may be a private feed's address. Unless one is a plain name or a network, only its host is logged.
_MAYBE_ADDRESSES = {"feed", "feed_id", "url", "name", "names", "addresses", "host", "server", "domain"}
_NAME_OR_NETWORK = re.compile(r"[\w.@ -]+|[\d.:a-f]+/\d{1,3}")
_MOST_LISTED = 20

# A logger of its own, so that no FEEDWRIGHT_LOG_LEVEL silences it.
_logger = logging.getLogger("feedwright.audit")
_logger.setLevel(logging.INFO)
_log = structlog.wrap_logger(_logger, wrapper_class=structlog.stdlib.BoundLogger)


def record(by: str, action: str, arguments: Mapping[str, Any], **context: Any) -> None:
    shown = {name: _shown(name, value) for name, value in arguments.items()}
    details = {name: value for name, value in shown.items() if value is not None}
    _log.info("change", by=by, action=action, details=details, **context)


def _shown(name: str, value: Any) -> Any:
    """None for a value that is not to be logged."""
    if isinstance(value, list | tuple):
        items = [_shown(name, item) for item in value[:_MOST_LISTED]]
        return [item for item in items if item is not None] or None
    if isinstance(value, int | float):
        return value or None
    if not isinstance(value, str) or not value:
        return None
    if name in _HARMLESS:
        return printable(without_paths(value))
    if name not in _MAYBE_ADDRESSES:
        return None
    if _NAME_OR_NETWORK.fullmatch(value):
        return printable(value)
    try:
        return domain_of(value)
    except InvalidInput:
        return None
