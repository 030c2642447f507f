import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ALLTOALLV, CALL, GOOD, MESSAGE, areas, codes, content, hang, hccl, logs, plog

import ccutool
from ccutool.files.source import chunk_source
from ccutool.logs.folding import Policies, folded
from ccutool.logs.knowledge import knowledge
from ccutool.logs.select import Markers, Selection

RESULT = hccl([f"{ALLTOALLV} commit", f"{CALL} tiling=0x40", "finalize"], 2)
LOG = logs(RESULT)[0]
XOR = int.from_bytes(MESSAGE[60:], "little")
V0 = f"2,0,0x1000,0x2000,1024,0,3,0,0x5cdf123a,1,0,0,0,0,0,0,0,{XOR},"


def messages(source, **options):
    return [
        record for record in content(ccutool.decode(source, **options)) if record["kind"] != "area"
    ]


def test_a_queue_dump_gives_the_same_records_as_its_area():
    assert messages(LOG.encode()) == messages(areas(RESULT)[0], ranks=2)


def test_checksums_are_verified_from_logs():
    (finding,) = ccutool.verify(LOG.replace("dataCnt:1024", "dataCnt:1025").encode())
    assert (finding.code, finding.slot, finding.line) == ("torn-message", 1, 4)


@pytest.mark.parametrize(
    "body",
    [
        f"SendMsg[0]: {V0}",
        "ReadAddrMsg msgPos 0: Msg[version 0, commType 2, opType 0, sendBuffer 0x1000, "
        "recvBuffer 0x2000, dataCnt 1024, strideCount 0, "
        "hcclDataType 3, p2pSrcDestRankId 0, valid 1558123066, repeatCnt 1, everyTurnRsp 0, "
        "everyTurnWait 0, commDepGroupID 0, "
        f"commDepHandleID 0, selfHandleID 0, seqNum 0, xorCheck {XOR}]",
    ],
)
def test_other_message_forms(body):
    (record,) = messages(plog(1, body, level="INFO").encode())
    assert (ccutool.encode(record, raw=True), record["slot"]) == (MESSAGE, 0)


def test_two_positional_messages_and_a_retry():
    text = plog(
        1,
        f"[MC2] data is modified! rMsg:{V0} msg:{V0.replace('1024', '1')}, modifiedXor:1, "
        "origin_xor:2.",
    ).encode()
    assert [record["state"] for record in messages(text)] == ["pending", "corrupt"]
    assert codes(ccutool.verify(text)) == ["checksum-retry", "corrupt-message"]


def test_null_pointers_and_signed_ids():
    body = "SendMsg[0]: 101,0,(nil),(nil),0,0,0,0,0x5cdf123a,0,0,0,-1,255,4294967295,0,0,0,"
    (record,) = messages(plog(1, body).encode())
    assert [record[key] for key in ("send", "dep_group", "dep_handle", "handle")] == [
        "0x0",
        -1,
        -1,
        -1,
    ]


def test_a_positional_ext_has_no_checksum():
    (record,) = messages(
        plog(
            1,
            "Read extended message sendCounts:1,2, sendOffset:0,1, recvCounts:3,4, recvOffset:0,3,",
            level="INFO",
        ).encode()
    )
    assert (record["state"], record["recv_counts"]) == (None, [3, 4])


def test_xn_lines(cli):
    (made,) = cli("encode", "--ccu", "--rank=0", "--ranks=2", CALL, "--json").records
    line = plog(
        1,
        "[Mc2Compont:DisplayRPCMsg] RPC MsgId[3], "
        f"xnMsg=[{', '.join(w[2:] for w in made['xn'] + ['0x0'] * 49)}]",
    )
    (whole,) = ccutool.decode(line.encode())
    assert (whole["turn"], whole["xn"], whole["consistent"]) == (3, made["xn"], True)
    (cut,) = ccutool.decode(line[: line.index(", 2000") + 4].encode())
    assert (cut["xn"], cut["consistent"]) == (made["xn"][:2], None)


def test_a_cut_line_never_gives_a_value():
    lines, whole = LOG.splitlines(), messages(LOG.encode())
    for index in range(1, 6):
        for length in range(100, len(lines[index]), 3):
            text = "\n".join([*lines[:index], lines[index][:length], *lines[index + 1 :]]).encode()
            for record in messages(text):
                assert any(record.items() <= other.items() for other in whole), (index, length)
            if length > 125:
                assert "skipped-line" in codes(ccutool.verify(text)), (index, length)


