"""Lines as HCCL and the runtime print them today, on the 950 above all."""

import pytest
from answers import CORE_EXCEPTION, answer, of_text, said
from jobs import Job
from support import plog

import ccutool
from ccutool.formats.ccu import xn

KILLED = "fusion CCU Launch task status=0x9, subStatus=0x2, device_id=0,"
GATHER, SCATTER = "3000306, 1000, 2000, 0, 2000, 0, 0, 20000000000, 2000", "3000307, 1000, 2000"


def fused(job, rank, step, *messages):
    """The rank's CCU is killed at `step`. Each message is its words and its two flags."""
    job.log(rank, 900, KILLED)
    for slot, (words, queued, done) in enumerate(messages):
        job.log(rank, 900, f"msgId[{slot}]: waitCke=[{queued}], setCke=[{done}], xnAddr=[0x1]")
        job.log(rank, 900, f"RPC MsgId[{slot}], xnMsg=[{words}, 0, 0]")
    job.log(rank, 900, f"[InstrId[7]: {step}]")


def waits_for(peer):
    return f"Wait, Use sem[1], semValue[0x0000], mask[0x0001], rankId[{peer}]"


def test_a_fused_kernels_peer_counts_in_the_smallest_group_of_its_waiters(judge):
    job = Job(2, 4)
    for rank in (4, 5, 7):
        fused(job, rank, waits_for(2))
    assert answer(judge(job)) == ("fault", "wait-chain", [6])


def test_ccu_messages_are_compared(judge):
    job = Job(1, 4)
    for rank in job.ranks:
        fused(job, rank, waits_for(0 if rank else 2), (SCATTER if rank == 3 else GATHER, 0, 0))
    diagnosis = judge(job)
    assert answer(diagnosis) == ("fault", "call-mismatch", [3])
    assert "reduce_scatter, against allgather" in said(diagnosis)


def test_a_slot_that_only_some_have_queued_is_not_compared(judge):
    job = Job(1, 4)
    for rank in job.ranks:
        later = (SCATTER, 1, 0) if rank == 3 else (GATHER, 0, 0)
        fused(job, rank, waits_for(0 if rank else 2), (GATHER, 0, 0), later)
    assert answer(judge(job)) == ("fault", "wait-cycle", [0, 2])


def test_idle_servers_wait_for_nobody(judge):
    job = Job(1, 2)
    for rank in job.ranks:
        fused(job, rank, "CcuErrorType[CcuErrorType::DEFAULT]", (GATHER, 0, 1))
    diagnosis = judge(job)
    assert answer(diagnosis) == ("unknown", "servers-idle", [])
    assert "finished message 0" in said(diagnosis)


def test_a_950s_link_timeout_names_its_peer(judge):
    job = Job(1, 4)
    for rank in (0, 1, 3):
        job.log(rank, 200, "WaitOpbasedTransportReady timeout, commId[tp0].")
        job.log(rank, 200, f"Linkdata info[rank[{rank}], rmtRank[2] linkData=LinkData")
    assert answer(judge(job)) == ("fault", "wait-chain", [2])


def test_a_timeout_that_no_table_knows_is_no_error_of_its_writer(judge):
    job = Job(1, 4)
    for rank in (0, 1, 3):
        job.log(rank, 200, "the doorbell's answer timed out, giving up")
    assert answer(judge(job)) == ("fault", "silent-rank", [2])
    assert answer(of_text(plog(1, "cannot set the timeout[7] of the doorbell"))).code == "own-error"


def test_a_failed_check_names_its_peer_within_the_group(judge):
    job = Job(2, 4)
    for rank in (4, 6, 7):
        check = "op information DataCount check fail. remoteRank[1] expectValue[8] remotePara[4]"
        job.log(rank, 100, check)
    assert answer(judge(job)) == ("fault", "parameter-mismatch", [5])


@pytest.mark.parametrize(
    "line",
    [
        "rank[1] device ip family[2] is not same as others[10].",
        "rankList for enabled tls: 0,2,3; rankList for disabled tls: 1; the end",
    ],
)
def test_a_rank_in_a_failed_start_counts_in_the_group_being_made(judge, line):
    job = Job(2, 4)
    job.groups["late"] = [4, 5, 6, 7]
    for rank in job.groups["late"]:
        job.enter(rank, 50, "late")
    job.log(4, 51, line)
    assert answer(judge(job)).ranks == [5]


