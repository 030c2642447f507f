"""A diagnosis denies nothing without evidence, and its advice follows the most specific line."""

import pickle

import pytest
from answers import answer, exit_report, of_text, said
from frozen import recorder
from support import plog

import ccutool
from ccutool.diagnosis.pasted import explain_line
from ccutool.logs.events import FAILURES, Kind
from ccutool.logs.knowledge import knowledge
from ccutool.rules.operators import operator_of

HASH = "0123456789abcdef" * 2
TRAP = "errorStr: timeout or trap error."
ASSERTION = "[ASSERT] /src/gather.h:137: Assertion `(val < size)' Index 77 out of range[0 50)!\n"


def core_fault(kernel, reason=TRAP, code=507014, error="0", rank=None, core=5):
    lines = [
        f"there is an exception of aivec error, core id is {core}, error code = {error}, dump "
        "info: pc start: 0x1000, current: 0x11c8, vec error info: 0",
        f"The extend info: {reason}",
        f"Aicore kernel execute failed, stream_id=2, task_id=7, fault kernel_name={kernel}, id=1",
        f"synchronize stream failed, runtime result = {code}",
    ]
    return "".join(line + "\n" if rank is None else f"[rank{rank}]: {line}\n" for line in lines)


def traceback(error, frame='"/job/train.py", line 3, in <module>', prefix=""):
    lines = ["Traceback (most recent call last):", f"  File {frame}", error]
    return "".join(f"{prefix}{line}\n" for line in lines)


@pytest.mark.parametrize(
    ("name", "operator"),
    [
        ("ring_allreduce_kernel", "ring_allreduce_kernel"),
        ("fused_add_1", "fused_add"),
        ("rms_fp16_kernel_0_mix_aic", "rms_fp16_kernel"),
        (f"Flash_Attention_{HASH}_high_performance_100_mix_aiv", "Flash_Attention"),
        ("MoeCombineV2_ND_ND_BF16_INT32_high_precision_10", "MoeCombineV2"),
        ("-1_0_1_trans_TransData_170", "TransData"),
        ("aiv_all_gather_bfloat16_t", "aiv_all_gather_bfloat16_t"),
    ],
)
def test_a_kernels_name_stays_whole(name, operator):
    assert operator_of(name) == operator


@pytest.mark.parametrize(
    ("kernel", "ranks", "verdict", "words"),
    [
        ("rms_norm_0", [0, 1], "fault", "does not communicate, at 0x1c8"),
        ("ring_allreduce_kernel", [0, 1], "unknown", "probably waiting for a peer"),
        ("exchange", [0, 1], "unknown", "Whether that kernel communicates is not known"),
        ("exchange", [None], "unknown", "0x1c8 past the kernel's start. With no sign of a second"),
    ],
)
def test_a_timeout_by_its_kernel(kernel, ranks, verdict, words):
    diagnosis = of_text(*(core_fault(kernel, rank=rank) for rank in ranks))
    assert (diagnosis.verdict, words in said(diagnosis)) == (verdict, True)


@pytest.mark.parametrize(
    ("kernel", "reason", "words"),
    [
        ("MoeDistributeCombine", "The DDR address of the MTE is out of range", "HCCL_BUFFSIZE"),
        ("scale", "The DDR address of the MTE is out of range", "left its tensors: check"),
        ("scale", "the ub address out of bounds", "unified buffer"),
        ("scale", "Illegal instruction, caused by unaligned UUB addresses", "32 bytes"),
    ],
)
def test_the_advice_follows_the_errors_text(kernel, reason, words):
    assert words in said(of_text(core_fault(kernel, f"errorStr: {reason}.", 507035, "0x10")))


def test_one_core_in_two_kernels_suggests_the_device():
    def twice(core):
        first = core_fault("a", "errorStr: bus error.", 507035, "0x10")
        return said(of_text(first, core_fault("b", "", 507035, "0x20", core=core)))

    assert ("suggests the device" in twice(5), "suggests the device" in twice(6)) == (True, False)


