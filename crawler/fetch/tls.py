"""TLS handshakes: whom we trust, which ciphers we offer, and when we resume an earlier session."""

import ssl
import threading
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from socket import socket
from typing import Any, NamedTuple

import certifi
from cachetools import FIFOCache

from crawler.fetch.sessions import Peer, Sessions
from crawler.fetch.sockets import Reconnect, TLSSocket
from crawler.model import DAY, InvalidInput

# Best first. Python's own list lacks RSA key exchange and SHA-1 MACs, which browsers and curl still accept,
# and which are all that some old servers have.
CIPHERS = (
    "@SECLEVEL=2:ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:DHE+AES:RSA+AESGCM:RSA+AES:!aNULL:!aDSS:!AESCCM:!PSK"
)
_WEAK_DHE = ("DH_KEY_TOO_SMALL", "BAD_DH_VALUE", "MODULUS_TOO_SMALL")
MOST_ODD_HOSTS = 20_000
# A resumed connection shows no certificate, so it is trusted at most this long after one that did.
TRUSTED_FOR = DAY


class _Needs(NamedTuple):
    """What a host has turned out to need. Most need nothing."""

    # It leaves intermediate certificates out of its chain.
    intermediates: bool = False
    # It prefers finite-field Diffie-Hellman with parameters that are too weak. Browsers never offer that.
    without_dhe: bool = False


_NOTHING = _Needs()


class TLS:
    """One for a process, shared by every connection: loading the roots costs twenty handshakes."""

    def __init__(self, ca_bundle: Path | None) -> None:
        self._ca_bundle = ca_bundle
        self._intermediates: set[bytes] = set()
        self._contexts = {_NOTHING: self._verifying_context(_NOTHING)}
        self._needs_by_host: FIFOCache[str, _Needs] = FIFOCache(MOST_ODD_HOSTS)
        self._lock = threading.Lock()
        self._sessions = Sessions()

    def handshake(self, sock: socket, peer: Peer) -> ssl.SSLSocket:
        now = time.time()
        needs = self._needs_of(peer.host)
        context = self._contexts[needs]
        kept = self._sessions.get(peer, now)
        if kept and kept.context is not context:  # A session is good only in the context that made it.
            kept = None
        try:
            secured = context.wrap_socket(sock, server_hostname=peer.host, session=kept and kept.session)
        except (ssl.SSLError, ConnectionError) as error:
            if getattr(error, "reason", None) in _WEAK_DHE and not needs.without_dhe:
                self._remember(peer.host, needs._replace(without_dhe=True))
                raise Reconnect from None
            if not kept:
                raise
            # A few servers fail on a session that they do not know, instead of starting a new one.
            self._sessions.mark_forgetful(peer, now)
            raise Reconnect from None
        assert isinstance(secured, TLSSocket)
        if kept and not secured.session_reused:
            self._sessions.mark_forgetful(peer, now)
        elif self._sessions.has_use_for(peer, now):
            trusted_until = kept.trusted_until if kept else min(now + TRUSTED_FOR, _expiry_of(secured))
            # In TLS 1.3 the ticket comes after the handshake, with the first answer.
            secured.before_close = partial(self._keep_session, peer, trusted_until)
        return secured

    def roots(self) -> list[bytes]:
        """The trusted certificates, in DER."""
        return self._contexts[_NOTHING].get_ca_certs(binary_form=True)

    def supply_intermediates(self, host: str, intermediates: Iterable[bytes]) -> None:
        """Let the host's later handshakes use these certificates, in DER, which it fails to send."""
        with self._lock:
            for certificate in set(intermediates) - self._intermediates:
                self._intermediates.add(certificate)
                for needs, context in self._contexts.items():
                    if needs.intermediates:
                        context.load_verify_locations(cadata=certificate)
        self._remember(host, self._needs_of(host)._replace(intermediates=True))

    def unverified_certificate(self, sock: socket, peer: Peer) -> bytes:
        """The server's own certificate, in DER. Nothing is sent over this connection."""
        context = _new_context(_NOTHING)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        # With a refused chain, the handshake ended before it could show whether the parameters are weak.
        context.set_ciphers(CIPHERS.replace("@SECLEVEL=2", "@SECLEVEL=1"))
        with context.wrap_socket(sock, server_hostname=peer.host) as secured:
            return secured.getpeercert(binary_form=True) or b""

    def _needs_of(self, host: str) -> _Needs:
        with self._lock:
            return self._needs_by_host.get(host, _NOTHING)

    def _remember(self, host: str, needs: _Needs) -> None:
        with self._lock:
            if needs not in self._contexts:
                self._contexts[needs] = self._verifying_context(needs)
            self._needs_by_host[host] = needs

    def _keep_session(self, peer: Peer, trusted_until: float, secured: ssl.SSLSocket) -> None:
        session = secured.session
        if session and (session.has_ticket or (session.id and secured.version() == "TLSv1.2")):
            self._sessions.keep(peer, secured.context, session, trusted_until, time.time())

    def _verifying_context(self, needs: _Needs) -> ssl.SSLContext:
        context = _new_context(needs)
        try:
            context.load_verify_locations(self._ca_bundle or certifi.where())
        except OSError as error:
            problem = f"FEEDWRIGHT_CA_BUNDLE: {self._ca_bundle} is not a PEM file of certificates"
            raise InvalidInput(problem) from error
        if needs.intermediates:
            # Python can give OpenSSL a certificate only by adding it to the store of roots. But without
            # VERIFY_X509_PARTIAL_CHAIN, a chain must go on through it to a self-signed one.
            context.verify_flags &= ~ssl.VERIFY_X509_PARTIAL_CHAIN
            for certificate in self._intermediates:
                context.load_verify_locations(cadata=certificate)
        else:  # Whatever the bundle holds is trusted, even if it is not self-signed.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return context


def _expiry_of(secured: ssl.SSLSocket) -> float:
    certificate: Any = secured.getpeercert()
    return ssl.cert_time_to_seconds(certificate["notAfter"])


def _new_context(needs: _Needs) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.hostname_checks_common_name = False
    context.sslsocket_class = TLSSocket
    context.set_ciphers(f"{CIPHERS}:!kDHE" if needs.without_dhe else CIPHERS)
    context.set_alpn_protocols(["http/1.1"])
    return context
