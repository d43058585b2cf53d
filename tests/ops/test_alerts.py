"""The alert rules and the dashboard."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support.processes import ROOT

FOLDER = ROOT / "ops/prometheus"


def promtool(*arguments):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_rules_fire_on_faults_and_only_then():
    promtool("check", "config", "--syntax-only", FOLDER / "prometheus.yml")
    promtool("test", "rules", FOLDER / "alerts_test.yml")


def test_every_alert_has_a_test_and_a_runbook_entry():
    alerts = set(re.findall(r"alert: (\w+)", (FOLDER / "alerts.yml").read_text()))
    assert alerts == set(re.findall(r'alertname="(\w+)"', (FOLDER / "alerts_test.yml").read_text()))
    assert alerts == set(re.findall(r"^## (Feedwright\w+)", (ROOT / "docs/runbook.md").read_text(), re.M))


def test_every_query_of_the_dashboard_is_valid(tmp_path):
    panels = json.loads((ROOT / "ops/grafana/dashboard.json").read_text())["panels"]
    queries = [t["expr"].replace("$__rate_interval", "2m") for panel in panels for t in panel["targets"]]
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yml")
