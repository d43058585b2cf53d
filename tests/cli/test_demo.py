"""`run --demo`: a first entry from one command."""

import re

import httpx

from tests.support.crawler import wait_until
from tests.support.documents import rss


def test_the_demo_shows_entries_and_touches_nothing_else(processes, new_origin, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    processes.constants |= {"crawler.cli.samples.PUBLISH_AFTER": 2, "tempfile.tempdir": None}
    neighbour = new_origin("127.0.0.1")
    neighbour.serve("/feed", rss(1))
    demo = processes.start("run", "--demo", neighbour.url("/feed"))
    wait_until(
        lambda: all(title in demo.log.read_text() for title in ("Hot off", "Saturn", "Harbour reopens"))
    )

    token = re.search(r"the password (\S+)", demo.log.read_text())[1]
    with httpx.Client(base_url=processes.url, headers={"Authorization": f"Bearer {token}"}) as api:
        error = wait_until(lambda: api.get("/v1/feeds").json()["feeds"][-1]["error"])
    assert "private or special address" in error
    assert not neighbour.requests

    assert list((tmp_path / "tmp").iterdir())
    demo.terminate()
    assert demo.wait() == 0
    assert demo.log.read_text().count("Sowing beans") == 1
    assert not list((tmp_path / "tmp").iterdir())
    assert not (tmp_path / "feedwright.db").exists()
