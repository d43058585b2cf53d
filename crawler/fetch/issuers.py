"""Finding the intermediate certificates that a server leaves out, as browsers do.

A certificate says where its issuer's can be downloaded. That is a stranger's word, so a download counts only
if it is an authority's, has signed the certificate below it, and leads up to a trusted root.
"""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256
from typing import Protocol

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509 import Certificate
from cryptography.x509.oid import AuthorityInformationAccessOID

MOST_INTERMEDIATES = 3
MOST_ADDRESSES_TRIED = 2
LONGEST_WAIT_FOR_ANOTHER_THREAD = 10

# What `cryptography` raises for a certificate that is malformed, or is not what it was taken for.
_UNUSABLE = (
    ValueError,
    TypeError,
    InvalidSignature,
    UnsupportedAlgorithm,
    x509.DuplicateExtension,
    x509.ExtensionNotFound,
    x509.InvalidVersion,
    x509.UnsupportedGeneralNameType,
)
_READERS: list[Callable[[bytes], list[Certificate]]] = [
    lambda data: [x509.load_der_x509_certificate(data)],
    x509.load_pem_x509_certificates,
    pkcs7.load_der_pkcs7_certificates,
    pkcs7.load_pem_pkcs7_certificates,
]

# Gives the body at a URL, or nothing if there is none to be had.
Download = Callable[[str], bytes]


class CertificateStore(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, certificate: bytes) -> None: ...


class Issuers:
    def __init__(self, roots: Iterable[bytes], store: CertificateStore) -> None:
        self._root_data = roots
        self._store = store
        # Many sites lack the same certificate. One downloads it, and the others then find it stored.
        self._locks = [threading.Lock() for _ in range(64)]

    def missing_above(self, leaf: bytes, download: Download) -> list[bytes]:
        """The certificates between a server's own and a trusted root, or none if there is no such chain."""
        for certificate in _read(leaf):
            lock = self._locks[hash(certificate.issuer) % len(self._locks)]
            is_locked = lock.acquire(timeout=LONGEST_WAIT_FOR_ANOTHER_THREAD)
            try:
                return self._chain_above(certificate, download)
            finally:
                if is_locked:
                    lock.release()
        return []

    def _chain_above(self, leaf: Certificate, download: Download) -> list[bytes]:
        chain = [leaf]
        while not self._is_signed_by_root(chain[-1]):
            if len(chain) > MOST_INTERMEDIATES:
                return []
            issuer = self._issuer_of(chain[-1], download)
            if issuer is None:
                return []
            chain.append(issuer)
        found = {_key(issuer.subject): issuer.public_bytes(Encoding.DER) for issuer in chain[1:]}
        for key, certificate in found.items():
            self._store.put(key, certificate)
        return list(found.values())

    def _issuer_of(self, child: Certificate, download: Download) -> Certificate | None:
        kept = self._store.get(_key(child.issuer))
        if kept and (issuer := _find_issuer(child, kept)):
            return issuer
        for url in _issuer_urls(child)[:MOST_ADDRESSES_TRIED]:
            if issuer := _find_issuer(child, download(url)):
                return issuer
        return None

    def _is_signed_by_root(self, certificate: Certificate) -> bool:
        return any(_has_signed(root, certificate) for root in self._roots)

    @cached_property
    def _roots(self) -> list[Certificate]:
        return [root for data in self._root_data for root in _read(data)]


def _find_issuer(child: Certificate, data: bytes) -> Certificate | None:
    return next((each for each in _read(data) if _is_intermediate(each) and _has_signed(each, child)), None)


def _is_intermediate(certificate: Certificate) -> bool:
    """OpenSSL would take one that names itself as its issuer for a root. It compares names loosely."""
    try:
        is_authority = certificate.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
        is_current = certificate.not_valid_before_utc <= datetime.now(UTC) <= certificate.not_valid_after_utc
        return is_authority and is_current and _loosely(certificate.subject) != _loosely(certificate.issuer)
    except _UNUSABLE:
        return False


def _loosely(name: x509.Name) -> list[str]:
    return sorted("".join(str(part.value).lower().split()) for part in name)


def _has_signed(issuer: Certificate, child: Certificate) -> bool:
    try:
        child.verify_directly_issued_by(issuer)
    except _UNUSABLE:
        return False
    return True


def _issuer_urls(certificate: Certificate) -> list[str]:
    try:
        places = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
    except _UNUSABLE:
        return []
    return [
        place.access_location.value
        for place in places
        if place.access_method == AuthorityInformationAccessOID.CA_ISSUERS
        and isinstance(place.access_location, x509.UniformResourceIdentifier)
        and place.access_location.value.lower().startswith(("http://", "https://"))
    ]


def _read(data: bytes) -> list[Certificate]:
    """Authorities publish in each of these forms, under any media type."""
    for read in _READERS:
        with suppress(*_UNUSABLE):
            certificates = read(data)
            # Names are parsed when first used, so a malformed one would otherwise raise later.
            return [each for each in certificates if each.subject is not None and each.issuer is not None]
    return []


def _key(name: x509.Name) -> str:
    return sha256(name.public_bytes()).hexdigest()
