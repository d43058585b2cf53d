"""The wheel holds all that the product needs, and the docs keep up with it."""

import os
import re
import subprocess
import sys
from dataclasses import fields
from zipfile import ZipFile

from hatchling.build import build_wheel

from crawler.policy.rules import Policy
from crawler.settings import Settings
from tests.support.documents import rss
from tests.support.processes import ROOT


def test_the_wheel_crawls_outside_the_checkout(processes, origin, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    site = tmp_path / "site"
    with ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        wheel.extractall(site)
    assert sorted(name for name in os.listdir(site) if "-" not in name) == [
        "beat_schedule",
        "crawler",
        "tasks",
    ]
    assert (site / "crawler/web/templates/base.html").exists()

    def run(*arguments):
        environment = processes.environment() | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert run("-c", "import crawler; print(crawler.__file__)").startswith(str(site))
    origin.serve("/feed", rss(1))
    run("-m", "tasks", "add", origin.url("/feed"))
    assert "1 new entry" in run("-m", "tasks", "poll")


def test_every_setting_policy_field_and_command_is_documented(processes):
    settings, schedule, commands = (
        (ROOT / f"docs/{name}.md").read_text() for name in ("settings", "schedule", "commands")
    )
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in settings] == []
    assert [field.name for field in fields(Policy) if f"`{field.name}`" not in schedule] == []
    names = re.findall(r"^  (\w+) ", processes.run("--help").stdout.partition("Commands:")[2], re.MULTILINE)
    assert "worker" in names and [name for name in names if f"`{name}" not in commands] == []


def test_links_between_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
