"""One job for each choice between two candidates."""

import pytest
from answers import CORE_EXCEPTION, answer, check_failed, cqe, exit_report, link_timeout, said
from jobs import Job
from support import GOOD, hang, hccl, logs, plog

import ccutool

HARMLESS = "ioctl failed, errno 22, the call will be tried again"
OUT_OF_MEMORY = "NPU out of memory. Tried to allocate 2 GiB"
STAR = {0: 2, 1: 2, 3: 2}


def star(**options):
    """Everybody waits for rank 2, in the group of the whole job."""
    job = Job(**options)
    return job.wait(STAR, group=job.world)


def outcomes(diagnosis):
    return [(each["outcome"], each["ranks"]) for each in diagnosis.record(why=True)["candidates"]]


def test_an_error_that_no_wait_leads_to_is_unrelated(judge):
    job = Job().wait({0: 2, 1: 0})
    job.log(3, 700, HARMLESS)
    job.wait({3: 2})
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "wait-chain", [2])
    assert not any(HARMLESS in finding.message for finding in diagnosis.findings)


def test_a_bystanders_error_is_neither_cause_nor_consequence(judge):
    job = Job(1, 4).wait({0: 2, 1: 2})
    job.log(3, 100, HARMLESS)
    diagnosis = judge(job)
    (other,) = [finding for finding in diagnosis.findings if HARMLESS in finding.message]
    assert answer(diagnosis) == ("fault", "wait-chain", [2])
    assert (other.severity, other.consequence) == ("warning", False)
    assert outcomes(diagnosis) == [("verdict", [2]), ("unrelated", [3])]


def test_the_ends_own_error_beats_its_silence(judge):
    job = star()
    job.log(2, 590, HARMLESS)
    assert answer(judge(job)) == ("fault", "own-error", [2])


def test_an_error_long_before_the_stuck_call_only_places_the_end(judge):
    job = Job().wait(STAR, second=5000)
    job.log(2, 100, HARMLESS)
    diagnosis = judge(job)
    assert (diagnosis.verdict, diagnosis.findings[0].job_ranks) == ("fault", [2])
    assert {each["ground"] for each in diagnosis.record(why=True)["candidates"]} == {"position"}


def test_a_stated_cause_beats_an_earlier_unknown_line(judge):
    job = star()
    job.log(2, 500, HARMLESS)
    job.log(2, 590, OUT_OF_MEMORY)
    assert answer(judge(job)) == ("fault", "not-communication", [2])


def test_the_ends_error_beats_its_exit(judge):
    job = star()
    job.log(2, 590, OUT_OF_MEMORY)
    assert answer(judge(job, exit_report(2, 1))) == ("fault", "not-communication", [2])


def test_the_ends_exit_beats_its_silence(judge):
    assert answer(judge(star(), exit_report(2, -9))) == ("fault", "process-died", [2])


def test_a_victims_exit_is_no_cause(judge):
    assert answer(judge(star(), exit_report(0, -6))) == ("fault", "wait-chain", [2])


def test_a_report_about_the_end_beats_its_silence(judge):
    job = star().with_addresses()
    job.report(0, 2, "LOST", 620)
    assert answer(judge(job)) == ("fault", "suspect-device", [2])


def test_a_victim_reported_lost_after_its_timeout_is_no_suspect(judge):
    job = star().with_addresses()
    job.report(1, 0, "LOST", 960)
    assert answer(judge(job)) == ("fault", "wait-chain", [2])


def test_a_rank_reported_stuck_that_waits_for_another_is_no_suspect(judge):
    job = star().with_addresses()
    job.report(1, 0, "STUCK", 800)
    assert answer(judge(job)) == ("fault", "wait-chain", [2])


@pytest.mark.parametrize(("later", "culprit"), [(30, 1), (300, 3)])
def test_within_a_minute_the_graver_report_leads_and_else_the_earlier(judge, later, culprit):
    job = Job().with_addresses()
    job.report(0, 3, "LOST", 100)
    job.report(0, 1, "STUCK", 100 + later)
    assert answer(judge(job)) == ("fault", "suspect-device", [culprit])


def test_two_silent_ends_are_rivals(judge):
    diagnosis = judge(Job().wait({0: 1, 2: 3}))
    assert diagnosis.verdict == "unknown"
    assert outcomes(diagnosis) == [("unproved", [1]), ("rival", [3])]
    assert "rank 3" in said(diagnosis) and "py-spy" in said(diagnosis)


def test_a_death_explains_another_silent_end_on_its_host(judge):
    job = Job(1, 4).wait({0: 1, 2: 3})
    job.log(3, 590, OUT_OF_MEMORY)
    assert answer(judge(job)) == ("fault", "not-communication", [3])


def test_a_death_on_another_host_rivals_a_silent_end(judge):
    job = Job().wait({0: 1, 2: 0})
    job.log(3, 590, OUT_OF_MEMORY)
    diagnosis = judge(job)
    assert (diagnosis.verdict, outcomes(diagnosis)) == (
        "unknown",
        [("unproved", [1]), ("rival", [3])],
    )


def test_of_two_deaths_the_earlier_leads(judge):
    job = Job().wait({0: 1, 2: 3})
    job.log(1, 590, OUT_OF_MEMORY)
    job.log(3, 500, CORE_EXCEPTION)
    assert answer(judge(job)) == ("fault", "core-exception", [3])


def test_a_loop_outranks_an_end_whose_logs_are_absent(judge):
    job = Job().wait({0: 1, 1: 0, 2: 3})
    del job.lines[3, "run"]
    assert answer(judge(job)) == ("fault", "wait-cycle", [0, 1])


