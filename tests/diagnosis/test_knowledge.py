"""Remedies, a team's own tables, pasted lines, and signatures."""

import pytest
from answers import answer, of_text, said
from support import plog

import ccutool
from ccutool.core.catalog import read_toml
from ccutool.logs.entries import DATA, checked_line
from ccutool.logs.events import Kind
from ccutool.logs.knowledge import knowledge

TEAM = """
[shard-lease]
markers = ["lease expired"]
pattern = 'shard (?P<shard>\\d+): lease expired'
message = "{who} lost its lease on shard {shard}"
advice = "Restart the shard server."
example = "shard 7: lease expired"

[stale-cache]
markers = ["stale cache"]
advice = "Delete the cache."
source = "https://wiki.example/cache"
certainty = "report"
example = "RuntimeError: stale cache"
"""
REMEDIES = [known for known in knowledge().lines if known.kind == Kind.REMEDY]


def test_the_built_in_tables_pass_a_teams_checks():
    entries = [
        item
        for known in ("start", "links", "execution", "frameworks", "upstream", "remedies")
        for item in read_toml(f"{DATA}/lines/{known}.toml").items()
    ]
    assert all(checked_line(name, entry, 0, built_in=True) for name, entry in entries)
    assert len({known.name for known in knowledge().lines}) == len(knowledge().lines)


def test_there_are_fifty_remedies_each_with_its_source():
    assert len(REMEDIES) >= 50
    assert all(known.source.startswith("https://") and known.certainty for known in REMEDIES)


@pytest.mark.parametrize("known", REMEDIES, ids=lambda known: known.name)
def test_each_remedy_is_given_for_its_example(cli, known):
    advice = cli("explain", f"{known.example} {known.framework}".strip(), "--json").records[0][
        "advice"
    ]
    assert known.advice in advice or known.name in ("moe-buffer-too-small", "hccl-variable-invalid")
    assert ("one report only" in advice) == (known.certainty == "report")


def test_a_teams_line_is_a_cause(put):
    log, table = plog(1, "shard 12: lease expired").encode(), put("team.toml", TEAM)
    diagnosis = ccutool.diagnose(log, knowledge=table)
    assert said(diagnosis) == "Pid 1 lost its lease on shard 12 Restart the shard server."
    assert "lost its lease" not in said(ccutool.diagnose(log))


def test_a_teams_remedy_says_how_sure_it_is(cli, put):
    log, table = put("a.log", "RuntimeError: stale cache\n"), put("team.toml", TEAM)
    first = cli("diagnose", log, "--knowledge", table, "--json").records[0]["findings"][0]
    assert first["advice"] == "Delete the cache. (From one report only: https://wiki.example/cache)"
    assert first["remedy"]["name"] == "stale-cache"
    assert "Delete the cache" in cli("explain", "it is a stale cache", "--knowledge", table).text


def test_the_remedy_of_a_survived_error_is_not_given(put):
    text = "RuntimeError: stale cache\n" + "step 1 loss 2.5\n" * 3 + "ValueError: bad shape\n"
    diagnosis = ccutool.diagnose(text.encode(), knowledge=put("team.toml", TEAM))
    assert "bad shape" in said(diagnosis) and diagnosis.findings[0].remedy is None


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("markers", "markes", "did you mean 'markers'"),
        ('["lease expired"]', '"lease expired"', "takes a list"),
        ('["lease expired"]', "[7]", "must be text"),
        ('["lease expired"]', '["other"]', "none of the markers"),
        ("\\d+)", "\\d+", "no regular expression"),
        ("'shard ", "'Shard ", "does not match the example"),
        ("on shard {shard}", "", "'shard' is in neither"),
        ("example = ", 'kind = "exit"\nexample = ', "kind"),
        ('source = "https://wiki.example/cache"', "", "'source' is missing"),
        ('"report"', '"sure"', "certainty"),
    ],
)
def test_a_bad_table_is_refused_by_entry(cli, put, old, new, words):
    table = put("team.toml", TEAM.replace(old, new, 1))
    assert cli("diagnose", put("a.log", "x\n"), "--knowledge", table).refused("team.toml", words)


def test_any_number_of_info_lines_can_be_known(put):
    entries = {
        f"line-{n}": {"level": "info", "kind": "hint", "markers": [f"probe {n} is"]}
        | {"message": f"Probe {n} is cold", "example": f"probe {n} is cold"}
        for n in range(80)
    }
    filler = plog(1, "routine", level="INFO") * 50
    log = filler + plog(1, "probe 77 is cold", level="INFO") + filler
    findings = ccutool.diagnose(log.encode(), knowledge=put("team.json", entries)).findings
    assert "Probe 77 is cold" in [finding.message for finding in findings]


def test_explain_takes_a_pasted_line(cli):
    line = "socket type[2], listen on ip[192.0.2.1] and specific port[60000] fail. ret = 507033"
    for words in ([line], line.split()):
        first, code = cli("explain", *words, "--json").records
        assert (first["kind"], first["code"], code["code"]) == ("line", "port-in-use", "507033")
    assert cli("explain", "what a lovely day").refused("no table knows")


def test_nobody_is_called_a_victim_where_nobody_waited():
    for line in ("ValueError: bad shape\n", "RuntimeError: NPU out of memory.\n"):
        assert "wait" not in said(of_text(line)) and "timeout" not in said(of_text(line))


def test_signatures_separate_what_differs_and_keep_the_former():
    failed = "RuntimeError: HCCL function error: hcclCommInitRootInfo(a), error code is {}\n"
    tiling = plog(1, "{}") + plog(1, "call failed, ret = 561002")
    for form, values in ((failed, (1, 2, 7)), (tiling, ("bad rank 3", "bad dtype", "bad shape"))):
        records = [of_text(form.format(value)).record() for value in values]
        assert len({record["signature"] for record in records}) == 3
        assert len({record["former_signature"] for record in records} - {None}) == 1
    assert of_text(tiling.format("bad rank 5")).signature == records[0]["signature"]
    assert answer(of_text("ValueError: bad\n")).verdict == "fault"
    assert of_text("ValueError: bad\n").record()["former_signature"] is None
