"""Jobs on either side of a threshold, a tie-break or a rule's second condition."""

import gzip

import pytest
from answers import SYNC_TIMEOUT, answer, cqe, exit_report, link_timeout, said
from dumps import a3_context, header, window
from frozen import LOADING, MAIN, waiting, write_job
from jobs import Job
from support import CALL, GOOD, areas, codes, hang, hccl, logs

import ccutool

HARMLESS = "ioctl failed, errno 22, the call will be tried again"
UNMAPPED = "the doorbell page is unmapped"
OUT_OF_MEMORY = "NPU out of memory. Tried to allocate 2 GiB"
NAMELESS_CQE = "error cqe status: 0x15"
STAR = {0: 2, 1: 2, 3: 2}
HOUR, DAY = 3600, 86400


def star(second=900):
    """Everybody waits for rank 2, in the group of the whole job."""
    job = Job()
    return job.wait(STAR, group=job.world, second=second)


def set_aside(diagnosis):
    return {each["rule"] for each in diagnosis.record(why=True)["set_aside"]}


def put_window(put, rank, absent, stamp="20260314091500000", host=0):
    """Of a group of four."""
    name = f"mc2_exception_info_MoeDistributeDispatchV2.1.2.{stamp}.gz"
    data = gzip.compress(window(rank, 4, absent), 1)
    put(f"node{host}/extra-info/data-dump/{rank}/{name}", data)


def test_of_all_runs_an_earlier_fault_leads_a_later_unknown(tmp_path):
    Job().hang(1).write(tmp_path)
    Job(start=DAY).wait(dict.fromkeys(range(4))).write(tmp_path)
    assert ccutool.diagnose(tmp_path).verdict == "unknown"
    assert answer(ccutool.diagnose(tmp_path, run="all")) == ("fault", "wait-chain", [1])


def test_what_the_dumps_lack_comes_before_a_suspicion(judge, put):
    job = Job()
    for stream in (7, 8):
        job.log(0, 500, f"Entry-HcclAllReduce: tag[AllReduce_tp0], streamId[{stream}]", "INFO")
    suspicion = answer(judge(job.wait(dict.fromkeys(range(4))))).code
    put("rank0.bin", areas(hang())[0])
    diagnosis = judge(job)
    assert answer(diagnosis)[:2] == ("unknown", "insufficient-evidence")
    assert suspicion in codes(diagnosis)[1:]


def test_within_a_wave_a_graver_report_beats_a_more_frequent_one(judge):
    job = Job(1, 6).with_addresses()
    for reporter in (0, 1, 2):
        job.report(reporter, 5, "LOST", 100)
    job.report(3, 4, "STUCK", 110)
    assert answer(judge(job)) == ("fault", "suspect-device", [4])


@pytest.mark.parametrize(("size", "suspects"), [(7, [5, 6]), (6, [])])
def test_absent_members_are_suspects_only_if_under_a_third(judge, size, suspects):
    job = Job(1, size).wait(dict.fromkeys(range(size - 2)))
    for rank in job.ranks[-2:]:
        del job.lines[rank, "run"]
    verdict, code, ranks = answer(judge(job))
    assert (verdict, code == "silent-rank", ranks) == ("unknown", bool(suspects), suspects)


@pytest.mark.parametrize(
    ("later", "expected"), [(500, ("own-error", [2])), (700, ("error-cqe", [0]))]
)
def test_an_unknown_error_explains_a_nameless_cqe_for_ten_minutes(judge, later, expected):
    job = Job()
    job.log(2, 100, UNMAPPED)
    job.log(0, 100 + later, NAMELESS_CQE)
    assert answer(judge(job)) == ("fault", *expected)


def test_a_death_explains_a_nameless_cqe_however_late(judge):
    job = Job()
    job.log(2, 100, OUT_OF_MEMORY)
    job.log(0, 2000, NAMELESS_CQE)
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "not-communication", [2])
    assert "error-cqe" not in codes(diagnosis)


def test_an_unknown_error_explains_a_cqe_that_names_its_rank_however_late(judge):
    job = Job().with_addresses()
    job.log(2, 100, UNMAPPED)
    cqe(job, 0, 2, 2000)
    diagnosis = judge(job)
    assert (answer(diagnosis).ranks, "error-cqe" in codes(diagnosis)) == ([2], False)


def test_of_three_bouts_of_errors_the_last_is_quoted(judge):
    job = star(second=1500)
    job.log(2, 100, "cannot open the profiler's socket, ret[2]")
    job.log(2, 600, HARMLESS)
    job.log(2, 1190, UNMAPPED)
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "own-error", [2])
    assert UNMAPPED in said(diagnosis)


