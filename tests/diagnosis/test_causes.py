"""A small job for each cause. test_choices.py sets two causes against each other."""

import pytest
from answers import (
    CORE_EXCEPTION,
    answer,
    check_failed,
    cqe,
    exit_report,
    link_timeout,
    of_text,
    said,
)
from jobs import Job
from support import plog

ROOT_GAVE_UP = "topo exchange server get socket timeout! timeout[120 s]"
NO_ROOT = "topo exchange agent get socket timeout! timeout[120 s]"
NO_ANSWER = "receive msg length from fdhandle failed, ret[9]"
RING = {0: 1, 1: 2, 2: 3, 3: 0}


def test_the_end_of_a_chain(judge):
    assert answer(judge(Job().hang(2))) == ("fault", "wait-chain", [2])


def test_an_end_whose_logs_are_absent(judge):
    job = Job().hang(2)
    del job.lines[2, "run"]
    diagnosis = judge(job)
    assert (diagnosis.verdict, diagnosis.findings[0].job_ranks) == ("fault", [2])
    assert "not among the inputs" in said(diagnosis)


def test_an_end_that_waits_for_its_own_streams(judge):
    diagnosis = judge(Job().wait({0: 1, 2: 1, 3: 1, 1: "local"}))
    assert answer(diagnosis) == ("fault", "wait-chain", [1])
    assert "own streams" in said(diagnosis)


def test_a_loop(judge):
    assert answer(judge(Job().wait({0: 1, 1: 0, 2: 0, 3: 1}))) == ("fault", "wait-cycle", [0, 1])


def test_groups_used_in_different_orders(judge):
    job = Job(1, 4)
    job.wait({0: None, 1: None, 2: None}).time_out(3, None, group="tp0")
    assert answer(judge(job)) == ("fault", "wait-cycle", [3])


def test_the_one_member_that_never_timed_out(judge):
    assert answer(judge(Job().wait(dict.fromkeys([0, 1, 3])))) == ("fault", "silent-rank", [2])


def test_the_one_member_whose_logs_are_absent(judge):
    job = Job().wait(dict.fromkeys([0, 1, 3]))
    del job.lines[2, "run"]
    assert answer(judge(job)) == ("fault", "silent-rank", [2])


def test_when_all_time_out_nobody_is_blamed(judge):
    diagnosis = judge(Job().wait(dict.fromkeys(range(4))))
    assert answer(diagnosis) == ("unknown", "collective-timeout", [])
    assert "Every rank timed out" in diagnosis.findings[1].next_step


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("the doorbell page is unmapped", "own-error", "doorbell"),
        ("data type[float64] not supported, support range", "call-refused", "float64"),
        (CORE_EXCEPTION, "core-exception", "0x800000"),
        ("fftsplus sdma error", "copy-error", "SDMA"),
        ("CCU launch task failed, status=0x2, subStatus=0x2,", "ccu-failure", "0x02/0x02"),
        ("device_id=0, fault kernel_name=MatMulV2_ab_1, ", "not-communication", "MatMulV2"),
        ("sync failed, runtime result = 507054", "runtime-error", "ECC"),
    ],
)
def test_the_failure_of_the_rank_that_all_wait_for(judge, line, code, words):
    job = Job().hang(2)
    job.log(2, 590, line)
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", code, [2])
    assert words in said(diagnosis)
    assert [f.consequence for f in diagnosis.findings if f.code == "wait-chain"] == [True]


def test_a_killed_rank(judge):
    assert answer(judge(Job().hang(2), exit_report(2, -9))) == ("fault", "process-died", [2])


def test_the_minority_of_a_mismatch(judge):
    job = Job().wait({0: 1, 1: 2, 2: 3}, group="world_0", data="count[8],")
    job.time_out(3, 0, group="world_0", data="count[9],")
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "call-mismatch", [3])
    assert (diagnosis.findings[0].expected, diagnosis.findings[0].found) == ("8", "9")


def test_with_no_majority_the_ranks_that_are_behind(judge):
    job = Job().wait({0: 1, 1: 2}, group="world_0", data="index[8],")
    job.wait({2: 3, 3: 0}, group="world_0", data="index[7],")
    assert answer(judge(job)) == ("fault", "call-mismatch", [2, 3])


def test_a_late_call(judge):
    job = Job().wait({0: 1, 1: 2, 2: 3}, group="world_0", called=600)
    job.time_out(3, 0, 1300, group="world_0", called=1000)
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "late-rank", [3])
    assert "400 s after" in said(diagnosis)


def test_a_call_within_the_timeout_is_not_late(judge):
    job = Job().wait({0: 1, 1: 2, 2: 3}, group="world_0", called=600)
    job.time_out(3, 0, 1100, group="world_0", called=800)
    assert answer(judge(job)) == ("fault", "wait-cycle", [0, 1, 2, 3])


