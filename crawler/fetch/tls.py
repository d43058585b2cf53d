"""TLS handshakes: whom we trust, which ciphers we offer, and when we resume an earlier session."""

import ssl
import time
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from socket import socket
from typing import Any

import certifi

from crawler.fetch.recent import Recent
from crawler.fetch.sessions import Peer, Sessions
from crawler.fetch.sockets import Reconnect, TLSSocket
from crawler.model import DAY, InvalidInput

# Best first. Python's own list lacks RSA key exchange and SHA-1 MACs, which browsers and curl still accept,
# and which are all that some old servers have.
CIPHERS = (
    "@SECLEVEL=2:ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:DHE+AES:RSA+AESGCM:RSA+AES:!aNULL:!aDSS:!AESCCM:!PSK"
)
MOST_INCOMPLETE_HOSTS = 20_000
# A resumed connection shows no certificate, so it is trusted at most this long after one that did.
TRUSTED_FOR = DAY


class TLS:
    """One for a process, shared by every connection: loading the roots costs twenty handshakes."""

    def __init__(self, ca_bundle: Path | None) -> None:
        self._ca_bundle = ca_bundle
        self._usual = self._verifying_context()
        # Whatever the bundle holds is trusted, even if it is not self-signed.
        self._usual.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        self._incomplete_hosts: Recent[str, bool] = Recent(MOST_INCOMPLETE_HOSTS)
        self._sessions = Sessions()

    def handshake(self, sock: socket, peer: Peer) -> ssl.SSLSocket:
        now = time.time()
        context = self._with_intermediates if self._incomplete_hosts.get(peer.host) else self._usual
        kept = self._sessions.get(peer, now)
        if kept and kept.context is not context:  # A session is good only in the context that made it.
            kept = None
        try:
            secured = context.wrap_socket(sock, server_hostname=peer.host, session=kept and kept.session)
        except (ssl.SSLError, ConnectionError):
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
        return self._usual.get_ca_certs(binary_form=True)

    def supply_intermediates(self, host: str, intermediates: Iterable[bytes]) -> None:
        """Let the host's later handshakes use these certificates, in DER, which it fails to send."""
        for certificate in intermediates:
            self._with_intermediates.load_verify_locations(cadata=certificate)
        self._incomplete_hosts.put(host, True)

    def _keep_session(self, peer: Peer, trusted_until: float, secured: ssl.SSLSocket) -> None:
        session = secured.session
        if session and (session.has_ticket or (session.id and secured.version() == "TLSv1.2")):
            self._sessions.keep(peer, secured.context, session, trusted_until, time.time())

    @cached_property
    def _with_intermediates(self) -> ssl.SSLContext:
        # Python can give OpenSSL a certificate only by adding it to the store of roots. But without
        # VERIFY_X509_PARTIAL_CHAIN, a chain must go on through it to a self-signed one.
        context = self._verifying_context()
        context.verify_flags &= ~ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    def _verifying_context(self) -> ssl.SSLContext:
        context = _new_context()
        try:
            context.load_verify_locations(self._ca_bundle or certifi.where())
        except OSError as error:
            problem = f"FEEDWRIGHT_CA_BUNDLE: {self._ca_bundle} is not a PEM file of certificates"
            raise InvalidInput(problem) from error
        return context


def _expiry_of(secured: ssl.SSLSocket) -> float:
    certificate: Any = secured.getpeercert()
    return ssl.cert_time_to_seconds(certificate["notAfter"])


def unverified_context() -> ssl.SSLContext:
    """Only for looking at a server's certificate. Nothing may be sent over such a connection."""
    context = _new_context()
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def _new_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.hostname_checks_common_name = False
    context.sslsocket_class = TLSSocket
    context.set_ciphers(CIPHERS)
    context.set_alpn_protocols(["http/1.1"])
    return context
