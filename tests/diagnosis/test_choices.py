"""One job for each choice between two candidates."""

import pytest
from answers import CORE_EXCEPTION, answer, check_failed, cqe, exit_report, link_timeout, said
from jobs import Job
from support import GOOD, areas, hang, hccl, logs, plog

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
    assert "rank 3" in said(diagnosis) and "ccutool collect" in said(diagnosis)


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


def test_two_loops_are_no_rivals(judge):
    assert answer(judge(Job().wait({0: 1, 1: 0, 2: 3, 3: 2}))) == ("fault", "wait-cycle", [0, 1])


def test_a_memory_dump_is_of_the_latest_run_only(put, tmp_path):
    for start in (0, 9 * 86400):
        Job(start=start, first_pid=1000 + start).hang(1).write(tmp_path)
    for rank, area in enumerate(areas(hang())):
        put(f"rank{rank}.bin", area)
    assert answer(ccutool.diagnose(tmp_path)).code == "missing-commit"
    assert answer(ccutool.diagnose(tmp_path, run=1)) == ("fault", "wait-chain", [1])


def test_a_chosen_group_keeps_the_causes_that_have_none(tmp_path):
    job = Job().hang(2)
    job.log(2, 590, OUT_OF_MEMORY)
    diagnosis = ccutool.diagnose(job.write(tmp_path), group="tp1")
    assert answer(diagnosis) == ("fault", "not-communication", [2])


def test_a_proven_cause_beats_a_dump_that_shows_nothing(judge, put):
    put("rank0.bin", areas(hang())[0])
    job = Job()
    job.log(2, 590, OUT_OF_MEMORY)
    assert answer(judge(job)) == ("fault", "not-communication", [2])


def test_a_report_does_not_make_an_old_error_the_cause(judge):
    job = Job().with_addresses()
    job.log(2, 100, HARMLESS)
    job.report(0, 2, "LOST", 3000)
    assert answer(judge(job)) == ("fault", "suspect-device", [2])


def test_a_report_makes_a_fresh_error_the_cause(judge):
    job = Job().with_addresses()
    job.log(2, 2990, HARMLESS)
    job.report(0, 2, "LOST", 3000)
    assert answer(judge(job)) == ("fault", "own-error", [2])


def test_a_death_explains_a_silent_end_on_its_own_host(judge):
    job = Job(1, 4).wait({0: 2, 3: 0})
    job.log(1, 590, OUT_OF_MEMORY)
    assert answer(judge(job)) == ("fault", "not-communication", [1])


def test_the_absent_third_of_three(judge):
    job = Job(1, 3).wait(dict.fromkeys([0, 1]))
    del job.lines[2, "run"]
    assert answer(judge(job)) == ("fault", "silent-rank", [2])


def test_of_two_silent_members_the_one_that_is_named(judge):
    job = Job(1, 6)
    job.wait({0: None, 1: 4, 2: 4, 3: 4}, group=job.world)
    assert [ranks for _, ranks in outcomes(judge(job))] == [[4]]


def test_a_cqe_that_names_no_peer_does_not_move_the_blame(judge):
    job = Job().with_addresses()
    job.log(3, 99, "error cqe status: 0x15")
    for rank in (0, 1):
        cqe(job, rank, 2, 100)
    assert answer(judge(job)) == ("fault", "error-cqe", [2])


def test_a_late_joiner_is_not_suspected_of_another_timeout(judge):
    job = Job(1, 2)
    job.groups["late"] = [0, 1]
    job.enter(0, 50, "late")
    job.enter(1, 400, "late")
    assert "late-rank" not in [f.code for f in judge(job.wait({0: None, 1: None})).findings]


def test_an_error_beats_the_sigkill_after_it(judge):
    job = star()
    job.log(2, 590, OUT_OF_MEMORY)
    assert answer(judge(job, exit_report(2, -9))).code == "not-communication"


def test_the_most_reported_of_one_wave_leads(judge):
    job = Job(1, 6).with_addresses()
    for reporter, suspect in ((0, 4), (1, 5), (2, 5), (3, 5)):
        job.report(reporter, suspect, "LOST", 100 + reporter)
    assert answer(judge(job)).ranks == [5]


def test_a_small_buffer_does_not_explain_an_error_with_its_own_cause(judge):
    job = star()
    warning = "min required HCCL_BUFFSIZE (a) = 300MB, actual HCCL_BUFFSIZE = 200MB"
    job.log(0, 20, warning, "WARNING")
    assert answer(judge(job)).code == "buffer-too-small"
    job.log(2, 590, OUT_OF_MEMORY)
    assert answer(judge(job)).code == "not-communication"


def test_a_rank_that_was_held_up_in_another_group_is_not_late(judge):
    job = Job(1, 2)
    job.time_out(0, 1, second=900, called=600, group="tp0")
    job.time_out(1, 0, second=1000, called=700, group=job.world, call="Send")
    job.time_out(1, 0, second=1400, called=1100, group="tp0")
    assert answer(judge(job)).code == "wait-cycle"


def test_a_rank_reported_stuck_after_its_timeout_is_still_a_suspect(judge):
    job = Job().with_addresses().wait(dict.fromkeys(range(4)))
    job.report(0, 2, "STUCK", 950)
    assert answer(judge(job)) == ("fault", "suspect-device", [2])


def test_a_cqe_beside_a_ccus_timeout_is_that_timeout(judge):
    job = star()
    job.log(0, 900, "fusion CCU Launch task status=0x9, subStatus=0x2, device_id=0,")
    job.log(0, 900, "error cqe status: 0x15")
    assert answer(judge(job)) == ("fault", "wait-chain", [2])


def test_an_error_between_two_calls_is_outlived(judge):
    job = star()
    job.log(2, 400, OUT_OF_MEMORY)
    for second in (300, 500):
        job.log(2, second, "Entry-HcclAllReduce: tag[AllReduce_tp1], streamId[7]", "INFO")
    assert answer(judge(job)).code == "wait-chain"


@pytest.mark.parametrize("signal", [-1, -2, -15])
def test_a_signal_that_a_launcher_sends_is_no_death(judge, signal):
    assert answer(judge(star(), exit_report(2, signal))) == ("fault", "wait-chain", [2])


def test_a_cause_after_a_timeout_that_names_no_peer_counts(judge):
    job = Job().wait(dict.fromkeys(range(4)))
    job.log(2, 930, OUT_OF_MEMORY)
    assert answer(judge(job)).ranks == [2]


def test_a_cause_after_a_wait_for_a_named_peer_does_not(judge):
    job = star()
    job.log(0, 930, OUT_OF_MEMORY)
    assert answer(judge(job)) == ("fault", "wait-chain", [2])


def test_a_copys_other_end_is_not_awaited():
    task = "Task run failed, para information is src:[0x10], dst:[0x20], remote rank:[3]."
    assert ccutool.diagnose(plog(1, task).encode()).record()["waits"] == []


def test_a_mismatch_in_the_queues_is_proof_although_its_rank_waits(put, judge):
    odd = [line.replace("count=1024", "count=8") for line in GOOD]
    for rank, area in enumerate(areas(hccl(GOOD, 4, rank1=odd))):
        put(f"rank{rank}.bin", area)
    assert answer(judge(Job(1, 5).wait({1: 4}))) == ("fault", "count-mismatch", [1])


def test_one_more_silent_rank_may_be_the_one_that_the_end_waits_for(judge):
    assert answer(judge(Job(1, 4).wait({0: 1, 1: 2}))) == ("unknown", "wait-chain", [2])