def test_a_late_link(judge):
    job = Job(1, 2).with_addresses()
    link_timeout(job, 0, 1, 200)
    link_timeout(job, 1, 0, 500)
    assert answer(judge(job)) == ("fault", "late-rank", [1])


def test_the_minority_of_a_parameter_check(judge):
    job = Job()
    for rank in (0, 1, 3):
        check_failed(job, rank, 2, 4096, 8192)
    check_failed(job, 2, 0, 8192, 4096)
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "parameter-mismatch", [2])
    assert (diagnosis.findings[0].expected, diagnosis.findings[0].found) == (4096, 8192)


def test_two_ranks_that_disagree_are_both_named(judge):
    job = Job(1, 2)
    check_failed(job, 0, 1, 4096, 8192)
    assert answer(judge(job)) == ("fault", "parameter-mismatch", [0, 1])


@pytest.mark.parametrize(("usual", "odd"), [("ENABLE", "DISABLE"), ("DISABLE", "ENABLE")])
def test_the_minority_in_tls(judge, usual, odd):
    job = Job().with_addresses()
    for rank, peer in RING.items():
        link_timeout(job, rank, peer, tls=odd if rank == 1 else usual)
    assert answer(judge(job)) == ("fault", "tls-mismatch", [1])


def test_tls_does_not_matter_once_the_links_are_up(judge):
    job = Job().hang(2)
    for rank in job.ranks:
        job.log(rank, 1, f"TLS SWITCH ({int(rank != 0)})", "INFO")
    assert answer(judge(job)) == ("fault", "wait-chain", [2])


def test_the_roots_lists_of_tls(judge):
    job = Job().with_addresses()
    lists = "enabled tls:[192.0.2.1/0,1];[192.0.2.2/0]; rankList for disabled tls:[192.0.2.2/1];"
    job.log(0, 20, f"rankList for {lists}")
    assert answer(judge(job)) == ("fault", "tls-mismatch", [3])


@pytest.mark.parametrize(("pods", "code"), [("12", "bad-setting"), ("11", "wait-cycle")])
def test_one_logical_pod_over_two_physical_ones(judge, pods, code):
    job = Job(2, 1).with_addresses()
    for rank, pod in enumerate(pods):
        link_timeout(job, rank, 1 - rank)
        job.log(rank, 200, f"nicType[VNIC_TYPE], logicSuperPodId[p], phySuperPodId[{pod}].")
    assert answer(judge(job))[:2] == ("fault", code)


def test_the_address_that_every_cqe_has(judge):
    job = Job().with_addresses().wait(RING, group="world_0")
    for rank in (0, 1):
        cqe(job, rank, 3, 610)
    assert answer(judge(job)) == ("fault", "error-cqe", [3])


def test_both_ends_of_a_lone_cqe(judge):
    job = Job().with_addresses()
    cqe(job, 0, 3, 610)
    assert answer(judge(job)) == ("fault", "error-cqe", [0, 3])


@pytest.mark.parametrize(
    ("reports", "culprit"),
    [
        ([(3, "LOST", 500), (1, "STUCK", 700)], 3),
        ([(3, "LOST", 500), (1, "STUCK", 530)], 1),
        ([(3, "STUCK", 500), (1, "CQE ERROR", 530)], 1),
        ([(3, "LOST", 500), (1, "LOST", 530)], 3),
    ],
)
def test_the_heartbeats_earliest_and_gravest_report(judge, reports, culprit):
    job = Job().with_addresses()
    for suspect, state, second in reports:
        job.report(0, suspect, state, second)
    assert answer(judge(job)) == ("fault", "suspect-device", [culprit])


def starting(entries, timeouts):
    """Four ranks that make their first group. `entries` says when each began."""
    job = Job(joins=False)
    for rank, second in entries.items():
        job.enter(rank, second)
    for rank, line in timeouts.items():
        job.log(rank, entries[rank] + 120, line)
    return job


def test_a_rank_that_never_began_to_join(judge):
    job = starting({0: 1, 1: 1, 3: 1}, {0: ROOT_GAVE_UP, 1: NO_ANSWER, 3: NO_ANSWER})
    del job.lines[2, "run"]
    assert answer(judge(job)) == ("fault", "never-connected", [2])


def test_the_ranks_that_the_root_does_not_list(judge):
    job = starting(dict.fromkeys(range(4), 1), {0: ROOT_GAVE_UP})
    job.log(0, 121, "need connect rankNum is [4]")
    job.log(0, 121, "connected rankinfo[LINE 0]: [0000000000000000],[0000000000000002];")
    assert answer(judge(job)) == ("fault", "never-connected", [1, 3])


def test_a_rank_that_joined_late(judge):
    timeouts = {0: ROOT_GAVE_UP, 1: NO_ANSWER, 2: NO_ROOT, 3: NO_ANSWER}
    diagnosis = judge(starting({0: 1, 1: 1, 2: 191, 3: 1}, timeouts))
    assert answer(diagnosis) == ("fault", "late-rank", [2])
    assert "190 s after" in said(diagnosis)


