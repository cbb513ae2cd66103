import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def command():
    def run(*words, status=0):
        done = subprocess.run(
            [Path(sys.executable).parent / "sluice", *map(str, words)], capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def charm(command, tmp_path_factory):
    file = tmp_path_factory.mktemp("events") / "charm.mdf"
    command("simulate", "lhcb", "-n", 300, "--pile-up", 1, "--run", 77, "--decay", "D0 -> K- pi+", "-o", file)
    return file
