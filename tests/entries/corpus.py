"""Real feeds, where a copy of them lies beside the repository, and what a move does to one."""

import json
import re
from hashlib import sha256
from urllib.parse import urlsplit

import pytest

from tests.formats.samples import read
from tests.support.processes import ROOT

FILES = sorted((ROOT.parent / "shared" / "corpus").glob("feeds/*/*"))
needs_corpus = pytest.mark.skipif(not FILES, reason="the corpus of real feeds is not beside the repository")


def served(file):
    """Without the tag that would send the crawler to a real host."""
    return file.read_bytes().replace(b"new-feed-url", b"old-feed-url")


def token(match):
    return sha256(match).hexdigest()[:12].encode()


def moved(body):
    """The feed with a new name for each site that its entries link to, new paths and new guids."""
    if body.lstrip().startswith(b"{"):
        body = json.dumps(json.loads(body, strict=False)).encode()
    links = [entry.url for entry in read(body).entries.values() if entry.url]
    if sites := {urlsplit(link).hostname.removeprefix("www.").encode() for link in links}:
        names = b"|".join(map(re.escape, sorted(sites, key=len, reverse=True)))
        body = re.sub(
            rb"(%s)(/[\w/.%%-]*)?" % names,
            lambda found: token(found[1]) + b".example" + (b"/p/" + token(found[2]) if found[2] else b""),
            body,
        )
    body = re.sub(rb"(\]\]>)?\s*</(guid|id)>", rb"-2\1</\2>", body)
    return re.sub(rb'"id": "', rb'"id": "2-', body)
