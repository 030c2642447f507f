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
    "[SECRET]:29500",
    "(SECRET, 29500)",
    "('SECRET-a', 8080)",
    "hostname=910b-SECRET-07",
    "910b-SECRET-07:29500",
    "user=00477345",
    "user=47734",
    "连接SECRET.example.com失败",
    "用户名\uff1aSECRET登录",
    "打开/SECRET失败",
    "SECRET.tech",
    "gpu.SECRET.fr",
    "%2Fdata%2FSECRET%2Fx",
    "file%3a%2f%2fSECRET",
    "/usr/local/Ascend/../SECRET",
    "/usr/local/Ascend/lib:/data/SECRET",
    "/usr/local/Ascend-SECRET/lib",
    "/usr/local/Ascend/table_10.77.88.99.json",
    "CANN 10.77.88.99",
    "driver 10.77.88.99",
    "127.0.0.177",
    "/dev/shm/SECRET",
    "https://pytorch.org/x?user=SECRET",
    "https://pytorch.org.SECRET.com/x",
    "/data/项目/SECRET",
    "/data/我的SECRET.bin",
    "SECRET01:/export/x",
    "uid=1003(SECRET)",
    "节点SECRET01连接超时",
    "localIp[0x0a770423]",
    "HF_TOKEN=hf_SECRET",
    "password: 'SECRET'",
    "Bearer SECRET.abcdefgh",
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


@pytest.mark.parametrize(
    "text",
    [
        "CANN 8.0.0.1, firmware version: 7.1.0.5.220 and torch-npu==2.1.0.6",
        "No module named 'scipy.io'",
        "supports fp16/bf16/fp32, or DT_FLOAT16/DT_BF16/DT_INT8",
        "open '/usr/local/Ascend/ascend-toolkit/8.0.0.1/lib64/libhccl.so' failed",
        "无法打开/usr/local/Ascend/driver/version.info文件",
        "owner: the process that holds the port",
        "user=1000 has 1000 files of shape (4, 4096), in self.net",
        "at 2026-03-14-10:0001 读/写, on 2026/03/14",
        "driver 24.1.0.3 opens /dev/davinci3 and /etc/hccn.conf, and binds 127.0.0.1:29500",
        "see https://pytorch.org/docs/stable/notes/cuda.html for self.config.io",
        "user: 12.5s, node: MatMul_12, max_tokens=4096",
    ],
)
def test_what_only_looks_private_stays(text):
    assert Redactor([]).text(text) == text


def test_a_path_ends_where_chinese_prose_goes_on():
    assert Redactor([]).text("加载/data/m.bin时显存不足507018") == "加载<path:1>时显存不足507018"


def test_the_start_of_a_phrase_that_was_cut_is_hidden():
    assert Redactor([], ["big moon shot"]).text("of Big Moon sh...") == "of <hidden:1> ..."


def test_names_from_lines_that_are_not_quoted(cli, put):
    frame = '  File "/home/SECRETA/train.py", line 1, in <module>'
    lines = [
        "Traceback (most recent call last):",
        frame,
        "OSError: no quota for SECRETA on SECRETB",
    ]
    shown = cli("diagnose", put("a.log", "\n".join([*lines, "  host      : SECRETB"])), "--redact")
    assert "no quota for <user:1> on <host:1>" in shown.text


def test_a_name_is_hidden_beside_chinese_and_in_any_case():
    text = "user=张三 hostname=Box: 用户张三在box上失败, and boxes stay"
    hidden = "user=<user:1> hostname=<host:1>: 用户<user:1>在<host:1>上失败, and boxes stay"
    assert Redactor([]).text(text) == hidden


@pytest.mark.parametrize(
    "line",
    [
        "[E socket.cpp:9] [c10d] The client socket has timed out after 9s, as (SECRET, 80) is away",
        plog(1, "connect server[SECRET : 60000] failed"),
    ],
)
def test_a_value_that_was_read_as_a_host_is_hidden(cli, put, tmp_path, line):
    log, report = put("a.log", line), tmp_path / "r.md"
    assert "secret" in cli("diagnose", log).out.lower()
    shown = cli("diagnose", log, "--redact", "--why", "--json", "--report", report).out
    assert "<host:1>" in shown
    assert "secret" not in (shown + report.read_text()).lower()


def test_hide_takes_any_text_wherever_it_stands(cli, put, tmp_path):
    log = put("a.log", plog(1, "cannot load FalconXL for Team  Blue/v2.x at 10.77.0.1, ip down"))
    hiding = [word for text in ("falcon", "team blue", "ip", "10.") for word in ("--hide", text)]
    shown = cli("diagnose", log, *hiding, "--report", tmp_path / "r.html").text
    assert "load <hidden:2>XL for <hidden:1><path:" in shown
    assert "at <ip:1>, <hidden:3> down" in shown
    assert "Read this before you share it" in shown
    assert "falcon" not in (tmp_path / "r.html").read_text().lower()
    assert cli("diagnose", log, "--hide", " ").refused("--hide needs some text")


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


def test_the_longer_of_two_hidden_texts_wins():
    assert Redactor([], ["acme", "acme-secret"]).text("acme-secret") == "<hidden:1>"