def test_of_one_bout_of_errors_the_first_is_quoted(judge):
    job = star()
    job.log(2, 590, UNMAPPED)
    job.log(2, 800, HARMLESS)
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "own-error", [2])
    assert UNMAPPED in said(diagnosis)


@pytest.mark.parametrize(("second", "is_outlived"), [(500, True), (700, False)])
def test_a_streams_timeout_outlives_errors_over_a_timeout_old(judge, second, is_outlived):
    job = Job()
    job.log(0, second, HARMLESS)
    for rank in STAR:
        job.log(rank, 900, SYNC_TIMEOUT)
    diagnosis = judge(job)
    assert ("outlived" in set_aside(diagnosis)) == is_outlived
    if is_outlived:
        assert answer(diagnosis) == ("fault", "silent-rank", [2])


@pytest.mark.parametrize(("second", "code"), [(50, "wait-chain"), (100, "own-error")])
def test_noise_before_a_links_timeout_goes_by_the_connect_timeout(judge, second, code):
    job = Job(1, 4)
    for rank in job.ranks:
        job.log(rank, second, HARMLESS)
    for rank in STAR:
        link_timeout(job, rank, 2, second=200)
    assert answer(judge(job)) == ("fault", code, [2])


def test_a_long_timeout_keeps_a_cause_in_its_hangs_incident(judge):
    job = star(second=600 + 3 * HOUR)
    for rank in job.ranks:
        job.log(rank, 1, "[HCCL_ENV] HCCL_EXEC_TIMEOUT set by environment to [10800.00]s", "INFO")
    job.log(2, 590, OUT_OF_MEMORY)
    assert answer(judge(job)) == ("fault", "not-communication", [2])


@pytest.mark.parametrize(("hours", "code"), [(1.9, "not-communication"), (2.1, "wait-chain")])
def test_a_pause_of_over_two_hours_ends_an_incident(judge, hours, code):
    job = star(second=590 + hours * HOUR)
    job.log(2, 590, OUT_OF_MEMORY)
    assert answer(judge(job)) == ("fault", code, [2])


@pytest.mark.parametrize(("other_port", "runs"), [(60000, 1), (60001, 2)])
def test_groups_of_one_name_with_different_roots_are_different_runs(judge, other_port, runs):
    job = Job(joins=False)
    for rank in job.ranks:
        root = f"host ip[192.0.2.1] port[{60000 if rank < 2 else other_port}]"
        entry = f"ranks[4], rank[{rank}], rootinfo: {root} nicDeploy[1] identifier[{job.world}]"
        job.log(rank, 1, f"Entry-HcclCommInitRootInfoInner:{entry}, deviceLogicId[{rank}]", "INFO")
    assert len(judge(job).record()["runs"]) == runs


@pytest.mark.parametrize(
    ("earlier", "code"), [([], "missing-commit"), ([*GOOD, "launch"], "missing-message")]
)
def test_an_unlike_message_that_never_ran_is_a_leftover_only_in_a_later_launch(earlier, code):
    other = CALL.replace("count=1024", "count=8")
    own = [] if earlier else [CALL]
    result = hccl([*earlier, f"{other} commit", "finalize"], 3, rank1=earlier + own)
    assert answer(ccutool.diagnose(*areas(result))) == ("fault", code, [1])


@pytest.mark.parametrize(("cut_rank", "verdict"), [(2, "unknown"), (3, "fault")])
def test_a_rank_whose_moe_dump_is_cut_is_not_blamed_as_absent(put, tmp_path, cut_rank, verdict):
    for rank in {0, 1, 3} - {cut_rank}:
        put_window(put, rank, [2])
    context = a3_context(cut_rank, 4, bytes(64), window(cut_rank, 4, [2]))
    folder = f"node0/extra-info/data-dump/{cut_rank}"
    whole = header(spaces=[len(context)]) + context
    put(f"{folder}/exception_info.1.2.20260314091500000", whole[:-1000])
    put(f"{folder}/MoeDistributeDispatchV2_ab_host.o", b"\x7fELF")
    diagnosis = ccutool.diagnose(tmp_path)
    assert answer(diagnosis) == (verdict, "missing-rank", [2])
    assert ("copy it again" in said(diagnosis)) == (verdict == "unknown")


@pytest.mark.parametrize(("writers", "is_noise"), [(4, True), (3, False)])
def test_noise_takes_four_in_five_processes(judge, writers, is_noise):
    job = Job(1, 5).wait(dict.fromkeys([0, 1, 3, 4], 2))
    for rank in range(writers):
        job.log(rank, 590, HARMLESS)
    code = "wait-chain" if is_noise else "own-error"
    assert answer(judge(job)) == ("fault", code, [2])


