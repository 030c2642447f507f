"""Output files are written whatever happens to stdout, and destroy nothing."""

import os
import shutil

import pytest
from support import SAMPLES, spawn


@pytest.mark.parametrize(
    "arguments",
    [
        ["simulate", *sorted((SAMPLES / "ccu").glob("*.toml")), "--junit"],
        ["verify", SAMPLES / "msg.bin", "--junit"],
        ["launch", "--junit"],
        ["diagnose", SAMPLES / "hang", "--replay"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_closed_pipe_costs_no_file(tmp_path, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    status = spawn(
        *arguments, tmp_path / "out", stdout=writer, env=os.environ | {"PYTHONUNBUFFERED": "1"}
    ).returncode
    os.close(writer)
    assert (status, (tmp_path / "out").stat().st_size > 100) == (141, True)


def test_a_report_spares_an_input_behind_a_linked_folder(cli, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "real").mkdir()
    (tmp_path / "logs/link").symlink_to(tmp_path / "real")
    log = shutil.copy(SAMPLES / "timeouts.log", tmp_path / "real/pasted.md")
    assert cli("diagnose", tmp_path / "logs", "--report", log).refused("is an input")
    assert log.read_bytes() == (SAMPLES / "timeouts.log").read_bytes()


def test_two_options_may_not_name_one_file(cli, tmp_path):
    options = ["--report", tmp_path / "r.md", "--replay", tmp_path / "./r.md"]
    assert cli("diagnose", SAMPLES / "hang", *options).refused("--report and --replay name one")
    options = ["--trace", tmp_path / "x", "--junit", tmp_path / "x"]
    assert cli("simulate", SAMPLES / "threads.toml", *options).refused("name one file")
    assert list(tmp_path.iterdir()) == []


def test_extract_says_when_there_is_nothing_to_extract(cli, tmp_path):
    assert cli("decode", SAMPLES / "msg.bin", "--extract", tmp_path / "x").refused("exception dump")
