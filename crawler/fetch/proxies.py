"""Telling a broken proxy from a broken site behind it.

A proxy answers 503 both when it is overloaded and when the site is down, and a site can send any status
through it. So after such an answer, the proxy is asked something that involves no site.
"""

import time
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple

from cachetools.func import ttl_cache
from requests.adapters import HTTPAdapter

from crawler.fetch import sockets
from crawler.fetch.errors import FetchError, OwnFault
from crawler.model import Fault

# What a proxy answers when it cannot reach a site.
GATEWAY_STATUSES = frozenset({502, 503, 504})
# What it answers a client that it does not accept. Squid says 403 to an address that is not on its list,
# and tinyproxy says 401 to a wrong password.
REFUSALS = frozenset({401, 403, 407})
SUSPECT_STATUSES = GATEWAY_STATUSES | REFUSALS
# In place of a status: the connection was refused, closed or timed out.
NO_ANSWER = 0
PROBE_TIMEOUT = 5.0
# Hundreds of fetches may fail together, and one probe does for them all.
VERDICT_LASTS = 1.0
# Asked for a page of its own, a proxy refuses before it looks at the client. So refusals are tried on a site
# that cannot exist, for which a working proxy reports a failed lookup.
NO_SITE = "http://proxy-check.invalid/"


class _Reply(NamedTuple):
    status: int
    server: str | None = None


class ProxyProbe:
    def __init__(self, proxy: str) -> None:
        self._proxy = proxy
        self._recent_reply_to = ttl_cache(2, VERDICT_LASTS)(self._reply_to)
        self._was_blamed_for_refusing = False
        # It works, and refuses only the sites that are not on its list, as it does `NO_SITE`.
        self._has_list_of_sites = False

    def examine(self, status: int, headers: Mapping[str, str], *, tunnelled: bool) -> None:
        """Take in every answer. Raises if it is the proxy's own, and any request would get it."""
        if status in SUSPECT_STATUSES and not tunnelled:
            # The proxy names itself in its own answers, and passes a site's name on.
            if status in GATEWAY_STATUSES or headers.get("server") == self._recent_reply_to(NO_SITE).server:
                self.raise_if_to_blame(status)
        elif self._was_blamed_for_refusing:
            self._was_blamed_for_refusing = False
            self._has_list_of_sites = self._reply_to(NO_SITE).status == 403

    def raise_if_to_blame(self, symptom: int) -> None:
        """Raises if the proxy gives this status, or `NO_ANSWER`, also when no site is asked."""
        if symptom == 403 and self._has_list_of_sites:
            return
        if self._recent_reply_to(NO_SITE if symptom in REFUSALS else "/").status != symptom:
            return
        self._was_blamed_for_refusing = symptom == 403
        what = "does not answer" if symptom == NO_ANSWER else f"answers HTTP {symptom} to every request"
        raise OwnFault(Fault.PROXY, f"its proxy {what}")

    def _reply_to(self, target: str) -> _Reply:
        fetch_deadline = sockets.deadline.at
        sockets.deadline.at = time.monotonic() + PROBE_TIMEOUT
        try:
            with closing(HTTPConnection("proxy")) as connection:
                connection.sock = sockets.connect_to_proxy(self._proxy)
                connection.request("GET", target, headers=HTTPAdapter().proxy_headers(self._proxy))
                reply = connection.getresponse()
                return _Reply(reply.status, reply.getheader("server"))
        except (OSError, HTTPException, FetchError):
            return _Reply(NO_ANSWER)
        finally:
            sockets.deadline.at = fetch_deadline
