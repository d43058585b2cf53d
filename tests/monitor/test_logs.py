import json
import subprocess
import sys

from tests.support.processes import ROOT

SCRIPT = """
import threading, warnings
from crawler.log import configure_logging
configure_logging("info")
url = "https://example.com/feed?key=hunter2"
warnings.warn(url)
threading.Thread(target=int, args=[url]).start()
"""


def test_warnings_and_crashed_threads_are_logged_as_json_without_secrets():
    output = subprocess.run([sys.executable, "-c", SCRIPT], cwd=ROOT, capture_output=True, text=True).stderr
    warning, crash = map(json.loads, output.splitlines())
    assert (warning["level"], crash["level"]) == ("warning", "error")
    assert "ValueError" in crash["exception"]
    assert "hunter2" not in output