def test_a_host_that_cannot_reach_the_root(judge):
    timeouts = {0: ROOT_GAVE_UP, 1: NO_ANSWER, 2: NO_ROOT, 3: NO_ROOT}
    diagnosis = judge(starting(dict.fromkeys(range(4), 1), timeouts))
    assert answer(diagnosis) == ("fault", "never-connected", [2, 3])
    assert "could not reach the root" in said(diagnosis)


def test_when_all_entered_in_time_the_root_is_suspected(judge):
    timeouts = {0: ROOT_GAVE_UP} | dict.fromkeys([1, 2, 3], NO_ANSWER)
    diagnosis = judge(starting(dict.fromkeys(range(4), 1), timeouts))
    assert answer(diagnosis)[1:] == ("never-connected", [0])


def test_a_process_that_failed_before_it_logged_its_rank(judge):
    job = starting({0: 1, 1: 1, 3: 1}, {0: ROOT_GAVE_UP, 1: NO_ANSWER, 3: NO_ANSWER})
    job.log(2, 1, "HCCL_RDMA_SL[1000] is invalid. except: [0, 7]")
    assert answer(judge(job)) == ("fault", "bad-setting", [2])


def test_a_late_entry_leads_before_any_timeout(judge):
    assert answer(judge(starting({0: 1, 1: 1, 2: 191, 3: 1}, {}))) == ("unknown", "late-rank", [2])


def test_calls_of_one_group_on_two_streams(judge):
    job = Job()
    for stream in (4, 5):
        job.log(1, 50, f"Entry-HcclAllReduce: tag[AllReduce_tp0], streamId[{stream}],", "INFO")
    assert answer(judge(job)) == ("unknown", "two-streams", [1])


def test_kernels_that_compete_for_vector_cores():
    kernels = ("aiv_all_gather_int32_t", "MoeDistributeDispatchV2_ab_1")
    lines = [plog(n, f"device_id={n}, fault kernel_name={k}, ") for n, k in enumerate(kernels)]
    assert answer(of_text(*lines)).code == "vector-core-conflict"


def test_a_link_that_a_line_names_by_its_devices():
    line = "srcRank (server a, device ID 1) fails to connect to dstRank (server b, device ID 0)."
    diagnosis = of_text(plog(1, line))
    assert answer(diagnosis)[1:] == ("link-failure", [])
    assert "could not link to b device 0" in said(diagnosis)


def test_a_port_that_is_down_explains_a_failure_to_listen(judge):
    job = Job()
    job.log(1, 50, "socket type[1], listen on ip[198.51.100.1] and specific port[16666] fail.")
    job.log(1, 51, "rdma init failed because RoCE link status is down")
    assert answer(judge(job)) == ("fault", "port-down", [1])


def test_a_cause_that_blames_another_rank_than_its_writer(judge):
    job = Job()
    job.log(0, 50, "[RanktableCheck]rank[3] device ip family[2] is not same as others[10].")
    assert answer(judge(job)) == ("fault", "bad-rank-table", [3])


def test_a_cause_that_blames_nobody(judge):
    job = Job()
    job.log(0, 50, "load file[/job/ranks.json] to json fail. please check json file!")
    assert answer(judge(job)) == ("fault", "bad-rank-table", [])


def ccu_wait(job, rank, body):
    job.log(rank, 900, "CCU launch task failed, status=0x9, subStatus=0x2,")
    job.log(rank, 900, "[InstrId[7]: dieId[0], missionId[1], missionError[A(0x09), B(0x02)]]")
    job.log(rank, 900, f"[InstrId[7]: {body}]")
    job.log(rank, 900, "[InstrId[5]: Wait, Use sem[3], semValue[0x0000], mask[0x0001], rankId[0]]")


@pytest.mark.parametrize(
    "body",
    [
        "Wait, Use sem[3], semValue[0x0000], mask[0x0004], rankId[2]",
        "Wait Group, Use sem[3], semValue[0x000b], mask[0x000f], rankIds[0, 1, 2, 3]",
        "Wait Group, Use sem[3], semValue[0x0010], mask[0x0030], rankIds[1, 2]",
    ],
)
def test_only_the_instruction_that_a_ccu_is_stuck_in_counts(judge, body):
    job = Job(1, 4)
    for rank in (0, 1, 3):
        ccu_wait(job, rank, body)
    assert answer(judge(job)) == ("fault", "wait-chain", [2])


def test_a_ccu_that_polls_for_a_message_that_the_others_have(judge):
    job = Job(1, 4)
    for rank in (0, 1, 3):
        job.log(rank, 900, "RPC MsgId[1], xnMsg=[3000306, 1000, 2000]")
        ccu_wait(job, rank, "Wait, Use sem[3], semValue[0x0000], mask[0x0004], rankId[2]")
    ccu_wait(job, 2, "CcuErrorType[CcuErrorType::DEFAULT]")
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "wait-chain", [2])
    assert "never committed message 1" in said(diagnosis)
