"""`kind: "ccu"`: every rank's kernel, on one scheduler and on real data."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.errors import located
from ccutool.core.findings import Finding, by_severity, warning
from ccutool.core.spelling import choose
from ccutool.core.tables import required, sequence
from ccutool.core.values import integer
from ccutool.core.wording import counted
from ccutool.sim.ccu.expect import Expectation
from ccutool.sim.ccu.launches import checked_launch
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.ccu.plan import Peers, program_tables
from ccutool.sim.ccu.stores import ByteStore
from ccutool.sim.engine.result import Simulation
from ccutool.sim.engine.run import Run
from ccutool.sim.memory.buffers import Buffers, Options
from ccutool.sim.memory.guarded import Memory


class CcuScenario:
    """A parsed `ccu` scenario, which can be run under any schedule seed."""

    def __init__(self, values: Mapping[str, Any], options: Options) -> None:
        ranks = integer(required(values, "ranks"), "ranks", 1, limits.RANKS)
        declared = values.get("buffers", {})
        self._options = options
        buffers = self._buffers = Buffers(declared, replace(options, data=bool(declared)), ranks)
        self._most_steps = integer(values.get("max_steps", limits.CCU_STEPS), "max_steps", 1)
        self._launches = (
            integer(values["launches"], "launches", 1, 2) if "launches" in values else None
        )
        scratch = sequence(values.get("scratch", []), "scratch")
        self._scratch = {buffers.name(str(name), "scratch") for name in scratch}
        layout = choose(values.get("layout", "same"), "layout", ("distinct", "same"))
        tables = program_tables(required(values, "programs"), ranks, buffers, options)
        self._states_layout = "layout" in values or any(each.has_addresses for _, each in tables)
        peers, self._programs = Peers([each.die for _, each in tables], []), []
        for rank, (key, each) in enumerate(tables):
            with located(f"programs.{key}"):
                peers.addresses.append(each.addresses(rank if layout == "distinct" else 0))
        for rank, (key, each) in enumerate(tables):
            with located(f"programs.{key}"):
                self._programs.append(each.for_rank(rank, peers))
        self._short_of_args = {key: each for key, each in tables if each.missing_args}
        self._expect = None
        if "expect" in values:
            with located("expect"):
                self._expect = Expectation(values["expect"], buffers.specs, ranks)
            send = buffers.specs[self._expect.send]
            if send.init is None:  # on zeros, a kernel that does nothing would pass
                buffers.specs[self._expect.send] = send._replace(init="random")

    def _argument_warnings(self) -> Iterable[Finding]:
        for key, each in self._short_of_args.items():
            text = (
                f"programs.{key}: the kernel loads {counted(each.kernel.arg_count, 'argument')}, "
                f"and the last {each.missing_args} read as 0"
            )
            yield warning(Code.ARGUMENT_COUNT, text, file=self._options.file)

    def run(self, seed: int | None) -> Simulation:
        options, memories = self._options, self._buffers.memories()
        machine = CcuMachine(self._most_steps)
        machine.doubts_addresses, machine.describes = not self._states_layout, options.steps

        def store_of(rank: int, name: str, memory: Memory) -> ByteStore:
            data = memory.buffers[name].data
            return ByteStore(rank, name, data, machine.reporter, name in self._scratch)

        stores: list[dict[str, ByteStore]] = [
            {
                name: machine.map(address, store_of(rank, name, memory))
                for name, address in self._programs[rank].addresses.items()
            }
            for rank, memory in enumerate(memories)
        ]

        def check_data() -> Iterable[Finding]:
            if not (expect := self._expect):
                return []
            sent = [own[expect.send].as_found for own in stores]
            return expect.findings(sent, [own[expect.recv] for own in stores], options.file)

        run = Run(options.file, seed, options.trace or options.steps)
        result = checked_launch(machine, self._programs, run, seed, self._launches, check_data)
        result.findings = by_severity([*result.findings, *self._argument_warnings()])
        for memory, own in zip(memories, stores, strict=True):
            for name, store in own.items():
                memory.buffers[name].data = store.data
        result.read_arrays = lambda: self._buffers.arrays(memories, by_rank=True)
        return result
