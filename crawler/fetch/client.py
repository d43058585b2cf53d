"""The one HTTP client. Every request passes the guard, the limits, the budgets and the opt-outs here."""

import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit

from requests import PreparedRequest
from requests.cookies import MockRequest, RequestsCookieJar, get_cookie_header
from requests.structures import CaseInsensitiveDict
from urllib3.util.request import ACCEPT_ENCODING

from crawler.fetch.admission import Admit, Turn, admit_all
from crawler.fetch.body import Body, read_body, read_start
from crawler.fetch.errors import FetchError, OwnFault
from crawler.fetch.failures import NETWORK_ERRORS, lacks_issuer, proxy_symptom, translate
from crawler.fetch.messages import Request, Response, resource_key, user_agent
from crawler.fetch.proxies import GATEWAY_STATUSES, ProxyProbe
from crawler.fetch.sockets import CONNECT_TIMEOUT, Reconnect, deadline
from crawler.fetch.transport import Connections, Route
from crawler.model import Hop, InvalidInput, Outcome
from crawler.policy import urls
from crawler.policy.headers import OriginHeaders
from crawler.settings import Settings

if TYPE_CHECKING:
    from crawler.fetch.issuers import Issuers
    from crawler.fetch.signing import Signer

REDIRECTS = (301, 302, 303, 307, 308)
ISSUER_TIMEOUT = 10.0
_ASCII = bytes(range(33, 127))


@dataclass(slots=True)
class _Trip:
    """How far a request has got along its redirects."""

    request: Request
    connections: Connections
    url: str
    seconds_left: float
    hops: list[Hop] = field(default_factory=list)
    admit: Admit = admit_all
    cookies: RequestsCookieJar | None = None

    @property
    def has_left_its_host(self) -> bool:
        """Has a redirect led it to another host than the one where it began, or was resumed?"""
        request = self.request
        if len(self.hops) == len(request.hops):
            return False
        began_at = request.hops[-1][1] if request.hops else request.url
        return urls.budget_host_of(self.url) != urls.budget_host_of(began_at)


