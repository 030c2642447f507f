"""Runs the tasks that are queued at each synchronisation, and sums up what came of them."""

from collections.abc import Collection, Sequence

from ccutool.core import limits
from ccutool.core.findings import Verdict
from ccutool.sim.ccu.launches import checked_launch
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.ccu.steps import RankProgram
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.result import Simulation
from ccutool.sim.engine.run import Arrow, Run
from ccutool.source.devices import HCCL_BUFFER, Device, DeviceBuffer
from ccutool.source.expecting import ProgramExpectation


class Syncs:
    """Simulates the queued tasks at each stream synchronisation, and accumulates the results."""

    def __init__(
        self, devices: Sequence[Device], launches: int | None, trace: bool, steps: bool
    ) -> None:
        self._devices, self._launches, self._trace = devices, launches, trace or steps
        self._machine = CcuMachine(limits.CCU_STEPS)
        self._machine.describes = steps
        self.expect: ProgramExpectation | None = None
        self.count = 0
        self.total = Simulation(Verdict.OK, [], [])
        self.total.extra = {"stuck": [], "registers": [], "instructions_run": 0}
        self.total.extra["cost"] = self._machine.traffic.record([])
        # Of the latest tasks, for `--emit`.
        self.programs: list[RankProgram] = []
        self.buffers: list[dict[str, DeviceBuffer]] = []
        self._actors: dict[str, Actor] = {}

    def _map_buffers(self) -> None:
        for device in self._devices:
            live = {buffer.address: buffer for buffer in device.buffers.values()}
            mapped = self._machine.buffers[device.rank]
            mapped[:] = [(address, store) for address, store in mapped if address in live]
            for address in live.keys() - {address for address, _ in mapped}:
                name, data = live[address].name, live[address].data
                self._machine.map(device.rank, address, name, data, name == HCCL_BUFFER)

    def _write_back(self) -> None:
        for device in self._devices:
            for name, buffer in device.buffers.items():
                store = self._machine.buffer(device.rank, name)
                if store.data is not buffer.data:
                    buffer.data[:] = store.data
                store.data = store.as_found = buffer.data

    def _launch(self, machine: CcuMachine, ranks: Collection[int]) -> Simulation:
        programs = [device.program(device.rank in ranks) for device in self._devices]
        return checked_launch(
            machine, programs, Run(None, None, self._trace), None, self._launches, list
        )

    def _add(self, result: Simulation) -> None:
        """Merge a result into the total, appending its timeline to the same tracks."""
        total = self.total
        start = max((span.end for span in total.spans[-limits.RANKS :]), default=0)

        def same(actor: Actor) -> Actor:
            return self._actors.setdefault(actor.label, actor)

        for span in sorted(result.spans, key=lambda span: span.end):
            if span.blocked:
                span = span._replace(name=f"BLOCKED: {span.actor.line}")
            total.spans.append(
                span._replace(
                    actor=same(span.actor), start=start + span.start, end=start + span.end
                )
            )
        for setter, set_at, waiter, taken_at in result.arrows:
            total.arrows.append(Arrow(same(setter), start + set_at, same(waiter), start + taken_at))
        told = [(finding.code, finding.places) for finding in total.findings]
        total.findings += [f for f in result.findings if (f.code, f.places) not in told]
        result.extra["instructions_run"] += total.extra["instructions_run"]
        total.verdict, total.blocked, total.waits = result.verdict, result.blocked, result.waits
        total.extra = result.extra

    def run(self, may_go_on: Collection[int]) -> set[int]:
        """Run the queued tasks, and return the ranks whose queues were emptied.

        `may_go_on` has the ranks whose hosts could still queue more.
        """
        self._map_buffers()
        expect = self.expect if self.expect and self.expect.applies(self._devices) else None
        if expect:
            expect.before_tasks(self._devices)
        ranks, before = (
            {device.rank for device in self._devices if device.tasks},
            self._machine.saved(),
        )
        result = self._launch(self._machine, ranks)
        # A hang is none if it waits for a rank that has only to finish other work first.
        ahead = ranks - {stuck["rank"] for stuck in result.extra["stuck"]}
        if result.verdict == Verdict.DEADLOCK and ahead & set(may_go_on):
            first_part = self._launch(before, ahead)
            if first_part.verdict == Verdict.OK:
                self._machine, result, ranks = before, first_part, ahead
        self.count += 1
        self.programs = [device.program(device.rank in ranks) for device in self._devices]
        self.buffers = [dict(device.buffers) for device in self._devices]
        self._add(result)
        if expect:
            expect.after_tasks(self._machine)
        self._write_back()
        for rank in ranks:
            self._devices[rank].tasks.clear()
        return ranks
