"""Telling what a network library's error comes to."""

import re
import ssl
import time
from http.client import HTTPException

from requests import RequestException

from crawler.fetch.errors import FetchError
from crawler.fetch.proxies import NO_ANSWER, SUSPECT_STATUSES
from crawler.fetch.sockets import deadline
from crawler.model import InvalidInput, Outcome

NETWORK_ERRORS = (RequestException, HTTPException, OSError)
# OpenSSL's codes for a chain that stops short of a trusted root, or (19) ends in a root that is not trusted.
_NO_ISSUER = (2, 19, 20, 21)
# The message that `transport._open_tunnel` raises when a proxy refuses a tunnel.
_TUNNEL_REFUSED = re.compile(r"Tunnel connection failed: (\d{3})")


def translate(error: BaseException, timeout: float) -> FetchError:
    if isinstance(error, FetchError):
        return error
    if isinstance(error, InvalidInput):
        return FetchError(Outcome.BAD_REDIRECT, str(error))
    cause = _cause_of(error)
    if isinstance(cause, TimeoutError) or time.monotonic() >= deadline.at:
        return FetchError(Outcome.TIMEOUT, f"no complete answer in {timeout:g} s (FEEDWRIGHT_FETCH_TIMEOUT)")
    if isinstance(cause, ssl.SSLCertVerificationError):
        return FetchError(Outcome.CERTIFICATE, f"bad certificate: {cause.verify_message}")
    if isinstance(cause, ssl.SSLError):
        return FetchError(Outcome.TLS, f"TLS failed: {getattr(cause, 'reason', None) or cause}")
    return FetchError(Outcome.CONNECT, f"the connection failed: {cause}")


def proxy_symptom(failure: FetchError) -> int | None:
    """How a proxy would answer everyone, if this failure were its doing."""
    if refused := _TUNNEL_REFUSED.search(str(failure)):
        status = int(refused[1])
        return status if status in SUSPECT_STATUSES else None
    return NO_ANSWER if failure.outcome in (Outcome.CONNECT, Outcome.TIMEOUT) else None


def lacks_issuer(error: BaseException) -> bool:
    cause = _cause_of(error)
    return isinstance(cause, ssl.SSLCertVerificationError) and cause.verify_code in _NO_ISSUER


def _cause_of(error: BaseException) -> BaseException:
    """requests wraps the socket's error in one of its own."""
    while inner := error.__cause__ or error.__context__:
        if isinstance(error, TimeoutError | ssl.SSLError):
            break
        error = inner
    return error
