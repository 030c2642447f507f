"""The docs, samples and man pages agree with the code, and the code with its architecture."""

import ast
import gzip
import os
import re
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from support import ROOT, SAMPLES, spawn

import ccutool
from ccutool.cli.app import COMMANDS
from ccutool.cli.manpages import man_pages
from ccutool.core.codes import Code, Trait
from ccutool.sim.builder.recorder import LANGUAGES

PAGES = [ROOT / "README.md", ROOT / "README.zh.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = sorted((ROOT / "ccutool").rglob("*.py"))
LAYERS = [
    "core",
    "files",
    "formats",
    "rules",
    "logs",
    "live",
    "codec",
    "sim",
    "source",
    "diagnosis",
    "report",
    "replays",
    "api",
    "__init__",
    "cli",
    "__main__",
]
WITH_CCUTOOL = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}


def blocks(language):
    return [
        (page.name, block)
        for page in PAGES
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
    ]


def console_examples():
    for page, block in blocks("console"):
        is_slow = "ccutool run" in block and not page.startswith("README")
        yield pytest.param(page, block, marks=[pytest.mark.slow] if is_slow else [])


@pytest.mark.parametrize(("page", "block"), list(console_examples()), ids=lambda value: value[:30])
def test_console_examples_print_what_they_show(page, block, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "examples"  # one path, so that builds are reused
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "samples").symlink_to(SAMPLES)
    for example in re.split(r"^\$ ", block, flags=re.M)[1:]:
        command, _, shown = example.partition("\n")
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            env=os.environ | WITH_CCUTOOL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode in (0, 1), done.stderr
        pattern = ".*".join(map(re.escape, shown.split("...\n")))
        assert re.fullmatch(pattern, done.stdout, re.S), done.stdout


@pytest.mark.parametrize(("page", "block"), blocks("python"), ids=lambda value: value[:30])
def test_python_examples_run(page, block, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "assert" in block
    exec(block, {})


@pytest.mark.parametrize(("page", "block"), blocks("toml"), ids=lambda value: value[:30])
def test_scenario_examples_run(page, block):
    assert ccutool.simulate(block.encode()).verdict == "ok"


def test_the_chinese_readme_has_the_same_two_commands():
    english, chinese = (
        [block for page, block in blocks("sh") if page == name and "venv" in block]
        for name in ("README.md", "README.zh.md")
    )
    assert (len(chinese), chinese) == (2, english)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_picture_is_current():
    assert (
        runpy.run_path(ROOT / "docs/draw_diagnosis.py")["picture"]()
        == (ROOT / "docs/diagnosis.svg").read_text()
    )


def test_man_pages_are_current():
    """To renew them: python -m ccutool.cli.manpages man"""
    pages = man_pages()
    assert {path.name: path.read_text() for path in (ROOT / "man").iterdir()} == pages
    assert r"\-\-die\-mask" in pages["ccutool-launch.1"]


def test_generated_samples_are_current(tmp_path):
    subprocess.run(["sh", SAMPLES / "make.sh", tmp_path], env=WITH_CCUTOOL, check=True)
    made = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(made) == 11
    for path in made:
        read = gzip.decompress if path.suffix == ".gz" else bytes
        assert read(path.read_bytes()) == read((SAMPLES / path.relative_to(tmp_path)).read_bytes())


@pytest.mark.parametrize(
    ("name", "code"),
    [("matmul-allreduce", "missing-commit"), ("moe-dispatch", "alltoallv-mismatch")],
)
def test_each_sample_kernel_has_a_broken_twin(name, code):
    assert ccutool.simulate(SAMPLES / f"{name}.toml", data=True).findings == []
    assert ccutool.simulate(SAMPLES / f"{name}-broken.toml").findings[0].code == code


def test_the_docs_list_the_whole_language_and_api():
    language, api = ((ROOT / "docs" / name).read_text() for name in ("scenarios.md", "api.md"))
    calls = [word for calls in LANGUAGES for word in calls]
    assert [call for call in calls if not re.search(rf"`{call}\b", language)] == []
    assert [
        name for name in ccutool.__all__ if f"`{name}" not in api or not getattr(ccutool, name)
    ] == []


def test_every_finding_code_is_explained(cli):
    """A finding can only be made from a member of `Code`; none is left without a use."""
    text = "".join(path.read_text() for path in [*SOURCES, *ROOT.glob("ccutool/**/*.toml")])
    unused = [
        code for code in Code if f"Code.{code.name}" not in text and text.count(f'"{code}"') < 2
    ]
    assert unused == [code for code in Code if code.has(Trait.RETIRED)]
    explained = {r["code"]: r for r in cli("explain", "--json").records if r["kind"] == "finding"}
    assert list(explained) == list(Code)
    assert all(r["meaning"] and r["advice"] for r in explained.values())
    assert [
        r["code"] for r in cli("explain", "0x1001", "ei0002", "Missing_Commit", "--json").records
    ] == ["CCU_E_DRV_INIT_FAILED", "EI0002", "missing-commit"]
    assert cli("explain", "missing-comit").refused("did you mean 'missing-commit'")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(command, cli):
    assert f"  ccutool {command} " in cli(command, "--help").out.partition("Examples:")[2]
    assert cli(command, "--no-such-option").refused("--no-such-option")


def test_version_and_completion():
    assert spawn("--version").stdout.decode() == f"ccutool {ccutool.__version__}\n"
    asked = {
        "_CCUTOOL_COMPLETE": "complete_bash",
        "COMP_WORDS": "ccutool launch --die",
        "COMP_CWORD": "2",
    }
    assert spawn(env=os.environ | asked).stdout.split() == [b"--die-mask"]


def test_wide_values_are_not_cut_at_80_columns(cli, put):
    most = (1 << 64) - 1
    call = (
        f"reduce_scatter send={most} recv={most} count={most} dtype=fp8e4m3 op=reserved repeat=255"
    )
    for count in (1, 3):
        out = cli("decode", put("m.bin", ccutool.encode(call) * count)).out
        assert (
            max(map(len, out.splitlines())) <= 80,
            str(most) in out,
            "reduce_scatter" in out,
        ) == (True, True, True)


def layer(module):
    return LAYERS.index(module)


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))
def test_imports_point_one_way(path):
    own, source = path.relative_to(ROOT).with_suffix("").parts[1], path.read_text()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            top, *rest = (getattr(node, "module", None) or node.names[0].name).split(".")
            assert top not in ("typer", "rich") or own == "cli"
            assert top != "ccutool" or not rest or layer(rest[0]) <= layer(own)
    assert own == "cli" or not re.search(r"\bprint\(|sys\.exit|sys\.std(out|err)", source)


def test_the_scheduler_knows_no_scenario():
    assert "ccutool" not in (ROOT / "ccutool/sim/engine/scheduler.py").read_text()


def test_no_two_classes_share_a_name():
    names = Counter(
        name
        for path in SOURCES
        for name in re.findall(r"^class ([A-Z]\w+)", path.read_text(), re.M)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_hash_loads_nothing_heavy():
    code = "import sys; from ccutool.cli.main import main; main(['hash', 'x']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "xxhash" in loaded
    assert not {"numpy", "rich", "construct", "pydantic", "msgspec"} & set(loaded)
