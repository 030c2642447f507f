import gzip

import numpy as np
import pytest
from dumps import a3_context, header, window
from jobs import Job
from support import areas, codes, hang, plog

import ccutool

STAMP = "20260314091500000"


def put_windows(put, ranks, absent, stamp=STAMP, devices=None):
    for rank in set(range(ranks)) - set(absent):
        host, device = devices[rank] if devices else (0, rank)
        name = (
            f"node{host}/extra-info/data-dump/{device}/"
            f"mc2_exception_info_MoeDistributeDispatchV2.1.2.{stamp}.gz"
        )
        put(name, gzip.compress(window(rank, ranks, absent), 1))


def test_the_absent_rank_is_followed_by_its_own_error(put, tmp_path, cli):
    job = Job(hosts=1, per_host=4)
    job.log(2, 500, "the doorbell page is unmapped")
    put_windows(put, 4, [2])
    text = cli("diagnose", job.write(tmp_path)).text
    assert text.startswith("FAULT: Rank 2 (device 2) never arrived at dispatch 3")
    assert "before that, rank 2 failed with: the doorbell page is unmapped" in text
    assert "0, 1, 3 -> [2]" in text
    assert text.count("No real MoE dump") == 1


def test_a_subgroups_ranks_become_the_jobs_and_the_chain_goes_on(put, tmp_path):
    job = Job(hosts=2, per_host=3)
    job.time_out(4, 1)
    put_windows(put, 3, [1], devices=[(1, device) for device in range(3)])
    first, of_windows = ccutool.diagnose(job.write(tmp_path)).findings[:2]
    assert (first.code, first.job_ranks) == ("wait-chain", [1])
    assert (of_windows.group, of_windows.ranks, of_windows.job_ranks) == ("tp1", [1], [4])


def test_earlier_runs_dumps_do_not_speak(put, tmp_path):
    put_windows(put, 4, [0], "20260301091500000")
    put_windows(put, 4, [3])
    diagnosis = ccutool.diagnose(tmp_path)
    assert (diagnosis.findings[0].ranks, codes(diagnosis, "warning")) == ([3], ["moe-doubt"])
    later = ccutool.diagnose(Job(start=9 * 86400).hang(1).write(tmp_path))
    assert (later.findings[0].job_ranks, codes(later)[-1]) == ([1], "other-runs")


def test_two_groups_are_a_usage_error(put, tmp_path, cli):
    put_windows(put, 2, [])
    put_windows(put, 2, [], devices=[(1, 0), (1, 1)])
    assert cli("diagnose", tmp_path).refused("two groups")


def test_logs_of_a_stopped_moe_kernel_say_where_the_dumps_are(cli, put):
    log = plog(1, "fault kernel_name=MoeDistributeDispatchV2_ab_1, error code is 507014,")
    assert "extra-info/data-dump" in cli("diagnose", put("a.log", log)).text


def test_an_area_in_a_dump_is_still_found():
    area = areas(hang())[1]
    context = a3_context(1, 4, area.ljust(2 << 20, b"\0"), window(1, 4, [2]))
    records = list(ccutool.decode(header(spaces=[len(context)]) + context))
    assert [record["kind"] for record in records[:2]] == ["item", "area"]
    assert (records[1]["offset"], records[1]["context"]["rank"]) == (
        records[0]["context"]["workspace_offset"],
        1,
    )
    assert records[-1]["missing"] == [{"rank": 2, "cores": [0, 1, 2, 3]}]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_dump_keeps_what_fits(pack, cli, put, tmp_path):
    values = np.arange(6, dtype=np.int32).reshape(2, 3)
    file = put(
        "dump", pack(header([(24, 7, [2, 3]), (1 << 60, 0, [])]) + values.tobytes() + b"more")
    )
    outcome = cli("decode", file, "--extract", tmp_path / "out", "--json")
    assert (len(outcome.records), "Only 1 of" in outcome.err) == (1, True)
    assert [np.load(path).tolist() for path in (tmp_path / "out").iterdir()] == [values.tolist()]


@pytest.mark.parametrize(
    "data",
    [
        (1 << 50).to_bytes(8, "little") + bytes(99),
        header([(8, 0, [])])[:-1],
        b"\3" + bytes(7) + b"\x22\x7f\0",
    ],
)
def test_a_bad_header_is_refused(data, cli, put):
    assert cli("decode", "--as", "exception", put("dump", data)).refused("header")


@pytest.mark.parametrize(
    ("chip", "shape", "sizes"),
    [
        ("a3", (128, 4096, 2, 128, 8), (289, 289)),
        ("a3", (64, 2048, 4, 512, 10), (294, 294)),
        ("950", (192, 2048, 8, 256, 8), (445, 223)),
    ],
)
def test_buffsize_gives_the_figures_that_users_reported(cli, chip, shape, sizes):
    flags = [
        f"--{name}={value}"
        for name, value in zip(("max-bs", "hidden", "ep", "experts", "top-k"), shape, strict=True)
    ]
    (record,) = cli("buffsize", "--chip", chip, *flags, "--size", sizes[1], "--json").records
    assert (record["needed_mb"], record["setting_mb"], record["largest_batch"]) == (
        *sizes,
        shape[0],
    )
    assert f"HCCL_BUFFSIZE={sizes[1]} " in cli("buffsize", "--chip", chip, *flags).text


def test_diagnose_halves_a_950s_figure():
    line = (
        "HCCL_BUFFSIZE_EP is too SMALL, NEEDED_HCCL_BUFFSIZE((a * 2) + epWorldSize * 1024) = "
        "445MB, actual CCL_BUFFSIZE=200MB."
    )
    assert "at least 223 " in ccutool.diagnose(plog(1, line).encode()).findings[0].advice


def test_an_a2s_warning_explains_only_a_later_failure():
    warned = plog(
        1,
        "HCCL_BUFFSIZE is too small, min required HCCL_BUFFSIZE (a) = 300MB, actual HCCL_BUFFSIZE "
        "= 200MB, k",
        level="WARNING",
    )
    assert ccutool.diagnose(warned.encode()).verdict == "unknown"
    diagnosis = ccutool.diagnose((warned + plog(1, "error code is 507014,", 9)).encode())
    assert (diagnosis.verdict, codes(diagnosis).count("buffer-too-small"), codes(diagnosis)[0]) == (
        "fault",
        1,
        "buffer-too-small",
    )