@pytest.mark.parametrize(
    "wrapper",
    [
        "plog/a.log:12:",
        "[rank3]:",
        "(Worker_DP0_TP6 pid=77) ERROR 03-14 09:41:27 [w.py:9] ",
        "worker-1: \x1b[36m(train pid=5)\x1b[0m [rank0]: ",
    ],
)
def test_wrappers(wrapper):
    assert messages("".join(wrapper + line for line in LOG.splitlines(True)).encode()) == messages(
        LOG.encode()
    )


def test_interleaved_and_repeated_lines():
    first, second = logs(hang())[1:3]
    pairs = zip(first.splitlines(True), second.splitlines(True), strict=True)
    mixed = "".join(a + a + b.rstrip("\n") for a, b in pairs).replace("\n[ERROR]", "\n\n[ERROR]")
    assert messages(mixed.encode()) == messages((first + second).encode())


@given(st.randoms(use_true_random=True), st.sampled_from([1, 7, 4000, 300_000]))
def test_selection_equals_reading_every_line(chance, piece):
    kinds = [
        "[INFO] plain " + "x" * 900,
        "[INFO] a MARK b MARK",
        "[DEBUG] quiet",
        "[ERROR] e",
        "",
        "[INF",
    ]
    lines = chance.choices(
        kinds, [40, 1, 3, 1, 1, 1], k=chance.randrange(12 if piece < 10 else 700)
    )
    data = "\n".join(lines).encode()
    source = chunk_source("log", (data[at : at + piece] for at in range(0, len(data), piece)))
    wanted = [
        (n, line)
        for n, line in enumerate(lines, 1)
        if line and ("MARK" in line or not line.startswith(("[INFO]", "[DEBUG]")))
    ]
    picked = {
        n: raw.decode() for block in Selection(source, Markers(("MARK",))) for n, raw in block
    }
    assert picked.items() >= set(wanted)
    assert all(lines[n - 1] == text for n, text in picked.items() if text)


def test_a_dump_at_info_level_among_routine_lines():
    filler, log = plog(1, "routine", level="INFO") * 3000, logs(hccl(GOOD))[0]
    lines = log.replace("[ERROR]", "[INFO]").splitlines(True)
    text = "".join(line + filler * random.Random(n).randrange(2) for n, line in enumerate(lines))
    assert content(ccutool.decode(text.encode())) == content(ccutool.decode(log.encode()))


def test_no_marker_starts_like_a_piece_of_every_line():
    """The search stops wherever a marker's first four bytes occur."""
    prefix = "[INFO] RUNTIME(1000,python3):2026-03-14-09:00:00.000.250 [api_impl.cc:12]1000 "
    markers = knowledge().markers
    assert [one for one in (*markers.always, *markers.sampled) if one[:4] in prefix] == []


@pytest.mark.parametrize(
    "known",
    [known for known in knowledge().lines if known.level == "info" and not known.sampled],
    ids=lambda known: known.name,
)
def test_a_sampled_marker_hides_no_other(known):
    """Matches do not overlap, so `Entry-Hccl` would swallow the start of `HcclCommInit`."""
    data = plog(1, known.example, level="INFO").encode() * 100
    blocks = Selection(chunk_source("log", iter([data])), knowledge().markers)
    assert sum(bool(raw) for block in blocks for _, raw in block) == 100


@pytest.mark.parametrize(
    "body",
    [
        "GetError:Stream Synchronize failed, stream_id={}, [notify wait failed]",
        "ReportErrorInfo:model execute error, retCode=0x91, task_id={}",
        "rtStreamSynchronize:ErrCode=107020, desc=[task timeout], retry={}",
    ],
)
def test_common_words_do_not_stop_repeats_from_being_folded(body):
    block = [(n, plog(1, body.format(n)).rstrip().encode()) for n in range(100)]
    assert folded(block, Policies()) == [block[0], block[-1]]


@pytest.mark.parametrize("words", ["error:", "error: ", "ErrCode=", "errcode : ", "error code is "])
def test_another_code_among_repeats_is_kept(words):
    numbers = [507011] * 5 + [507014] + [507011] * 5
    block = [
        (n, plog(1, f"sync {words}{code}").rstrip().encode()) for n, code in enumerate(numbers)
    ]
    assert folded(block, Policies()) == [block[0], block[5], block[-1]]
