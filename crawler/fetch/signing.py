"""Web Bot Auth: HTTP message signatures (RFC 9421) that prove a request is ours."""

import json
import secrets
from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from crawler.model import InvalidInput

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
        self._key, self._agent = key, f'"{public_url}"'
        self.jwk = {"crv": "Ed25519", "kty": "OKP", "x": _base64url(key.public_key().public_bytes_raw())}
        # The RFC 7638 thumbprint: the members above are the required ones, in order.
        self.key_id = _base64url(sha256(json.dumps(self.jwk, separators=(",", ":")).encode()).digest())

    def request_headers(self, authority: str, now: float) -> dict[str, str]:
        covered = {'"@authority"': authority, '"signature-agent"': self._agent}
        return {"Signature-Agent": self._agent, **self._sign(covered, "web-bot-auth", now)}

    def directory_headers(self, authority: str, now: float) -> dict[str, str]:
        return self._sign({'"@authority";req': authority}, "http-message-signatures-directory", now)

    def _sign(self, covered: dict[str, str], tag: str, now: float) -> dict[str, str]:
        parameters = (
            f'({" ".join(covered)});created={int(now)};expires={int(now) + LIFETIME};keyid="{self.key_id}"'
            f';alg="ed25519";nonce="{b64encode(secrets.token_bytes(64)).decode()}";tag="{tag}"'
        )
        lines = [f"{name}: {value}" for name, value in {**covered, '"@signature-params"': parameters}.items()]
        signature = b64encode(self._key.sign("\n".join(lines).encode())).decode()
        return {"Signature-Input": f"sig1={parameters}", "Signature": f"sig1=:{signature}:"}


def _base64url(data: bytes) -> str:
    return urlsafe_b64encode(data).rstrip(b"=").decode()