def test_a_late_call_explains_a_loop(judge):
    job = Job(1, 2)
    job.time_out(0, 1, second=900, called=600)
    job.time_out(1, 0, second=1400, called=1100)
    assert answer(judge(job)) == ("fault", "late-rank", [1])


def test_a_call_within_the_timeout_is_not_late(judge):
    job = Job(1, 2)
    job.time_out(0, 1, second=900, called=600)
    job.time_out(1, 0, second=1100, called=800)
    assert answer(judge(job)) == ("fault", "wait-cycle", [0, 1])


def test_a_disagreement_leads_although_its_rank_waits(judge):
    job = Job(1, 4)
    for rank in job.ranks:
        job.time_out(rank, (rank + 1) % 4, data=f"count[{9 if rank == 1 else 8}]")
    assert answer(judge(job)) == ("fault", "call-mismatch", [1])


def test_ranks_in_different_calls_are_no_mismatch_behind_a_silent_rank(judge):
    job = Job(1, 4)
    for rank, index in ((0, 5), (1, 5), (3, 6)):
        job.time_out(rank, 2, data=f"index[{index}], count[8]")
    assert answer(judge(job)) == ("fault", "wait-chain", [2])


def test_a_failed_check_blames_the_minority(judge):
    job = Job(1, 4)
    for rank in (0, 1, 2):
        check_failed(job, rank, 3, 8, 16)
    assert answer(judge(job)) == ("fault", "parameter-mismatch", [3])


def test_tls_beats_the_loop_that_it_causes(judge):
    job = Job(1, 4)
    for rank in job.ranks:
        link_timeout(job, rank, 0 if rank == 3 else 3, tls="DISABLE" if rank == 1 else "ENABLE")
    assert answer(judge(job)) == ("fault", "tls-mismatch", [1])


def test_a_cqe_after_its_peers_death_is_an_echo(judge):
    job = Job().with_addresses()
    job.log(2, 100, OUT_OF_MEMORY)
    cqe(job, 0, 2, 130)
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "not-communication", [2])
    assert "error-cqe" not in [finding.code for finding in diagnosis.findings]


def test_a_cqe_before_a_death_is_the_cause(judge):
    job = Job().with_addresses()
    cqe(job, 0, 2, 100)
    job.log(2, 130, OUT_OF_MEMORY)
    assert answer(judge(job))[:2] == ("fault", "error-cqe")


def test_a_host_without_debug_logs_is_not_blamed_for_its_silence(judge):
    diagnosis = judge(Job().wait({0: 2, 1: 0}))
    assert (diagnosis.verdict, "debug" in said(diagnosis)) == ("unknown", True)


def test_a_rank_whose_log_is_cut_in_a_header_is_not_blamed(judge, tmp_path):
    star().write(tmp_path)
    cut = tmp_path / "node1/debug/plog/plog-1002_20260314090000000.log"
    cut.write_text("[ERROR] HCCL(1002,pyth")
    assert ccutool.diagnose(tmp_path).verdict == "unknown"


def test_an_end_that_timed_out_too_is_in_job_ranks():
    peerless = plog(1, "(PID:1, Device:1, RankID:1) rtStreamSynchronize [stream sync timeout]")
    waits = plog(2, "[rank0]type:NOTIFY WAIT, localRank:0, remoteRank:1, taskId:7")
    assert answer(ccutool.diagnose((peerless + waits).encode())) == ("unknown", "wait-chain", [1])


def test_an_error_that_nearly_all_logged_long_before_is_noise(judge):
    job = Job(1, 5).wait(dict.fromkeys([0, 1, 3, 4], 2))
    for rank in job.ranks:
        job.log(rank, 50, HARMLESS)
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "wait-chain", [2])
    assert [each["rule"] for each in diagnosis.record(why=True)["set_aside"]] == ["noise"]


def test_an_error_after_the_timeouts_is_no_cause(judge):
    job = star()
    job.log(2, 1200, HARMLESS)
    assert answer(judge(job)) == ("fault", "wait-chain", [2])


def test_an_error_before_a_successful_initialisation_is_outlived(judge):
    job = star()
    job.log(2, 0, OUT_OF_MEMORY)
    assert answer(judge(job)) == ("fault", "wait-chain", [2])


def test_an_error_before_a_later_call_is_outlived(judge):
    job = star()
    job.log(2, 400, OUT_OF_MEMORY)
    job.log(2, 500, "Entry-HcclAllReduce: tag[AllReduce_tp1], streamId[7]", "INFO")
    assert answer(judge(job)) == ("fault", "wait-chain", [2])


def test_a_suspicion_comes_after_a_silent_end(judge):
    job = star()
    for stream in (7, 8):
        job.log(0, 500, f"Entry-HcclAllReduce: tag[AllReduce_tp0], streamId[{stream}]", "INFO")
    assert answer(judge(job)) == ("fault", "wait-chain", [2])


def test_an_earlier_runs_rank_count_shows_a_missing_dump(put, tmp_path):
    stalled = hccl(GOOD, 4, faults=[{"fault": "stall-link", "slot": 1}])
    for day, result, ranks in ((1, hang(), range(4)), (9, stalled, range(3))):
        for rank in ranks:
            text = logs(result)[rank].replace("1970-01-01", f"2026-03-0{day}")
            put(f"device-{rank}/device-{day}{rank}_2026030{day}000000000.log", text)
    diagnosis = ccutool.diagnose(tmp_path)
    assert answer(diagnosis) == ("fault", "missing-rank", [3])
    assert any("an earlier run had 4" in finding.message for finding in diagnosis.findings)
