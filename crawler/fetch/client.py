"""The one HTTP client. Every request passes the guard, the limits, the budgets and the opt-outs here."""

import ssl
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote_to_bytes, urlsplit

import urllib3.exceptions
from requests import PreparedRequest, RequestException
from requests.cookies import RequestsCookieJar, extract_cookies_to_jar, get_cookie_header
from requests.structures import CaseInsensitiveDict
from urllib3.util.request import ACCEPT_ENCODING

from crawler.fetch.body import Body, read_body, read_start
from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request, Response, resource_key, user_agent
from crawler.fetch.sockets import CONNECT_TIMEOUT, deadline
from crawler.fetch.transport import Connections, Route
from crawler.model import InvalidInput, Outcome
from crawler.policy import urls
from crawler.settings import Settings

if TYPE_CHECKING:
    from crawler.fetch.signing import Signer

# Entered around each request, with its host name and `for_proof`: it waits for budget, or raises FetchError.
Admit = Callable[[str, bool], AbstractContextManager[object]]

REDIRECTS = (301, 302, 303, 307, 308)
_ASCII = bytes(range(33, 127))


class Client:
    def __init__(
        self, settings: Settings, route: Route, admit: Admit | None = None, signer: "Signer | None" = None
    ) -> None:
        self.route = route
        self._settings, self._admit, self._signer = settings, admit, signer
        self._headers = {
            "User-Agent": user_agent(settings),
            "Accept": "*/*",
            "Accept-Encoding": ACCEPT_ENCODING,
        }

    def fetch(self, request: Request, connections: Connections | None = None) -> Response:
        """Send a request and follow its redirects. Any status is an answer; no answer is a FetchError."""
        if connections is None:
            with closing(Connections(self.route)) as connections:
                return self.fetch(request, connections)
        allowed = left = request.timeout or self._settings.fetch_timeout
        jar: list[RequestsCookieJar] = []
        hops: list[tuple[int, str]] = []
        try:
            url = urls.normalise(request.url)
            while True:
                # The clock stops while a hop waits for its host's budget.
                with self._admit(urls.hostname(url), request.for_proof) if self._admit else nullcontext():
                    deadline.at = time.monotonic() + left
                    response = self._send(request, url, jar, connections)
                    left = deadline.at - time.monotonic()
                if not _is_followed(request, response):
                    response.hops = hops
                    return response
                if len(hops) == self._settings.max_redirects:
                    raise InvalidInput(f"more than {len(hops)} redirects (FEEDWRIGHT_MAX_REDIRECTS)")
                # Headers arrive as Latin-1, so this recovers the server's own bytes.
                location = quote(response.headers["location"].strip().encode("latin-1"), safe=_ASCII)
                url = urls.follow(url, location)
                if len(url) > self._settings.max_url_bytes:
                    raise InvalidInput("a redirect's URL is too long (FEEDWRIGHT_MAX_URL_BYTES)")
                hops.append((response.status, url))
        except InvalidInput as error:
            raise FetchError(Outcome.BAD_REDIRECT, str(error)) from error
        except (RequestException, urllib3.exceptions.HTTPError, OSError) as error:
            raise _translate(error, allowed) from error

    def reaches(self, url: str) -> bool:
        """Can a connection be made to the URL's server? No request is sent."""
        deadline.at = time.monotonic() + min(CONNECT_TIMEOUT / 2, self._settings.fetch_timeout)
        try:
            with closing(Connections(self.route)) as connections:
                connections.probe(urls.without_credentials(url))
        except (FetchError, urllib3.exceptions.HTTPError, OSError):
            return False
        return True

    def _send(self, request: Request, url: str, jar: list[RequestsCookieJar], via: Connections) -> Response:
        prepared = self._prepare(request, url)
        if jar and (cookie := get_cookie_header(jar[0], prepared)):
            prepared.headers["Cookie"] = cookie
        raw: Any = via.send(prepared, stream=True, timeout=deadline.remaining())
        try:
            if raw.status in REDIRECTS:
                body = Body()
                if request.cookies and "set-cookie" in raw.headers:
                    jar[:] = jar or [RequestsCookieJar()]
                    extract_cookies_to_jar(jar[0], prepared, raw)
                if raw.length_remaining is not None and raw.length_remaining < 4096:
                    read_start(raw)  # So that the connection can be used again.
            elif request.limit is None:
                body = Body()
            elif 200 <= raw.status < 300:
                body = read_body(raw, getattr(self._settings, request.limit), request.limit.upper())
            else:
                body = read_start(raw)
        finally:
            raw.close()
            raw.release_conn()
        return Response(url, raw.status, raw.headers, body)

    def _prepare(self, request: Request, url: str) -> PreparedRequest:
        headers = self._headers | request.headers
        if request.validators and request.validators_for == resource_key(url):
            headers |= request.validators
        if urls.has_credentials(url):
            parts = urlsplit(url)
            secret = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            headers["Authorization"] = "Basic " + b64encode(secret).decode()
            url = urls.without_credentials(url)
        if request.body is not None:
            headers["Content-Length"] = str(len(request.body))
        if self._signer:
            headers |= self._signer.request_headers(urlsplit(url).netloc, time.time())
        # Filled in directly: `prepare` would parse and quote the URL again, and change some.
        prepared = PreparedRequest()
        prepared.method, prepared.url, prepared.body = request.method, url, request.body
        prepared.headers = CaseInsensitiveDict(headers)
        return prepared


def _is_followed(request: Request, response: Response) -> bool:
    statuses = REDIRECTS if request.method == "GET" else (307, 308)
    return request.follow_redirects and response.status in statuses and "location" in response.headers


def _translate(error: BaseException, timeout: float) -> FetchError:
    while inner := error.__cause__ or error.__context__:
        if isinstance(error, TimeoutError | ssl.SSLError):
            break
        error = inner
    if isinstance(error, TimeoutError) or time.monotonic() >= deadline.at:
        return FetchError(Outcome.TIMEOUT, f"no complete answer in {timeout:g} s (FEEDWRIGHT_FETCH_TIMEOUT)")
    if isinstance(error, ssl.SSLCertVerificationError):
        return FetchError(Outcome.CERTIFICATE, f"bad certificate: {error.verify_message}")
    if isinstance(error, ssl.SSLError):
        return FetchError(Outcome.TLS, f"TLS failed: {getattr(error, 'reason', None) or error}")
    return FetchError(Outcome.CONNECT, f"the connection failed: {error}")