def test_an_assertion_is_the_cause_on_the_rank_that_trapped():
    waiting = core_fault("MoeDistributeDispatch", rank=0)
    diagnosis = of_text(ASSERTION, core_fault("lookup", code=507035, rank=1), waiting)
    assert (answer(diagnosis).ranks, "Index 77" in said(diagnosis)) == ([1], True)


def test_an_earlier_releases_signature_is_kept():
    record = of_text(core_fault("row_scale", "errorStr: bus error.", 507035, "0x10")).record()
    assert record["signature"].startswith("core-exception-")
    assert (
        record["former_signature"]
        == record["former_signatures"][0]
        == "not-communication-87f3f6daff"
    )


@pytest.mark.parametrize(
    "summary",
    [
        "make[2]: *** [CMakeFiles/a.dir/build.make:70: a.o] Error 1",
        "make: *** [Makefile:88: all] 错误 2",
        "ninja: build stopped: subcommand failed.",
        "========= 2 failed, 10 passed, 1 warning in 3.21s =========",
        "FAILED (failures=1)",
        "50% tests passed, 1 tests failed out of 2",
        "[  FAILED  ] 2 tests, listed below:",
        "test result: FAILED. 3 passed; 1 failed",
        "FAIL\texample.org/pkg\t0.01s",
    ],
)
def test_a_tools_summary_is_a_failure_and_yields_to_its_error(summary):
    assert "A build or its tests failed" in said(of_text(f"step 1 loss 2.5\n{summary}\n"))
    diagnosis = of_text(f"[ERROR] bad core ratio\n{summary}\n")
    assert (diagnosis.verdict, "core ratio" in said(diagnosis)) == ("fault", True)


@pytest.mark.parametrize(
    "summary", ["== 10 passed, 2 xfailed in 3s ==", "make: [a] Error 1 (ignored)"]
)
def test_a_summary_with_no_failure(summary):
    assert answer(of_text(f"step 1 loss 2.5\n{summary}\n")).code == "no-failure"


@pytest.mark.parametrize(
    "wrapper",
    [
        "ERROR 03-14 10:00:00 [a.py:1] Worker proc VllmWorker-1 died unexpectedly, shutting "
        "down.\n",
        traceback("RuntimeError: Engine core initialization failed. See root cause above."),
        "Process completed with exit code 1.\n",
        "1 failed in 900.1s\n",
    ],
)
def test_a_wrapper_changes_neither_answer_nor_signature(wrapper):
    waits = "".join(core_fault("MoeDistributeDispatch", rank=rank) for rank in range(4))
    for wrapped in (waits, traceback("ValueError: bad shape", prefix="[rank1]: ")):
        alone, both = of_text(wrapped), of_text(wrapped, wrapper)
        assert (answer(both), both.signature) == (answer(alone), alone.signature)


def test_a_killed_launcher_is_the_cause_only_if_no_worker_had_failed():
    killed = "run.sh: line 9:  3102 Killed                  torchrun train.py\n"
    assert answer(of_text("step 1 loss 2.5\n", killed)).code == "process-died"
    twice = traceback("NameError: name 'board' is not defined") * 2
    assert said(of_text(twice, killed)).startswith("Several processes failed: NameError")


def test_copies_of_an_error_that_are_signed_later():
    signed = "[ERROR] 2026-03-14-10:00:00 (PID:4{0}, Device:{0}, RankID:-1) ERR99999 UNKNOWN\n"
    text = traceback("ValueError: bad head size") * 3 + "".join(map(signed.format, range(3)))
    assert said(of_text(text)).startswith("Devices 0-2 failed")


@pytest.mark.parametrize(
    "line",
    [
        "/lib/libhccl.so(HcclCommInitRootInfo+0x200) [0x7f0000001200]",
        "wait event to be complete failed, runtime result = 507011",
        "The argument is invalid.Reason: rtGetDevMsg execution failed, the context is null.",
    ],
)
def test_a_line_with_no_reason_is_no_fault(line):
    assert of_text(plog(1, line)).verdict == "unknown"


def test_what_a_ray_worker_logs_is_a_fault_only_once_ray_reports():
    frame = '"/job/grade.py", line 8, in grade'
    caught = traceback("TypeError: cannot unpack", frame, "(Rollout pid=7) ")
    assert of_text(caught).verdict == "unknown"
    assert "cannot unpack" in said(ended := of_text(caught, exit_report(0, 1)))
    assert ended.verdict == "fault"