def test_an_error_that_all_logged_within_a_timeout_of_the_hang_is_no_noise(judge):
    job = star()
    for rank in job.ranks:
        job.log(rank, 610, HARMLESS)
    assert answer(judge(job)) == ("fault", "own-error", [2])


@pytest.mark.parametrize(("second", "ground"), [(290, "position"), (310, "error")])
def test_an_error_is_fresh_from_one_timeout_before_the_stuck_call(judge, second, ground):
    job = star()
    job.log(2, second, UNMAPPED)
    diagnosis = judge(job)
    lead = diagnosis.record(why=True)["candidates"][0]
    assert (diagnosis.verdict, answer(diagnosis).ranks) == ("fault", [2])
    assert lead["ground"] == ground


@pytest.mark.parametrize(("called", "code"), [(595, "not-communication"), (605, "wait-chain")])
def test_a_call_within_seconds_of_an_error_does_not_outlive_it(judge, called, code):
    job = star()
    job.log(2, 590, OUT_OF_MEMORY)
    job.log(2, called, "Entry-HcclAllReduce: tag[AllReduce_tp1], streamId[7]", "INFO")
    assert answer(judge(job)) == ("fault", code, [2])


@pytest.mark.parametrize(("later", "is_echo"), [(1, False), (2, True)])
def test_a_cqe_is_an_echo_only_over_a_second_after_its_peers_death(judge, later, is_echo):
    job = Job().with_addresses()
    job.log(2, 100, OUT_OF_MEMORY)
    cqe(job, 0, 2, 100 + later)
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "not-communication", [2])
    assert ("error-cqe" not in codes(diagnosis)) == is_echo


def test_a_death_does_not_explain_a_cqe_that_names_another_peer(judge):
    job = Job().with_addresses()
    job.log(3, 100, OUT_OF_MEMORY)
    cqe(job, 0, 2, 130)
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "not-communication", [3])
    assert "error-cqe" in codes(diagnosis)


@pytest.mark.parametrize(("second", "code"), [(940, "not-communication"), (1000, "wait-chain")])
def test_a_death_explains_its_hosts_silence_only_within_a_minute_of_the_timeouts(
    judge, second, code
):
    job = Job(1, 5).wait({0: 2, 1: 2, 3: 2})
    job.log(4, second, OUT_OF_MEMORY)
    assert answer(judge(job)) == ("fault", code, [2 if code == "wait-chain" else 4])


@pytest.mark.parametrize(("waiters", "verdict"), [([0, 1], "unknown"), ([0, 1, 3], "fault")])
def test_three_who_name_a_rank_outweigh_one_more_silent_rank(judge, waiters, verdict):
    job = Job(1, len(waiters) + 2).wait(dict.fromkeys(waiters, 2))
    assert answer(judge(job)) == (verdict, "wait-chain", [2])


def test_a_shells_status_for_sigkill_is_a_kill(judge):
    assert answer(judge(star(), exit_report(2, 137))) == ("fault", "process-died", [2])


def test_a_shells_status_for_sigterm_is_no_death(judge):
    assert answer(judge(star(), exit_report(2, 143))) == ("fault", "wait-chain", [2])


def test_a_reporter_that_repeats_itself_counts_once(judge):
    job = Job(1, 6).with_addresses()
    for second in (100, 101, 102):
        job.report(0, 4, "LOST", second)
    for reporter in (1, 2):
        job.report(reporter, 5, "LOST", 110)
    assert answer(judge(job)) == ("fault", "suspect-device", [5])


def test_a_send_on_another_stream_is_no_suspicion(judge):
    job = Job().wait(dict.fromkeys(range(4)))
    for stream in (7, 8):
        job.log(0, 500, f"Entry-HcclSend: tag[Send_tp0], streamId[{stream}]", "INFO")
    diagnosis = judge(job)
    assert (diagnosis.verdict, diagnosis.record(why=True)["candidates"]) == ("unknown", [])


@pytest.mark.parametrize(("offset", "is_assumed"), [(4, False), (6, True), (-6, True)])
def test_clocks_are_aligned_only_if_over_five_seconds_apart(judge, offset, is_assumed):
    diagnosis = judge(Job(offsets={1: offset}).hang(2))
    assert answer(diagnosis) == ("fault", "wait-chain", [2])
    assert ("assumed-clock" in codes(diagnosis)) == is_assumed


@pytest.mark.parametrize(("hour", "warned"), [("0945", False), ("1045", True)])
def test_hosts_whose_moe_dumps_are_over_an_hour_apart_are_doubted(put, tmp_path, hour, warned):
    for rank in (0, 1):
        put_window(put, rank, [2])
    put_window(put, 3, [2], f"20260314{hour}00000", host=1)
    diagnosis = ccutool.diagnose(tmp_path)
    assert answer(diagnosis) == ("fault", "missing-rank", [2])
    assert ("moe-doubt" in codes(diagnosis, "warning")) == warned


