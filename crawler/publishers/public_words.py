"""Errors as a publisher may see them: without the operator's settings, proxies or Python's names."""

import re

from crawler.fetch.errors import FetchError
from crawler.model import Outcome

# As in "too long (FEEDWRIGHT_MAX_URL_BYTES)" and "refused; FEEDWRIGHT_ALLOW_NETWORKS opens chosen ranges".
_SETTING = re.compile(r" ?\([^()]*FEEDWRIGHT_[^()]*\)|[;:,][^;:,]*FEEDWRIGHT_.*")
_OPENSSL_REASON = re.compile(r"\b[A-Z0-9]+(?:_[A-Z0-9]+)+\b")
# The system's own words for a failed connection vary, so ours are chosen by what they contain.
_CONNECTION_FAILURES = {
    "refused": "the server refused the connection",
    "timed out": "the server did not accept a connection in time",
    "unreachable": "there is no route to the server",
    "no route": "there is no route to the server",
    "reset": "the server reset the connection",
    "without an answer": "the server closed the connection without answering",
    "cut short": "the answer was cut short",
    "incomplete": "the answer was cut short",
}


def without_settings(message: str) -> str:
    return _SETTING.sub("", message)


def failure_in_public(error: FetchError) -> str:
    message = without_settings(str(error))
    if error.outcome is Outcome.CONNECT:
        found = (words for sign, words in _CONNECTION_FAILURES.items() if sign in message.lower())
        return next(found, "the connection failed, or the answer was not valid HTTP")
    if error.outcome is Outcome.DNS:
        return message.partition(": ")[0]
    if error.outcome is Outcome.TLS:
        reason = _OPENSSL_REASON.search(message)
        return f"TLS failed ({reason[0].replace('_', ' ').lower()})" if reason else "TLS failed"
    return message
