"""`run --report`."""

import html
import re

import pytest
from kernel_cases import cases_of
from support import SAMPLES, needs_compiler

from ccutool.core.codes import Code
from ccutool.core.findings import MissingEdge, Side, error
from ccutool.report.run_report import run_report_text
from ccutool.sim.engine.result import Simulation
from ccutool.source.results import Sweep, SweepRun

FUSED = [SAMPLES / "fused" / name for name in ("allreduce-broken.cpp", "driver.cc")]


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


@needs_compiler
@pytest.mark.parametrize("suffix", ["html", "md"])
def test_the_table_both_pieces_and_the_missing_edge(cli, tmp_path, suffix):
    report = tmp_path / f"r.{suffix}"
    assert cli("run", *FUSED, "--ranks", "2,4", "--report", report).status == 1
    page = report.read_text()
    shown = words(page).replace("| ", "")
    assert "FAILED: 2 of 2 runs" in shown
    assert "2, 4 error race-commit-before-write" in shown
    assert shown.index("37 matmul.IterateAll(") < shown.index("87 hccl.Commit(sums);")
    assert re.search("missing:? a flag or a barrier", shown)
    assert shown.count("--ranks 2") == 1
    assert "--report" not in shown
    assert ("<svg" in page) == (suffix == "html")
    assert not re.search(r"https?:|<script|<link|src=", page)


@needs_compiler
@pytest.mark.parametrize(
    ("source", "case_words", "edge"),
    [
        ("rules.asc", "HardEvent::MTE2_V", ("aiv0 of rank 0, MTE2", "aiv0 of rank 0, V", "MTE2_V")),
        ("rules.asc", "returned without it", ("aiv1 of rank 0", "aiv0 of rank 0", "the barrier")),
        ("hccl.asc", "race-send-rewritten", ("the server", "aiv", "a Wait for that turn")),
        ("hccl.asc", "wait-after-finalize", ("aiv1", "aiv0", "a barrier")),
        ("hccl.asc", "missing-commit", ("rank", "aiv", "commit 1")),
    ],
)
def test_an_edge_runs_from_who_should_give_it_to_who_needs_it(source, case_words, edge):
    case = next(c for c in cases_of(source, step=1) if case_words in f"{c.code}: {c.words}")
    found = case.run().findings[0].edge
    assert found.is_directed
    assert (found.source.who.startswith(edge[0]), found.target.who.startswith(edge[1])) == (
        True,
        True,
    )
    assert edge[2] in found.name


@pytest.mark.parametrize("format_name", ["html", "md"])
def test_source_and_names_stay_text(put, format_name):
    hostile = "</pre></td><img src=x>[a](b) **c**"
    place = f"{put('<b>.cc', f'int a;{chr(10) * 2}// {hostile}')}:3"
    edge = MissingEdge(Side("<i>", "x", place), Side("b", "y", "absent.cc:9"), "z")
    finding = error(Code.RACE_READ_WRITE, hostile, places=[place], edge=edge)
    sweep = Sweep([SweepRun(2, {"<u>": 1}, Simulation("error", [], [finding]))], [])
    page = run_report_text(sweep, hostile, format_name)
    outside_code = re.sub(r"(?m)^    (?:<i>|b|  ).*", "", page)  # Markdown's indented blocks
    assert not re.search("<(img|b>\\.|i>|u>)", outside_code)
    assert ".cc:3 1 int a; 2 " in words(page).replace(" absent.cc:9", "")
    assert f"3 // {hostile}" in words(page)


@needs_compiler
def test_a_refusal_replaces_an_earlier_report(cli, put, tmp_path):
    report = put("r.md", "<!-- ccutool report -->\n## OK")
    assert cli("run", tmp_path / "absent.cc", "--report", report).status == 2
    assert "## NOT CHECKED" in report.read_text()
    assert cli("run", *FUSED, "--report", tmp_path / "r.txt").refused(".md or .html")
