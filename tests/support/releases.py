"""The code of earlier releases, from the repository's history, for making databases to upgrade."""

import os
import subprocess
import sys

import pytest

from tests.support.processes import ROOT

COMMITS = {"1.0": "1f76b01", "2.0": "6b5589a"}


class Releases:
    def __init__(self, folder):
        self._folder = folder

    def tree(self, version):
        tree = self._folder / version
        if not tree.exists():
            archive = subprocess.run(["git", "archive", COMMITS[version]], cwd=ROOT, capture_output=True)
            if archive.returncode:
                pytest.skip(f"this copy of the repository lacks the history of version {version}")
            tree.mkdir()
            subprocess.run(["tar", "-x", "-C", tree], input=archive.stdout, check=True)
        return tree

    def run(self, version, script, *arguments):
        """Run Python code that imports that version, its tests' helpers included."""
        tree = self.tree(version)
        command = [sys.executable, "-c", script, *arguments]
        subprocess.run(command, cwd=tree, env=os.environ | {"PYTHONPATH": str(tree)}, check=True)
