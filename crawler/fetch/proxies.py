"""Telling a broken proxy from a broken site behind it.

A proxy answers 503 both when it is overloaded and when the site is down, and a site can send any status
through it. So after such an answer, the proxy is asked something that involves no site.
"""

import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException

from requests.adapters import HTTPAdapter

from crawler.fetch import sockets
from crawler.fetch.errors import FetchError, OwnFault
from crawler.model import Fault

# What a proxy answers when it cannot reach a site.
GATEWAY_STATUSES = frozenset({502, 503, 504})
SUSPECT_STATUSES = GATEWAY_STATUSES | {407}
# In place of a status: the connection was refused, closed or timed out.
NO_ANSWER = 0
PROBE_TIMEOUT = 5.0
# Hundreds of fetches may fail together, and one probe does for them all.
VERDICT_LASTS = 1.0


class ProxyProbe:
    def __init__(self, proxy: str) -> None:
        self._proxy = proxy
        # For each symptom: when it was last looked into, and whether the proxy showed it then.
        self._verdicts: dict[int, tuple[float, bool]] = {}

    def raise_if_to_blame(self, symptom: int) -> None:
        """Raises if the proxy gives this status, or `NO_ANSWER`, also when no site is asked."""
        probed_at, is_to_blame = self._verdicts.get(symptom, (-VERDICT_LASTS, False))
        if time.monotonic() - probed_at >= VERDICT_LASTS:
            # Asked for a page of its own, a proxy refuses before it looks at credentials.
            target = "http://proxy-check.invalid/" if symptom == 407 else "/"
            is_to_blame = self._status_of(target) == symptom
            self._verdicts[symptom] = (time.monotonic(), is_to_blame)
        if is_to_blame:
            what = "does not answer" if symptom == NO_ANSWER else f"answers HTTP {symptom} to every request"
            raise OwnFault(Fault.PROXY, f"its proxy {what}")

    def _status_of(self, target: str) -> int:
        fetch_deadline = sockets.deadline.at
        sockets.deadline.at = time.monotonic() + PROBE_TIMEOUT
        try:
            with closing(HTTPConnection("proxy")) as connection:
                connection.sock = sockets.connect_to_proxy(self._proxy)
                connection.request("GET", target, headers=HTTPAdapter().proxy_headers(self._proxy))
                return connection.getresponse().status
        except (OSError, HTTPException, FetchError):
            return NO_ANSWER
        finally:
            sockets.deadline.at = fetch_deadline
