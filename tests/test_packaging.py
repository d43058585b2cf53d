"""The wheel holds all that the product needs, and its pins are true."""

import os
import re
import subprocess
import sys
import tomllib
from zipfile import ZipFile

from hatchling.build import build_wheel
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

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
        "ops",
        "tasks",
    ]
    assert (site / "crawler/web/templates/base.html").exists()
    assert (site / "crawler/sample_sites.py").exists()

    def run(*arguments):
        environment = processes.environment() | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert run("-c", "import crawler; print(crawler.__file__)").startswith(str(site))
    origin.serve("/feed", rss(1))
    run("-m", "tasks", "add", origin.url("/feed"))
    assert "1 new entry" in run("-m", "tasks", "poll")
    (tmp_path / "times.json").write_text('{"feed": [1700000000]}')
    assert (site / "ops/benchmark/replay.py").exists()
    assert "adaptive" in run("-m", "ops.benchmark.replay", "--times", "times.json")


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