def test_a_stalled_link_is_not_blamed_on_one_ranks_word():
    stalled = hccl(GOOD, 4, faults=[{"fault": "stall-link", "slot": 1}])
    assert answer(ccutool.diagnose(*areas(stalled)))[:2] == ("fault", "transport-stall")
    assert answer(ccutool.diagnose(areas(stalled)[0]))[:2] == ("unknown", "insufficient-evidence")


def test_a_dump_that_lost_a_later_slots_line_still_counts(put, tmp_path):
    stalled = hccl(GOOD[:1] + GOOD[2:], 3, faults=[{"fault": "stall-link", "slot": 0}])
    for rank, log in enumerate(logs(stalled)):
        kept = [line for line in log.splitlines(True) if rank != 1 or "SendMsg[1]" not in line]
        put(f"rank{rank}.log", "".join(kept))
    assert answer(ccutool.diagnose(tmp_path))[:2] == ("fault", "transport-stall")


@pytest.mark.parametrize(("rate", "verdict"), [(60_000, "fault"), (70_000, "unknown")])
def test_a_rank_that_reads_only_a_trickle_is_stuck(tmp_path, rate, verdict):
    stacks = [waiting(), waiting(), LOADING, waiting()]
    write_job(tmp_path, stacks, rchar={2: lambda sample: 2 * rate * sample})
    diagnosis = ccutool.diagnose(tmp_path)
    assert (diagnosis.verdict, answer(diagnosis).ranks) == (verdict, [2])


def test_a_rank_in_the_kernel_whose_stack_moves_is_not_blocked(tmp_path):
    def working(sample):
        return [f"step (train.py:{40 + sample})", *MAIN]

    write_job(tmp_path, [working] * 4, state={2: "D"})
    diagnosis = ccutool.diagnose(tmp_path)
    assert (diagnosis.verdict, "blocked-io" in codes(diagnosis)) == ("ok", False)


def test_one_ranks_resume_ends_the_whole_jobs_incident(judge):
    job = Job().hang(1)
    job.log(0, 1000, "HcclCommResume:success, take time:[100]us, comm[tp0]", "INFO")
    job.wait(STAR, group=job.world, second=2000)
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "wait-chain", [2])
    assert [each["group"] for each in diagnosis.record()["waits"]] == [job.world]


@pytest.mark.parametrize(("jump", "is_new"), [(16, False), (17, True), (-1, True)])
def test_without_run_logs_a_jump_in_the_calls_numbers_ends_an_incident(judge, jump, is_new):
    job = Job(1, 4)
    job.lines.clear()
    job.wait(STAR, data="index[40], count[8]")
    job.wait(STAR, data=f"index[{40 + jump}], count[8]", second=2000)
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "wait-chain", [2])
    assert ("other-runs" in codes(diagnosis)) == is_new


def test_of_two_jobs_side_by_side_the_one_that_hung_is_judged(tmp_path):
    Job().hang(1).write(tmp_path / "a")
    other = Job(start=100, first_pid=2000)
    other.log(3, 2000, HARMLESS)
    other.write(tmp_path / "b")
    assert answer(ccutool.diagnose(tmp_path)) == ("fault", "wait-chain", [1])


def test_a_slow_workers_first_line_starts_no_new_launch():
    launcher = "1224 22:38:{}.000000 70 site-packages/torch/distributed/{}] {}\n".format
    banner = "Setting OMP_NUM_THREADS environment variable for each process to be 1 in default"
    worker = (
        "<frozen importlib._bootstrap>:241: DeprecationWarning: builtin type X has no module\n"
        'Traceback (most recent call last):\n  File "train.py", line 1, in <module>\n'
        "    import fast\nModuleNotFoundError: No module named 'fast'\n"
        "[ERROR] 2025-12-24-22:38:30 (PID:{}, Device:-1, RankID:-1) ERR99999 UNKNOWN exception\n"
    )
    text = "W" + launcher(24, "run.py:774", banner) + "".join(map(worker.format, (71, 72, 73)))
    text += worker.partition("\n")[0] + "\n"
    failed = "failed (exitcode: 1) local_rank: 0 (pid: 71) of binary: python"
    text += "E" + launcher(32, "elastic/multiprocessing/api.py:874", failed)
    diagnosis = ccutool.diagnose(text.encode())
    assert len(diagnosis.runs) <= 1
    assert "No module named 'fast'" in diagnosis.findings[0].message
