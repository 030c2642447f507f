import re

import pytest
from support import GOOD, codes, hccl, logs, plog

import ccutool
from ccutool.core import catalog
from ccutool.logs.events import Kind
from ccutool.logs.knowledge import knowledge


def waiting(rank, peer, tag="AllReduce_g", data="count[8], dataType[float32]", group="g"):
    bodies = (
        f"base information is taskType[Notify Wait], tag[{tag}], index[5].",
        f"para information is notify id:[0x1], stage:[0], remote rank:[{peer}].",
        f"groupRank information is group:[{group}], rankSize[8], rankId[{rank}].",
        f"opData information is deviceId[0], {data}.",
    )
    return "".join(plog(100 + rank, f"Task run failed, {body}", 30) for body in bodies)


def present(rank):
    return plog(
        100 + rank,
        f"Entry-HcclCommInitRootInfo:ranks[8], rank[{rank}], identifier[g], ",
        level="INFO",
    )


def diagnose(*texts):
    return ccutool.diagnose("".join(texts).encode())


def chains(diagnosis):
    return [(f.code, f.ranks) for f in diagnosis.findings if f.code.startswith(("wait-", "call-"))]


def test_ends_are_ordered_by_who_leads_there_and_absent_ones_last():
    edges = {0: 7, 1: 7, 2: 7, 3: 4, 5: 6, 8: 6}
    diagnosis = diagnose(present(4), present(6), *(waiting(*edge) for edge in edges.items()))
    assert chains(diagnosis) == [("wait-chain", [6]), ("wait-chain", [4]), ("wait-chain", [7])]


def test_a_loop_with_a_way_out_is_no_cycle():
    loop = waiting(0, 1), waiting(1, 0)
    assert chains(diagnose(*loop)) == [("wait-cycle", [0, 1])]
    assert chains(diagnose(*loop, waiting(1, 2))) == [("wait-chain", [2])]


def test_a_long_chain_is_drawn_short(cli, put):
    outcome = cli(
        "diagnose", put("all.log", "".join(waiting(rank, rank + 1) for rank in range(2000)))
    )
    assert (
        "0 -> 1 -> 2 -> 3 -> (1993 more) -> 1997 -> 1998 -> 1999 -> [2000] (no logs)"
        in outcome.text
    )


def test_waits_are_followed_across_groups():
    diagnosis = diagnose(waiting(0, 1), waiting(1, 0, "AllGather_h", group="h"))
    assert chains(diagnosis) == [("wait-cycle", [0, 1])]
    assert "across the groups g and h" in diagnosis.findings[0].message


@pytest.mark.parametrize(
    ("usual", "odd", "mismatch"),
    [
        ({}, {"data": "count[9], dataType[float32]"}, True),
        ({}, {"data": "count[8], dataType[int8]"}, True),
        ({}, {"tag": "AllReduce_gRingExecutor_device"}, False),
        ({}, {"tag": "SendRecv_g_2_0"}, False),
        (
            {"tag": "AlltoAllV_g"},
            {"tag": "AlltoAllV_g", "data": "count[9], dataType[float32]"},
            False,
        ),
    ],
)
def test_which_differences_are_a_mismatch(usual, odd, mismatch):
    first = chains(diagnose(waiting(0, 1, **usual), waiting(1, 2, **usual), waiting(2, 0, **odd)))[
        0
    ]
    assert first == (("call-mismatch", [2]) if mismatch else ("wait-cycle", [0, 1, 2]))


def test_without_a_majority_there_is_no_call_mismatch():
    diagnosis = diagnose(waiting(0, 1), waiting(1, 0, "Broadcast_g"))
    assert (codes(diagnosis)[0], diagnosis.findings[0].ranks) == ("calls-differ", [0, 1])


def test_the_end_of_a_chain_shows_its_own_error():
    diagnosis = diagnose(
        waiting(0, 1), present(1), plog(101, "NPU out of memory. Tried to allocate 2 GiB", 5)
    )
    cause, chain = diagnosis.findings[:2]
    assert (cause.code, cause.job_ranks, chain.consequence) == ("not-communication", [1], True)
    assert "failed with: NPU out of memory" in chain.message


def test_a_compute_fault_is_not_a_communication_fault():
    text = plog(
        1,
        "Aicore kernel execute failed, device_id=2, stream_id=1, task_id=4, fault "
        "kernel_name=MatMulV2_ab_1, ",
    )
    first = diagnose(text, "RuntimeError: error code is 507015\n").findings[0]
    assert (first.code, "MatMulV2" in first.message) == ("not-communication", True)


def test_only_codes_are_codes():
    text = plog(
        507014,
        "task_id=507015, pid 561002, ret = 9, EZ9999: x, hash=1E23456, errno[361001] return: "
        "107020",
    )
    assert diagnose(text).logs["codes"] == ["107020", "361001"]