def test_if_nobody_reaches_the_root_it_is_the_roots_host(judge):
    job = Job(1, 4, joins=False)
    for rank in job.ranks:
        job.enter(rank, 1)
        if rank:
            job.log(rank, 121, "get connected status socket timeout! timeout[120 s]")
    assert answer(judge(job)) == ("fault", "never-connected", [0])


def test_the_allocators_retry_cancels_only_its_own_failure(judge):
    job = Job().hang(2)
    job.log(2, 100, CORE_EXCEPTION)
    job.log(2, 101, "Get a block from the existing pool failed. This error log can be ignored.")
    assert answer(judge(job)) == ("fault", "core-exception", [2])
    retried = "Try to free cached blocks. This error log can be ignored."
    failed = plog(1, "rtMalloc failed, reason=[out of memory]") + plog(1, retried, 1)
    assert answer(of_text(failed)).code == "no-failure"


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["the error is aivec error, core id is 1, error code = 0x80, dump"], "exception 0x80"),
        (["CCU Launch task error status=0x5, subStatus=0, device_id=2,"], "0x05/0x00"),
        (["CCU Launch task error status=0x2, subStatus=0,", "local HBM UCE fault"], "hardware"),
        (["base information is taskType:[TaskParamType::TASK_SDMA]"], "SDMA copy failed"),
        (["Memory async copy failed, device_id=1, length=4096[FUNC:Get]"], "4096 bytes"),
        (["HCCL_BUFFSIZE_EP is too SMALL, need 300MB, available 200MB."], "HCCL_BUFFSIZE to at"),
        (["HCCL_BUFFSIZE is too SMALL, COUNT_OFFSET)=897MB, HCCL_BUFFSIZE=400MB."], "least 449"),
        (["[Step] sendrecv failed (step=1)"], "failed: sendrecv failed"),
        (["path /etc/qp is not a valid real path"], "could not read /etc/qp"),
        (["aclnnFoo or aclnnFooSize not in libopapi.so, or"], "libopapi.so lacks it"),
        (["connected p2p timeout, timeout:120 s. remote physic id:2."], "physical device 2"),
        (["cqe error status[12], remoteIP{server[192.0.2.2],deviceId[0],deviceIp[::8]}"], "0.2.2"),
        (
            [
                "topo exchange agent get socket timeout! timeout[90 s]",
                "connect server[::1 : 7] failed",
            ],
            "7 in 90 s",
        ),
    ],
)
def test_a_finding_keeps_what_its_lines_gave(lines, words):
    assert words in said(of_text(*(plog(1, line) for line in lines)))


def test_a_dump_of_another_operator_is_named(put):
    path = put("data-dump/0/mc2_exception_info_MegaMoe.2.8.20260314090000000", b"ZZZZ" + bytes(99))
    assert "dump of MegaMoe" in said(ccutool.diagnose(path))


@pytest.mark.parametrize(
    "words",
    [
        [20, 0x1000, 0x5000, 0x6000, *xn.go(8192, 20), 0x100000],
        [xn.FINALIZE, 0x1000, 0x2000],
        [0x3000306, 0x1000, 0x2000, 0, 8192, *xn.go(8192, 6), 7],
    ],
    ids=["half-alltoallv", "finalize-over-old-words", "a-tenth-word"],
)
def test_no_word_of_a_ccu_message_is_lost(words):
    data = xn.pack(words)
    assert (ccutool.encode(*ccutool.decode(data)), ccutool.verify(data)) == (data, [])


def test_bytes_that_may_be_v2_do_not_pass(cli, put, tmp_path):
    def verified(*lines):
        listing, binary = put("k.ccu", "\n".join(lines)), tmp_path / "k.bin"
        cli("encode", "--as", "instr", "--from", listing, "-o", binary)
        return [finding.code for finding in ccutool.verify(binary, kind="instr")]

    assert "version-unknown" in verified("x1 = arg0", "g2 = 4096")
    assert "version-unknown" not in verified("x1 = 7", "g2 = 4096")


def test_decode_warns_once_of_bytes_that_may_be_v2(cli, put, tmp_path):
    listing, binary = put("k.ccu", "x1 = arg0\ng2 = 4096"), tmp_path / "k.bin"
    cli("encode", "--as", "instr", "--from", listing, "-o", binary)
    assert cli("decode", "--as", "instr", binary).err.count("may be CCU v2") == 1


def test_the_ccu_algorithms_buffer(cli):
    shape = "--chip 950 --max-bs 512 --hidden 7168 --ep 8 --experts 64 --top-k 8 --algorithm ccu"
    (record,) = cli("buffsize", *shape.split(), "--json").records
    assert (record["needed_mb"], record["setting_mb"]) == (897, 449)
