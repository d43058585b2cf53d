import json
import subprocess
import sys
from pathlib import Path

import pytest

from crawler.model import DAY


def run_replay(tmp_path, feeds):
    (tmp_path / "times.json").write_text(json.dumps(feeds))
    command = [sys.executable, "-m", "ops.benchmark.replay", "--times", tmp_path / "times.json", "--json"]
    return subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])


def test_both_policies_are_replayed(tmp_path):
    daily = [1_700_000_000 + day * DAY for day in range(60)]
    figures = json.loads(run_replay(tmp_path, {"daily": daily, "one": daily[:1], "none": []}).stdout)
    assert list(figures) == ["service", "adaptive"]
    service, adaptive = figures.values()
    assert list(service) == ["requests", "median_delay", "mean_delay", "p95_delay"]
    assert adaptive["requests"] <= service["requests"]
    assert adaptive["median_delay"] < service["median_delay"] / 2


@pytest.mark.parametrize("feeds", [[], {}, {"a": ["noon"]}, {"a": [1e15]}])
def test_a_file_of_another_kind_gets_an_error(tmp_path, feeds):
    result = run_replay(tmp_path, feeds)
    assert result.returncode == 2
    assert "times.json: " in result.stderr
