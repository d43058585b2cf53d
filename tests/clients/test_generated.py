"""Clients generated from /openapi.json, used unedited by the two apps in this folder."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from crawler.store.dialects import Event
from crawler.web.errors import ErrorCode
from tests.support.documents import rss
from tests.support.processes import ROOT
from tests.support.web import serving

HERE = Path(__file__).parent
TOOLS = ROOT / ".venv-clients"
ICON = b"\0\0\1\0" + bytes(range(256))

needs_generators = pytest.mark.skipif(not TOOLS.exists(), reason="ops/test installs the client generators")


def run(folder, *command):
    path = os.pathsep.join([str(TOOLS / "bin"), str(TOOLS / "node_modules/.bin"), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "no_proxy": "*"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_python(folder):
    shutil.copy(HERE / "app.py", folder)
    options = ["--path=openapi.json", "--meta=none", "--output-path=feedwright_client", "--fail-on-warning"]
    run(folder, "openapi-python-client", "generate", *options)
    return "python", "app.py"


def build_typescript(folder):
    for name in ("app.ts", "package.json"):
        shutil.copy(HERE / name, folder)
    (folder / "node_modules").symlink_to(TOOLS / "node_modules")
    run(folder, "openapi-typescript", "openapi.json", "--output", "feedwright.ts")
    run(folder, "tsc", "--strict", "--skipLibCheck", "--target", "es2022", "--module", "nodenext", "app.ts")
    return "node", "app.js"


@needs_generators
@pytest.mark.parametrize("build", [build_python, build_typescript])
def test_an_app_works_on_a_generated_client(crawler, origin, tmp_path, build):
    url = origin.url("/feed")
    origin.serve("/feed", rss(2, 1, head=f"<image><url>{origin.url('/icon')}</url></image>"))
    origin.serve("/icon", ICON)
    feed_id = crawler.add(url)
    with crawler.db.write() as tx:
        tx.events.append(Event("feed.of_a_later_version", feed_id, time.time()))
    with serving(crawler) as api:
        (tmp_path / "openapi.json").write_bytes(api.get("/openapi.json").content)
        app = build(tmp_path)
        with crawler.running():
            seen = json.loads(run(tmp_path, *app, str(api.base_url), crawler.services.api_token, url))
    assert seen == {
        "titles": ["Post 2", "Post 1"],
        "folder": ["News"],
        "imported": [url],
        "icon_bytes": len(ICON),
        "events": ["feed.of_a_later_version", "Post 1", "Post 2"],
        "outcome": "ok",
        "error": "not_found",
    }


def test_the_schema_and_the_manual_list_the_same_error_codes():
    table = (ROOT / "docs/api.md").read_text().partition("## Errors")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| [\d, ]+ \|(.*?)\|", table, re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(cells))) == set(ErrorCode)
