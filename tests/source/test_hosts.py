"""Streams, threads, handles, rounds and results. The C++ beside this file holds the cases."""

import os
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cases_in, codes, needs_compiler

import ccutool
from ccutool.formats.enums import DTYPE
from ccutool.source.checks.filling import fill_with_test_data
from ccutool.source.checks.watching import ByteRanges
from ccutool.source.host.threads import ProgramThreads

HOSTS, RESULTS = (Path(__file__).with_name(name) for name in ("hosts.cc", "results.cc"))


def host(case, **options):
    return ccutool.run(HOSTS, params={"case": case}, topology="mesh=2", **options)


@needs_compiler
@pytest.mark.parametrize(("line", "code", "words"), cases_in(HOSTS, "([a-z-]+)(?:: (.*))?"))
def test_a_host(line, code, words):
    result = host(line)
    if code == "ok":
        assert (result.verdict, result.findings) == ("ok", [])
    else:
        finding = result.findings[0]
        assert (finding.code, f"{HOSTS}:{line}" in finding.places) == (code, True)
        assert (words or "") in finding.message
        assert (result.verdict == "deadlock") == (code == "blocked") or code == "notify-merged"


@needs_compiler
@pytest.mark.parametrize(
    ("case", "code", "words"),
    [
        (1, "too-many-resources", "1025 CcuBuffers on die 0, and the instance's pool has 1024"),
        (2, "too-many-resources", "1 CcuBuffers on die 0, and the instance's pool has 0"),
        (3, "too-many-resources", "1 missions"),
        (4, "bad-channel", "is on die 1, and this kernel is on die 0"),
        (5, "bad-channel", "another engine"),
    ],
)
def test_a_kernel_that_does_not_fit_its_instance(case, code, words):
    (finding,) = host(case).findings
    assert (finding.code, words in finding.message) == (code, True)


@needs_compiler
def test_the_mode_sets_the_pools_and_the_programs_variable(monkeypatch):
    assert codes(host(6)) == []
    assert codes(host(6, mode="ccu_sched")) == ["too-many-resources"]
    assert codes(host(8, mode="ccu_sched")) == []
    monkeypatch.setenv("HCCL_OP_EXPANSION_MODE", "CCU_SCHED")
    assert (codes(host(6)), codes(host(6, mode="ccu_ms"))) == (["too-many-resources"], [])
    monkeypatch.setenv("HCCL_OP_EXPANSION_MODE", "AI_CPU")
    assert codes(host(6)) == []


@needs_compiler
def test_a_call_with_no_fake_is_refused_at_its_line():
    with pytest.raises(ccutool.CcuToolError, match=r"hosts.cc:\d+: nothing defines HcclAllReduce"):
        host(7)


@needs_compiler
@pytest.mark.parametrize(
    "start", ["copy(b, a, s); aclrtRecordEvent", "HcommThreadNotifyWait", "b[0]"]
)
def test_events_notifies_and_copies_are_emitted(cli, tmp_path, start):
    lines = enumerate(HOSTS.read_text().split("\n"), 1)
    line = next(n for n, text in lines if f"CASE {start}" in text and "CHECK" in text)
    cli("run", HOSTS, "--param", f"case={line}", "--emit", tmp_path / "k.toml")
    result = ccutool.simulate(tmp_path / "k.toml", strict=True)
    assert (result.findings, result.extra["cost"]["channels"][0]["transfers"] > 0) == ([], True)


@needs_compiler
@pytest.mark.parametrize(
    ("case", "found"),
    [
        (1, ["wrong-result"]),  # a whole wrong result, which is only overwritten
        (2, []),  # a part of one
        (3, []),  # one that is not made from `send`
        (4, []),  # one that the next tasks read
        (5, ["send-overwritten"]),
        (6, []),  # the input comes by a task
        (7, []),  # a new input
        (8, ["wrong-result"]),  # and no new result
        (9, ["host-race"]),  # the result comes on a stream that nobody synchronises
        (11, ["wrong-result"]),  # spoilt after `send` is freed
        (12, []),  # made after `send` is freed
        (13, []),  # the host copies `send` before any task
        (14, []),  # the host completes it
        (17, ["wrong-result", "send-overwritten"]),  # a task spoils half of the test data
        (18, ["wrong-result"]),  # the host spoils the result
        (19, []),  # `send` is reused for something else
    ],
)
def test_what_counts_as_the_result(case, found):
    assert codes(ccutool.run(RESULTS, ranks=1, params={"case": case})) == found


