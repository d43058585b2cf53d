"""Web Bot Auth: HTTP message signatures (RFC 9421) that prove a request is ours.

The signature is built here, not by the `http-message-signatures` package. That takes 0.28 ms of CPU a request
against our 0.03, which would add over a tenth to a routine check, and it would replace only `_sign`: we cover
the same few components every time, and parse nothing. The tests verify our signatures with it, which is
worth more while the two share no code. Use it if Feedwright ever has to verify other people's signatures.
"""

import json
import secrets
from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from crawler.model import DAY, HOUR, InvalidInput
from crawler.policy import urls

# Long enough for a slow connection, short enough to make a replay useless.
LIFETIME = 60


class Signer:
    def __init__(self, key_file: Path, public_url: str | None) -> None:
        if not public_url:
            raise InvalidInput(
                "FEEDWRIGHT_SIGNING_KEY needs FEEDWRIGHT_PUBLIC_URL, where the key is published"
            )
        try:
            key = load_pem_private_key(key_file.read_bytes(), password=None)
        except (OSError, ValueError, TypeError):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise InvalidInput("FEEDWRIGHT_SIGNING_KEY must be a readable, unencrypted Ed25519 key in PEM")
        # Verifiers look for the directory at the top of this origin, whatever path the public URL has.
        home = urlsplit(urls.normalise(public_url))
        self._key = key
        self._authority = home.netloc
        self._agent = f'"{home.scheme}://{home.netloc}"'
        jwk = {"crv": "Ed25519", "kty": "OKP", "x": _base64url(key.public_key().public_bytes_raw())}
        # The RFC 7638 thumbprint: the members above are the required ones, in order.
        self._key_id = _base64url(sha256(json.dumps(jwk, separators=(",", ":")).encode()).digest())
        self.directory = {"keys": [jwk | {"kid": self._key_id}]}

    def request_headers(self, authority: str, now: float) -> dict[str, str]:
        covered = {'"@authority"': authority, '"signature-agent"': self._agent}
        return {"Signature-Agent": self._agent, **self._sign(covered, "web-bot-auth", now, LIFETIME)}

    def directory_headers(self, now: float) -> dict[str, str]:
        # Never the request's own Host: anyone could then have our key vouch for their domain.
        covered = {'"@authority";req': self._authority}
        signature = self._sign(covered, "http-message-signatures-directory", now, DAY)
        return {"Cache-Control": f"max-age={HOUR}", **signature}

    def _sign(self, covered: dict[str, str], tag: str, now: float, lifetime: int) -> dict[str, str]:
        parameters = (
            f'({" ".join(covered)});created={int(now)};expires={int(now) + lifetime};keyid="{self._key_id}"'
            f';alg="ed25519";nonce="{b64encode(secrets.token_bytes(64)).decode()}";tag="{tag}"'
        )
        lines = [f"{name}: {value}" for name, value in {**covered, '"@signature-params"': parameters}.items()]
        signature = b64encode(self._key.sign("\n".join(lines).encode())).decode()
        return {"Signature-Input": f"sig1={parameters}", "Signature": f"sig1=:{signature}:"}


def _base64url(data: bytes) -> str:
    return urlsafe_b64encode(data).rstrip(b"=").decode()
