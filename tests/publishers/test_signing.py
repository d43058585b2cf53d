"""Web Bot Auth, checked by an independent implementation of RFC 9421 that knows only the directory."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import sha256

import pytest
import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from http_message_signatures import (
    HTTPMessageVerifier,
    HTTPSignatureKeyResolver,
    InvalidSignature,
    algorithms,
)

from crawler.model import InvalidInput
from crawler.settings import Settings
from tests.support.documents import rss

HOME = "https://crawl.example"
DIRECTORY = "/.well-known/http-message-signatures-directory"


class Keys(HTTPSignatureKeyResolver):
    def __init__(self, directory):
        self.by_thumbprint = {}
        for key in directory["keys"]:
            members = json.dumps(
                {n: key[n] for n in ("kty", "crv", "x")}, sort_keys=True, separators=(",", ":")
            )
            thumbprint = urlsafe_b64encode(sha256(members.encode()).digest()).decode().rstrip("=")
            self.by_thumbprint[thumbprint] = Ed25519PublicKey.from_public_bytes(
                urlsafe_b64decode(key["x"] + "=")
            )

    def resolve_public_key(self, key_id):
        return self.by_thumbprint[key_id]


def verify(message, directory):
    verifier = HTTPMessageVerifier(
        signature_algorithm=algorithms.ED25519, key_resolver=Keys(directory.json())
    )
    [result] = verifier.verify(message)
    return result


@pytest.fixture
def key_file(tmp_path):
    pem = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "key.pem").write_bytes(pem)
    return tmp_path / "key.pem"


@pytest.fixture
def signing(new_crawler, key_file):
    return new_crawler(signing_key=key_file, public_url="https://Crawl.Example:443/feeds")


def test_each_hop_is_signed_for_its_own_host_and_for_a_minute(signing, visit, origin, new_origin, clock):
    target = new_origin()
    origin.serve("/feed", status=302, headers={"Location": target.url("/feed")})
    target.serve("/feed", rss(1))
    signing.add(origin.url("/feed"))
    signing.poll()
    directory = visit(signing).get(DIRECTORY)

    def as_received(by, sent_to):
        return requests.Request("GET", by.url("/feed"), dict(sent_to.requests[0].headers)).prepare()

    for server in (origin, target):
        result = verify(as_received(server, server), directory)
        assert result.parameters["tag"] == "web-bot-auth"
        assert result.covered_components['"signature-agent"'] == f'"{HOME}"'
    with pytest.raises(InvalidSignature):
        verify(as_received(target, origin), directory)
    clock(120)
    with pytest.raises(InvalidSignature):
        verify(as_received(origin, origin), directory)


def test_the_directory_is_signed_for_our_own_host_whoever_asks(signing, visit):
    directory = visit(signing).get(DIRECTORY, headers={"Host": "other.example"})
    assert directory.headers["content-type"] == "application/http-message-signatures-directory+json"
    assert set(directory.json()["keys"][0]) == {"kty", "crv", "x", "kid"}

    def as_fetched_from(home):
        response = requests.Response()
        response.headers.update(directory.headers)
        response.url, response.request = home + DIRECTORY, requests.Request("GET", home + DIRECTORY).prepare()
        return response

    assert verify(as_fetched_from(HOME), directory).parameters["tag"] == "http-message-signatures-directory"
    with pytest.raises(InvalidSignature):
        verify(as_fetched_from("https://other.example"), directory)


def test_without_a_key_there_is_no_directory(crawler, visit):
    assert visit(crawler).get(DIRECTORY).status_code == 404


def test_an_unusable_key_is_a_clear_error(new_crawler, key_file):
    with pytest.raises(InvalidInput, match="needs FEEDWRIGHT_PUBLIC_URL"):
        _ = new_crawler(signing_key=key_file).services.signer
    key_file.write_text("not a key")
    with pytest.raises(InvalidInput, match="Ed25519 key in PEM"):
        _ = new_crawler(signing_key=key_file, public_url=HOME).services.signer


def test_the_key_that_systemd_hands_over_is_used(monkeypatch, tmp_path):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert Settings().signing_key is None
    (tmp_path / "feedwright.signing-key").touch()
    assert Settings().signing_key == tmp_path / "feedwright.signing-key"
