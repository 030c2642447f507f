import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

import ccutool
from ccutool.cli.main import main

os.environ |= {"COLUMNS": "80", "CCUTOOL_TRACEBACK": "1", "NO_COLOR": "1"}
os.environ["CCUTOOL_CACHE"] = str(Path(__file__).parent.parent / ".pytest_cache" / "ccutool")

# The same examples on every run. `--hypothesis-profile fuzz` searches for much longer.
common = {"database": None, "deadline": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=100, **common)
settings.register_profile("fuzz", max_examples=5000, **common)
settings.load_profile("quick")


def pytest_make_parametrize_id(val):
    """Packed bytes hold the time of day, and every worker must collect the same names."""
    return "bytes" if isinstance(val, bytes) else None


class Outcome(NamedTuple):
    status: int
    stdout: bytes
    err: str

    @property
    def out(self):
        return self.stdout.decode()

    @property
    def text(self):
        """The output with its wrapping undone."""
        return " ".join(self.out.split())

    @property
    def records(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    def refused(self, *words):
        """Exit 2, with one line on stderr that names the cause."""
        return self.status == 2 and self.err.count("\n") == 1 and all(w in self.err for w in words)


@pytest.fixture
def cli(capfdbinary):
    def run(*arguments):
        capfdbinary.readouterr()
        status = main([str(argument) for argument in arguments])
        out, err = capfdbinary.readouterr()
        return Outcome(status, out, err.decode())

    return run


@pytest.fixture
def put(tmp_path):
    """Write bytes, text or JSON under tmp_path."""

    def write(name, content):
        path = Path(tmp_path, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture
def judge(tmp_path):
    """Diagnose a `Job`, with a console beside it if one is given."""

    def run(job, console=None):
        job.write(tmp_path)
        if console is not None:
            (tmp_path / "console.txt").write_text(console)
        return ccutool.diagnose(tmp_path)

    return run