def test_cut_numbers_and_warnings_name_nobody():
    assert diagnose(plog(1, "failed, device_id=1")).logs["devices"] == []
    assert diagnose("[rank4]:[W314 10:00:00.1 a.cpp:1] only a warning\n").logs["ranks"] == []


def logged(known):
    """An entry's example, at the level at which it is really logged."""
    if known.level in ("console", "output"):
        return known.example + "\n"
    return plog(1, known.example, level="ERROR" if known.level == "plog" else known.level.upper())


@pytest.mark.parametrize("known", knowledge().lines, ids=lambda known: known.name)
def test_each_known_line_is_recognised(known):
    filler = plog(1, "routine", level="INFO") * 50
    diagnosis = diagnose(filler, plog(1, "a", level="WARNING"), logged(known), filler)
    seen = {event.known for process in diagnosis.processes for event in process.events}
    assert (known in seen) == (known.kind != Kind.ADVICE)
    if known.message:
        assert known.code in codes(diagnosis)
        assert not re.search(r"{\w|<<|\?", diagnosis.findings[0].message)


@pytest.mark.parametrize(
    "body",
    [
        "multi groups include aiv alg, has aiv group count[1]",
        "Wait, Use sem[3], semValue[0x5], mask[0x5], rankId[2]",
        "[Rtsq] queryHead 3, queryTail 3.",
    ],
)
def test_harmless_forms_are_not_symptoms(body):
    assert diagnose(plog(1, body, level="INFO")).verdict == "unknown"
    assert not {"aiv-groups", "ccu-wait", "server-progress"} & set(codes(diagnose(plog(1, body))))


def test_a_heartbeat_in_the_run_log_is_enough():
    body = (
        "local rank [192.0.2.1/1]: crimer rank [192.0.2.2/2] status[LOST] by informer rank "
        "[192.0.2.3/3]"
    )
    diagnosis = diagnose(plog(1, body, level="INFO"))
    assert (diagnosis.verdict, diagnosis.findings[0].found) == ("fault", "192.0.2.2/2")


def test_a_ccus_remote_rank_is_not_followed():
    console = (
        "EI0002: [PID: 1] 2026-03-14-10:00:00.000.000 no record from remote rank: [3]. base "
        "information: [tag[a]].\n"
    )
    assert chains(diagnose(console)) == [("wait-chain", [3])]
    killed = plog(1, "fusion CCU Launch task status=0x9, subStatus=0x2, device_id=1,")
    assert chains(diagnose(killed, console)) == []


@pytest.mark.parametrize("code", catalog.code_tables()["runtime"])
def test_an_error_code_is_never_ok(code):
    finished = logs(hccl(GOOD, ranks=1))[0]
    assert diagnose(finished).verdict == "ok"
    diagnosis = diagnose(finished, f"{code}: failed, error code is {code}\n")
    listed = [] if code.endswith("9999") else [code]  # "inner error" tells nothing
    assert (diagnosis.logs["codes"], diagnosis.verdict != "ok") == (listed, True)


@pytest.mark.parametrize("outer", ["", "> ", "2026-03-14T10:00:00.123456Z ", "12: "])
def test_a_rank_behind_other_wrappers(outer):
    assert diagnose(f"{outer}[rank6]: RuntimeError: error code is 507014\n").logs["ranks"] == [6]


def test_routine_lines_in_another_case_still_give_ranks():
    for change in (str.upper, str.lower):
        assert diagnose(change(present(3))).logs["processes"][0]["rank"] == 3


def test_a_code_between_two_plain_results_is_kept():
    lines = (plog(1, f"the call failed, ret = {result}.") for result in (4, 507014, 4, 4))
    assert diagnose(*lines).logs["codes"] == ["507014"]


def test_two_codes_on_one_line_are_both_listed():
    line = "AclNN_Runtime_Error(EZ9903): rtKernelLaunch failed, return: 507015\n"
    assert diagnose(line).logs["codes"] == ["507015", "EZ9903"]


@pytest.mark.parametrize("known", knowledge().lines, ids=lambda known: known.name)
def test_no_number_is_too_long(known):
    line = logged(known)
    # All share one prefix, so it is tried with the first alone.
    start = 0 if known is knowledge().lines[0] else max(line.find(known.example), 0)
    for number in re.compile(r"\d+").finditer(line, start):
        text = line[: number.start()] + "7" * 5000 + line[number.end() :]
        assert diagnose(text).record(why=True)["verdict"] != "ok"


def test_claimed_sizes_are_not_walked():
    task = "Task run failed, groupRank information is group:[g{}], rankSize[65536], rankId[{}]."
    lines = (plog(rank, task.format(group, rank)) for group in range(30) for rank in range(6))
    diagnosis = diagnose(*lines)
    assert (diagnosis.verdict, len(diagnosis.results[0].graph.waiters) < 100) == ("unknown", True)