def test_only_a_processes_own_answers_outlive_its_error():
    answers = '192.0.2.7:41 - "POST /v1/chat HTTP/1.1" 200 OK\n' * 5
    error = "RuntimeError: NPU out of memory.\n"
    assert of_text(f"(Worker_TP0 pid=7) {error}", answers).verdict == "fault"
    assert answer(of_text(error, answers)).code == "no-failure"


def test_the_vendors_own_records_lead_over_a_pointer():
    record = (
        "[2026-03-14 10:00:00.2] [51] [28] [llm] [ERROR] [op.cpp:14] route fail, error:161002\n"
    )
    pointer = traceback("RuntimeError: Setup fail, enable log to find the first error.")
    assert said(of_text(record, pointer)).startswith("Pid 51 failed: route fail")
    section = "-----\n- Framework Error Message:\n-----\nMalloc device memory failed\n"
    pointer = traceback("RuntimeError: Init failed. The details refer to 'Ascend Error Message'.")
    assert "failed: Malloc device memory failed" in said(of_text(pointer, section))


def test_a_drivers_block_is_an_sdma_fault():
    block = (
        "DEVICE[3] PID[4100]:\nEXCEPTION STREAM:\n  Exception info:TGID=41, stream id=3\n"
        "  Message info[0]:RTS_HWTS: hwts sdma error, slot_id=29, stream_id=3\n"
    )
    warning = "[W compiler_depend.ts:409] Warning: NPU warning, error code is 507013[Error]:\n"
    for text in (block, block + warning):
        assert said(of_text(text)).startswith("An SDMA copy failed on device 3")


def test_a_socket_timeout_at_the_start_names_the_root():
    entry = (
        "Entry-HcclCommInitRootInfoInner:ranks[8], rank[3], host ip[192.0.2.1] port[60000] "
        "identifier[tp]"
    )
    text = plog(1, entry, level="INFO") + plog(1, "Wait timeout for sockets recv, timeout[120 s].")
    assert "192.0.2.1 port 60000" in said(of_text(text))


def test_a_frameworks_flag_needs_a_sign_of_it():
    line = "  what():  [enforce fail] op.preamble.length <= op.nbytes. 48 vs 24\n"
    sign = traceback("KeyError: 1", '"/lib/sglang/srt/scheduler.py", line 8, in run')
    assert "--disable-overlap" not in said(of_text(line))
    assert "--disable-overlap" in said(of_text(line, sign.replace("KeyError: 1", "EOFError")))


@pytest.mark.parametrize(("held", "words"), [("9.20", "something else"), ("57.20", "batch size")])
def test_out_of_memory_compares_what_the_job_holds(held, words):
    text = (
        "RuntimeError: NPU out of memory. Tried to allocate 320.00 MiB (NPU 2; 60.97 GiB total "
        f"capacity; 9.10 GiB already allocated; 12.00 MiB free; {held} GiB reserved in total)\n"
    )
    assert words in said(of_text(text))


TELLING = [known for known in knowledge().lines if known.kind in (*FAILURES, Kind.REMEDY)]


def test_explain_and_diagnose_know_the_same_lines():
    for known in TELLING:
        assert explain_line(known.example), known.name
        assert of_text(known.example).results[0].case.has_errors, known.name


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_recorder_in_any_protocol_and_an_uneven_call_that_finished(put, tmp_path, protocol):
    for rank in range(4):
        calls = [("reduce_scatter", 7 + (rank > 0), True), ("all_reduce", 4, False)]
        data = pickle.loads(recorder(calls[: 1 if rank == 2 else 2]))
        put(f"hccl_trace_rank_{rank}", pickle.dumps(data, protocol))
    assert ccutool.diagnose(tmp_path).findings[0].suspects == [2]


def test_a_tag_in_the_program_counter_is_no_part_of_the_offset():
    tagged = core_fault("rms_norm_0").replace("current: 0x11c8", "current: 0xa0000000000011c8")
    assert "at 0x1c8 " in said(of_text(tagged))