class Client:
    def __init__(
        self,
        settings: Settings,
        route: Route,
        admit: Admit = admit_all,
        signer: "Signer | None" = None,
        issuers: "Callable[[], Issuers] | None" = None,
    ) -> None:
        """Without `issuers`, a server must send its whole chain of certificates."""
        self.route = route
        self._settings = settings
        self._admit = admit
        self._signer = signer
        self._issuers = issuers
        self._proxy = ProxyProbe(route.egress.proxy) if route.egress.proxy else None
        self._headers = {
            "User-Agent": user_agent(settings),
            "Accept": "*/*",
            "Accept-Encoding": ACCEPT_ENCODING,
        }

    def fetch(
        self, request: Request, connections: Connections | None = None, admit: Admit | None = None
    ) -> Response:
        """Send a request and follow its redirects. Any status is an answer; no answer is a FetchError.

        A visit to a host brings its kept-alive `connections`, and `admit` for the budget that it holds.
        """
        if connections is None:
            with closing(Connections(self.route)) as connections:
                return self.fetch(request, connections, admit)
        allowed = request.timeout or self._settings.fetch_timeout
        trip = _Trip(request, connections, request.url, allowed, list(request.hops), admit or self._admit)
        try:
            trip.url = trip.hops[-1][1] if trip.hops else urls.normalise(request.url)
            return self._follow(trip)
        except (FetchError, InvalidInput, *NETWORK_ERRORS) as error:
            failure = translate(error, allowed)
        if self._proxy and (symptom := proxy_symptom(failure)) is not None:
            self._proxy.raise_if_to_blame(symptom)
        failure.hops = trip.hops
        failure.is_resumable = not trip.cookies  # A resumed request would lack the cookies.
        raise failure

    def reaches(self, url: str) -> bool:
        """Can a connection be made to the URL's server? The URL itself is not requested."""
        deadline.at = time.monotonic() + min(CONNECT_TIMEOUT / 2, self._settings.fetch_timeout)
        try:
            with closing(Connections(self.route)) as connections:
                if self._proxy and url.startswith("http:"):
                    return self._reaches_through_proxy(url, connections)
                connections.probe(urls.without_credentials(url))
        except (FetchError, OwnFault, *NETWORK_ERRORS):
            return False
        return True

    def _reaches_through_proxy(self, url: str, connections: Connections) -> bool:
        """Proxies open no tunnel to a plain port, so only a request makes one connect to the site."""
        home = urljoin(urls.without_credentials(url), "/")
        request = Request(home, method="HEAD", limit=None, cookies=False)
        response = self._send(_Trip(request, connections, home, deadline.remaining()))
        return response.status not in (*GATEWAY_STATUSES, 407)

    def _follow(self, trip: _Trip) -> Response:
        while True:
            if trip.request.vet:
                trip.request.vet(trip.url)
            response = self._hop_or_supply_issuers(trip) or self._hop(trip)
            if self._proxy:
                self._proxy.examine(
                    response.status, response.headers, tunnelled=trip.url.startswith("https:")
                )
            if not _is_followed(trip.request, response):
                response.hops = trip.hops
                return response
            if len(trip.hops) >= self._settings.max_redirects:
                raise InvalidInput(f"more than {len(trip.hops)} redirects (FEEDWRIGHT_MAX_REDIRECTS)")
            # Headers arrive as Latin-1, so this recovers the server's own bytes.
            location = quote(response.headers["location"].encode("latin-1"), safe=_ASCII)
            trip.url = urls.follow(trip.url, location)
            if len(trip.url) > self._settings.max_url_bytes:
                raise InvalidInput("a redirect's URL is too long (FEEDWRIGHT_MAX_URL_BYTES)")
            trip.hops.append((response.status, trip.url))

    def _hop(self, trip: _Trip) -> Response:
        host = urls.hostname(trip.url)
        request = trip.request
        wait = request.waits_for_other_hosts or not trip.has_left_its_host
        is_follow_up = bool(trip.hops) and not trip.has_left_its_host
        with trip.admit(host, for_proof=request.for_proof, wait=wait, is_follow_up=is_follow_up) as turn:
            while True:
                with _OnTheClock(trip):
                    server = trip.connections.server_of(host)
                with suppress(Reconnect), turn.at_server(server), _OnTheClock(trip):
                    response = self._send(trip, turn)
                    response.may_be_internal = self.route.guard.opens_any(trip.connections.addresses_of(host))
                    return response

    def _hop_or_supply_issuers(self, trip: _Trip) -> Response | None:
        """None if the server left certificates out of its chain, which a second try will now have."""
        try:
            return self._hop(trip)
        except NETWORK_ERRORS as error:
            if not lacks_issuer(error):
                raise
            failure = translate(error, trip.seconds_left)
        if not self._supply_issuers(trip):
            raise failure
        return None

    def _supply_issuers(self, trip: _Trip) -> bool:
        if not self._issuers or not trip.request.may_download_issuers:
            return False
        with _OnTheClock(trip):
            leaf = trip.connections.certificate_of(urls.without_credentials(trip.url))
        missing = self._issuers().missing_above(leaf, partial(self._download_certificate, trip))
        if missing:
            self.route.tls.supply_intermediates(urls.hostname(trip.url), missing)
        return bool(missing)

    def _download_certificate(self, trip: _Trip, url: str) -> bytes:
        request = Request(url, limit="max_icon_bytes", cookies=False, may_download_issuers=False)
        request.timeout = min(trip.seconds_left, ISSUER_TIMEOUT)
        try:
            return self.fetch(request, admit=trip.admit).body.take()
        except FetchError as error:
            if error.outcome is Outcome.POSTPONED:  # Our own budget, which is no fault of the server's.
                raise
            return b""

    def _send(self, trip: _Trip, turn: Turn | None = None) -> Response:
        request = trip.request
        prepared = self._prepare(request, trip.url)
        if trip.cookies and (cookie := get_cookie_header(trip.cookies, prepared)):
            prepared.headers["Cookie"] = cookie
        if request.origin_headers and request.origin_headers.go_to(trip.url):
            _add_origin_headers(prepared, request.origin_headers)
        with trip.connections.exchange(prepared) as raw:
            if turn:  # Before the body, which may turn out too large or too slow.
                turn.note_answer(raw.headers)
            if raw.status in REDIRECTS:
                body = Body()
                if request.cookies and "set-cookie" in raw.headers:
                    trip.cookies = trip.cookies or RequestsCookieJar()
                    trip.cookies.extract_cookies(raw, MockRequest(prepared))  # type: ignore[arg-type]
                if raw.length and raw.length < 4096:
                    read_start(raw)  # So that the connection can be used again.
            elif request.limit is None or raw.length == 0:
                body = Body()
            elif 200 <= raw.status < 300:
                limit = getattr(self._settings, request.limit)
                body = read_body(raw, limit, request.limit.upper(), request.known_hash)
            else:
                body = read_start(raw)
        return Response(trip.url, raw.status, raw.headers, body)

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


def _add_origin_headers(prepared: PreparedRequest, own: OriginHeaders) -> None:
    for name, value in own.headers:
        # A cookie that the server has just set goes first, as the newer.
        set_by_server = prepared.headers.get(name) if name.lower() == "cookie" else None
        prepared.headers[name] = f"{set_by_server!s}; {value}" if set_by_server else value


def _is_followed(request: Request, response: Response) -> bool:
    statuses = REDIRECTS if request.method == "GET" else (307, 308)
    return request.follow_redirects and response.status in statuses and "location" in response.headers


class _OnTheClock:
    """Counts a step against the fetch's time. The clock stops between steps, as while waiting for budget."""

    def __init__(self, trip: _Trip) -> None:
        self._trip = trip

    def __enter__(self) -> None:
        deadline.at = time.monotonic() + self._trip.seconds_left

    def __exit__(self, *error: object) -> None:
        self._trip.seconds_left = deadline.at - time.monotonic()
