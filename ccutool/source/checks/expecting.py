"""Checks a program's buffers against a collective, as a scenario's `expect` does."""

from collections.abc import Iterable, Iterator

import numpy as np

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError, located
from ccutool.core.findings import Finding, Record, warning
from ccutool.core.wording import joined
from ccutool.formats.enums import TYPE
from ccutool.sim.ccu.expect import Expectation
from ccutool.sim.ccu.steps import place_finding
from ccutool.sim.ccu.stores import RangeAccess
from ccutool.sim.memory.buffers import BufferSpec, sized_dtype
from ccutool.sim.memory.collectives import REDUCING
from ccutool.source.build.sites import Site
from ccutool.source.checks.filling import fill_with_test_data
from ccutool.source.checks.watching import BufferWatch
from ccutool.source.host.buffers import DeviceBuffer
from ccutool.source.host.steps import HostStep
from ccutool.source.host.world import HostWorld


def parse_expect(text: str) -> Record:
    """Parse `COLLECTIVE,SEND,RECV`, which an op, `root=N` and `dtype=T` may follow."""
    parts = [part.strip() for part in text.split(",")]
    if len(parts) < 3:
        raise CcuToolError("expect takes COLLECTIVE,SEND,RECV, as in allgather,buf0,buf1")
    values: Record = dict(zip(("collective", "send", "recv"), parts, strict=False))
    for key, _, value in (part.rpartition("=") for part in parts[3:]):
        values[key or "op"] = value
    return values


