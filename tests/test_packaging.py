"""The wheel holds all that the product needs, and the docs keep up with it."""

import os
import re
import subprocess
import sys
import tomllib
from dataclasses import fields
from zipfile import ZipFile

from hatchling.build import build_wheel
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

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


def test_the_lowest_pins_are_the_lower_bounds():
    """If this fails, run ops/pin. If it still does, another package needs more: raise the bound to that."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = dict(
        re.findall(r"^(\S+)==(\S+)", (ROOT / "ops/requirements-lowest.txt").read_text(), re.MULTILINE)
    )
    for needed in map(Requirement, project["dependencies"] + project["optional-dependencies"]["browser"]):
        [bound] = [each.version for each in needed.specifier if each.operator == ">="]
        assert Version(pins[canonicalize_name(needed.name)]) == Version(bound), needed


def test_the_main_paths_name_tests_that_exist():
    for line in re.findall(r"^tests/.*", (ROOT / "tests/main_paths.txt").read_text(), re.MULTILINE):
        file, _, test = line.partition("::")
        assert (ROOT / file).exists(), line
        assert not test or f"def {test}(" in (ROOT / file).read_text(), line
