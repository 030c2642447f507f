"""Planted names never come through `--redact`, whatever stands around them."""

import pytest
from frozen import LOADING, waiting, write_job
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLES, plog

from ccutool.report.redaction import Redactor

# Each holds SECRET or 77, neither of which may come through.
FORMS = [
    *(f"{start}/data/SECRET" for start in ("", "file://", "/", "2>", "-I", "~", ".", "..", "a:")),
    "/SECRET",
    "//data//SECRET",
    "'/data/my SECRET/x'",
    "SECRET/runs/x",
    "SECRET/model.bin",
    "~SECRET/x",
    "C:\\Users\\SECRET\\x",
    "\\\\SECRET\\share",
    *(f"{scheme}://SECRET/x" for scheme in ("s3", "obs", "hdfs", "https", "git+ssh")),
    "http://npu-SECRET-07:8080",
    "redis://me:SECRET@cache:6379",
    *(
        f"{key}=SECRET"
        for key in ("MASTER_ADDR", "USER", "LOGNAME", "HOSTNAME", "host", "POD_NAME")
    ),
    "--master_addr SECRET",
    "'master_addr': 'SECRET'",
    '"user": "SECRET"',
    "hostname[SECRET]",
    "SLURM_NODELIST=a-1,SECRET-2",
    "server: SECRET-01",
    "SECRET-07:29500",
    "SECRET-node-12",
    "SECRET@box",
    "me@SECRET",
    "SECRET.corp.example.com",
    *(f"{start}10.77.88.99" for start in ("", "peer.", "x", "::ffff:", "1.")),
    "ip-10-77-88-99",
    "ip-10-77-88-99:8080",
    "10_77_88_99",
    "fe80::77:1",
    "[2001:db8::77]:80",
    "02:77:aa:bb:cc:dd",
]
EDGES = st.sampled_from(
    [" ", "\t", "(", ")", "[", "]", "{", "}", "'", '"', ",", ";", "=", "|", "`", "\uff0c"]
)
PROSE = st.lists(
    st.sampled_from(["error", "rank 3", "to", "0x1f", "失败", "a.cc:12", "="]), max_size=3
)


def is_hidden(text):
    return "SECRET" not in text and "77" not in text


@pytest.mark.parametrize("form", FORMS)
def test_each_form(form):
    assert is_hidden(Redactor([]).text(f"cannot reach {form} from here"))


@given(st.lists(st.tuples(PROSE, EDGES, st.sampled_from(FORMS), EDGES), min_size=1, max_size=4))
def test_any_surroundings(parts):
    text = "".join(" ".join(prose) + left + form + right for prose, left, form, right in parts)
    redactor = Redactor([])
    once = redactor.text(text)
    assert is_hidden(once)
    assert is_hidden(redactor.text(once))


def test_what_a_reader_needs_stays():
    text = (
        "Rank 3 (host/device) at 2026-03-14-10:00:01.000.000, status 0x9/0x2, in read_shard "
        "(train.py:2345), server-stalled-0123456789, HCCL_EXEC_TIMEOUT=1800, std::map, aiv0"
    )
    assert Redactor([]).text(text) == text


def test_every_output_of_a_diagnosis(cli, put, tmp_path):
    for number in range(0, len(FORMS), 12):
        log = put("a.log", plog(1, "cannot open " + " ".join(FORMS[number : number + 12])))
        outputs = [
            cli("diagnose", log, "--redact", "--why", *more).out for more in ([], ["--json"])
        ]
        assert all("cannot open" in output and is_hidden(output) for output in outputs)


def test_stacks(cli, tmp_path):
    loading = ["read (/data/SECRET/load.py:23)", *LOADING]
    job = write_job(tmp_path / "job", [waiting(), loading, waiting()], host="SECRET-01")
    shown = cli("diagnose", job, "--redact", "--why", "--report", tmp_path / "r.html").out
    assert "Rank 1 " in shown
    assert "SECRET" not in shown + (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    "options",
    [
        ["/data/SECRET"],
        ["--knowledge", "/data/SECRET.toml"],
        ["--report", "/data/SECRET/r.md"],
        ["--report", "SECRET.txt"],
        ["--rank", "/data/SECRET=1"],
    ],
)
def test_errors(cli, options):
    outcome = cli("diagnose", SAMPLES / "timeouts.log", "--redact", *options)
    assert outcome.status == 2
    assert "<path:" in outcome.err
    assert "SECRET" not in outcome.err