class ProgramExpectation:
    """The collective that a program's result must be, from `--expect` or else from its driver."""

    def __init__(self, world: HostWorld, option: str | None) -> None:
        self._world, self._has_option = world, bool(option)
        self.values = parse_expect(option) if option else {}
        self._dtype = self.values.pop("dtype", None)
        self._step = HostStep.of("the check of --expect", Site())
        self.specs: dict[str, BufferSpec] = {}
        self.findings: list[Finding] | None = None  # after the latest batch
        self._watches: dict[int, BufferWatch] = {}
        self._has_own_input = False  # the driver has filled `send` on some rank
        self._has_host_written = False  # `recv`, since the latest check
        self._result_sizes: dict[int, int] = {}  # of the ranks that get one
        self._wrong_whole_result: Finding | None = None
        world.memory.before_host_access = self._before_host_access

    @property
    def is_stated(self) -> bool:
        return bool(self.values)

    def state(self, text: str, step: HostStep) -> None:
        """Take one rank's `r.expect`."""
        if self._has_option:
            return
        if self.values and parse_expect(text) != self.values:
            raise CcuToolError("a run checks one `expect`, the same on every rank")
        self.values, self._step = parse_expect(text), step

    @property
    def _collective(self) -> str:
        return str(TYPE.name(TYPE.parse(self.values["collective"])))

    @property
    def _reduces(self) -> bool:
        return self._collective in REDUCING

    def _new_watches(self, ranks: Iterable[int]) -> Iterator[BufferWatch]:
        for rank in ranks:
            buffers = self._world.memory.buffers[rank]
            send, recv = (buffers.get(self.values[key]) for key in ("send", "recv"))
            if send and recv and rank not in self._watches:
                self._watches[rank] = BufferWatch(send, recv)
                yield self._watches[rank]

    def _begin_to_watch(self, ranks: Iterable[int]) -> None:
        """Watch the ranks' buffers. Fill a driver's `send` with test data, if all are zeros."""
        new = [watch.send for watch in self._new_watches(ranks)]
        self._has_own_input |= any(send.data.any() for send in new)
        with located("expect"):
            for send in new:
                if send.has_dtype and not self._has_own_input:
                    dtype = sized_dtype(self._dtype or send.spec.dtype)
                    fill_with_test_data(send.data, send.rank, dtype, self._reduces)
                    self._watches[send.rank].is_test_data = True

    def _before_host_access(self, buffer: DeviceBuffer, writes: bool) -> None:
        if buffer.name == self.values.get("send") and not writes:
            self._begin_to_watch([buffer.rank])
        self._has_host_written |= writes and buffer.name == self.values.get("recv")

    def before_tasks(self) -> None:
        if self.is_stated:
            self._begin_to_watch(range(self._world.devices))
        for watch in self._watches.values():
            watch.before_tasks()

    def before_cores(self) -> None:
        """The cores tell their accesses only afterwards, so take the input now."""
        for watch in self._watches.values():
            watch.settle_input()

    def result_reads(self) -> Iterator[tuple[DeviceBuffer, RangeAccess]]:
        """Yield each host's read of its `recv`, as of now."""
        for rank, watch in self._watches.items():
            if watch.recv.size and not watch.recv.freed_by:
                touch = self._world.batches.host_touch(rank, self._step)
                yield watch.recv, RangeAccess(touch, False, 0, watch.recv.size)

    def after_tasks(self) -> None:
        for watch in self._watches.values():
            watch.after_tasks()

    def _spec(self, name: str, specs: set[BufferSpec], has_dtype: bool) -> BufferSpec:
        if len(specs) > 1:
            raise CcuToolError(f"{name} differs in size or type from rank to rank")
        dtype = self._dtype
        if self._reduces and not (dtype or has_dtype):
            if len(self._world.reduced_dtypes) != 1:
                raise CcuToolError("these buffers have no type: add one, as in `,dtype=fp32`")
            (dtype,) = self._world.reduced_dtypes
        return specs.pop()._replace(dtype=sized_dtype(dtype)) if dtype else specs.pop()

    def _require_ranks_in_order(self) -> None:
        orders, devices = self._world.rank_orders, tuple(range(self._world.devices))
        if orders and devices not in orders and self._collective != "allreduce":
            raise CcuToolError(
                "it takes device N for rank N, and the program's communicator has devices "
                f"{joined(map(str, min(orders)), 20)}, in that order"
            )

    def _expectation(self, watches: list[BufferWatch]) -> Expectation:
        with located("expect"):
            self._require_ranks_in_order()
            for own in ([each.send for each in watches], [each.recv for each in watches]):
                name = own[0].name
                self.specs[name] = self._spec(name, {each.spec for each in own}, own[0].has_dtype)
            return Expectation(self.values, self.specs, len(watches))

    def _overwritten(self, watches: list[BufferWatch]) -> Iterator[Finding]:
        changed = {
            watch.send.rank: watch.overwriter
            for watch in watches
            if watch.overwriter and not np.array_equal(watch.send.data, watch.input)
        }
        if changed:
            writer = changed[min(changed)]
            name = self._world.machine.reporter.name(writer).removesuffix(" in the launch before")
            text = (
                f"{name} changes {self.values['send']}, which is the "
                f"{self.values['collective']}'s input"
            )
            finding = warning(Code.SEND_OVERWRITTEN, text, ranks=list(changed))
            yield place_finding(finding, [writer.step], None)

    def _check(self, expectation: Expectation, watches: list[BufferWatch]) -> list[Finding]:
        inputs = [watch.input for watch in watches]
        self._result_sizes = dict.fromkeys(expectation.receivers, expectation.result_size)
        findings = list(expectation.findings(inputs, [watch.recv for watch in watches], None))
        if not any(data.any() for data in inputs):
            text = (
                f"{self.values['send']} is all zeros, so `expect` would pass a kernel that did "
                "nothing"
            )
            advice = "Have the program write data of each rank's own there."
            findings = [finding for finding in findings if finding.is_error]
            findings.append(warning(Code.NOT_CHECKED, text, advice=advice))
        findings += self._overwritten(watches)
        for finding in findings:
            self._world.allowances.apply(finding)
        return findings

    def _in_rank_order(self) -> list[BufferWatch]:
        return [self._watches[rank] for rank in sorted(self._watches)]

    def after_batch(self, has_error: bool) -> Finding | None:
        """Check the result. Return an earlier batch's wrong result, if this one has replaced it.

        A result that a later batch builds on may be only a stage, such as a reduce-scatter before
        an allgather. One that was made from `send`, filled `recv`, and is now overwritten unread
        was meant as final.
        """
        if len(self._watches) < self._world.devices:
            return None
        watches = self._in_rank_order()
        is_used = any(watch.has_read_send or watch.recv.is_used for watch in watches)
        if self.findings is not None and not is_used:
            return None
        expectation = self._expectation(watches)
        if has_error:
            return None
        self.findings, self._has_host_written = self._check(expectation, watches), False
        sizes = self._result_sizes.items()
        wrote_all = all(watches[rank].written.covers(0, size) for rank, size in sizes)
        read_any = any(watch.has_read_old_result for watch in watches)
        replaced = self._wrong_whole_result if wrote_all and not read_any else None
        if any(watch.recv.is_used for watch in watches):
            is_whole = wrote_all and any(watch.has_read_send for watch in watches)
            wrong = (each for each in self.findings if each.code == Code.WRONG_RESULT)
            self._wrong_whole_result = next(wrong, None) if is_whole else None
        for watch in watches:
            watch.begin_batch()
        if replaced:
            replaced.evidence.append(
                "this is an earlier synchronisation's result, which later tasks overwrite"
            )
        return replaced

    def read_result(self) -> None:
        """Read `recv` as each rank's host, which knows only what it has synchronised."""
        if self.findings is not None and self._has_host_written:
            watches = self._in_rank_order()
            again = self._check(self._expectation(watches), watches)
            # A main() may clear a result that it has used. A driver's must stay.
            if watches[0].recv.has_dtype or not any(finding.is_error for finding in again):
                self.findings = again
        for rank, size in self._result_sizes.items():
            if not (recv := self._watches[rank].recv).freed_by:
                self._world.memory.touch(recv.address, size, False, self._step)

    def require_applied(self) -> None:
        if self.is_stated and self.findings is None:
            had = (buffer.name for own in self._world.memory.at_latest_run[:1] for buffer in own)
            names = joined(had, 20) or "none"
            raise CcuToolError(f"expect: not every rank had those buffers; rank 0 had {names}")