@needs_compiler
def test_a_fill_of_impossible_size_is_refused():
    with pytest.raises(ccutool.CcuToolError, match="passes the limit of 2 GiB"):
        ccutool.run(RESULTS, ranks=1, params={"case": 15})


@needs_compiler
def test_an_error_on_a_slower_rank_outranks_a_call_with_no_fake():
    assert codes(ccutool.run(RESULTS, ranks=2, params={"case": 16})) == ["bad-free"]


@needs_compiler
@pytest.mark.parametrize(("closes", "found"), [(0, ["access-after-end"]), (1, [])])
def test_each_end_of_a_rank_is_checked_while_another_rank_stays_busy(closes, found):
    source = HOSTS.with_name("ends.cc")
    assert codes(ccutool.run(source, ranks=3, params={"closes": closes}, launches=1)) == found


@needs_compiler
def test_expect_refuses_ranks_that_are_not_in_the_order_of_their_devices(put):
    text = """#include <ccutool/driver.h>
    int main() {
        int32_t devices[] = {1, 0}; HcclComm comms[2]; void* p;
        HcclCommInitAll(2, devices, comms);
        for (int device : devices) {
            aclrtSetDevice(device);
            for (int size : {4, 8}) aclrtMalloc(&p, size, ACL_MEM_MALLOC_HUGE_FIRST);
            aclrtMemsetAsync(p, 8, 1, 8, nullptr);
        }
    }"""
    with pytest.raises(ccutool.CcuToolError, match=r"has devices 1(,| and) 0, in that order"):
        ccutool.run(put("main.cc", text), expect="allgather,buf0,buf1")


def filled(dtype, rank, view):
    data = np.zeros(24, np.uint8)
    fill_with_test_data(data, rank, DTYPE[dtype], is_reduced=True)
    return data.view(view)


def test_test_data_tells_types_apart():
    ints, floats = (
        [filled(t, rank, v) for rank in (0, 1)] for t, v in (("int32", "i4"), ("fp32", "f4"))
    )
    with np.errstate(all="ignore"):
        assert ((ints[0].view("f4") + ints[1].view("f4")).view("i4") != ints[0] + ints[1]).any()
    assert (np.maximum(*(row.view("u4") for row in ints)).view("i4") != np.maximum(*ints)).any()
    assert (np.maximum(*(row.view("i4") for row in floats)).view("f4") != np.maximum(*floats)).any()
    assert set(np.abs(floats).flat) <= set(range(1, 8))
    assert (np.array(floats)[:, ::3] < 0).all()


@given(
    st.lists(st.tuples(st.integers(0, 20), st.integers(1, 6))),
    st.integers(0, 20),
    st.integers(1, 9),
)
def test_byte_ranges_are_a_set_of_bytes(added, start, size):
    ranges, plain = ByteRanges(), set()
    for first, count in added:
        ranges.add(first, first + count)
        plain |= set(range(first, first + count))
    assert ranges.covers(start, start + size) == (set(range(start, start + size)) <= plain)


@needs_compiler
def test_a_thread_that_has_made_its_call_counts_as_waiting_only_once_it_sleeps():
    """Until then it may hold the pipe's lock, and a thread that wants that would look stuck."""
    threads = ProgramThreads(SimpleNamespace(pid=os.getpid()), devices=1)
    running = threads.calling(threading.get_native_id())
    threads.set_device(running, 0)
    running.is_waiting = True
    assert threads.late_devices() == [0]
