"""Reads a scenario of any kind, and runs it under one schedule or many."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Protocol

from ccutool.core import limits
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import SCHEMA, Finding, Verdict, by_severity
from ccutool.core.spelling import choose
from ccutool.core.tables import any_case, mapping, table
from ccutool.core.values import boolean, integer
from ccutool.files.documents import read_document
from ccutool.files.packing import open_source
from ccutool.files.source import Input, Source
from ccutool.files.source_text import CPP_SUFFIXES
from ccutool.files.text import encoding_of
from ccutool.sim.cores import scenario as cores
from ccutool.sim.engine.result import Simulation
from ccutool.sim.hccl import plan
from ccutool.sim.hccl.scenario import HcclScenario
from ccutool.sim.memory import scenario as memory_steps
from ccutool.sim.memory.buffers import Options
from ccutool.sim.threads import scenario as threads


class Scenario(Protocol):
    def run(self, seed: int | None) -> Simulation: ...


def _ccu_scenario(values: Mapping[str, Any], options: Options) -> Scenario:
    from ccutool.sim.ccu.scenario import CcuScenario  # it needs numpy

    return CcuScenario(values, options)


_CCU_KEYS = ("ranks", "buffers", "programs", "expect", "layout", "scratch", "launches")
_KINDS: dict[str, tuple[tuple[str, ...], Callable[[Mapping[str, Any], Options], Scenario]]] = {
    "hccl": ((*plan.KEYS, "data"), HcclScenario),
    "cores": ((*cores.KEYS, "data"), cores.CoresScenario),
    "threads": ((*threads.KEYS, "data"), threads.ThreadsScenario),
    "ccu": ((*_CCU_KEYS, "max_steps", "data"), _ccu_scenario),
    "memory": (memory_steps.KEYS, memory_steps.MemoryScenario),
}
_HEAD = 32 * 1024
_FOR_READERS = ("name", "note", "description", "why")


_RUN_KEYS = {"kind", "schema", *(key for keys, _ in _KINDS.values() for key in keys)}


def is_scenario(path: str) -> bool:
    try:
        with open_source(path) as source:
            values = mapping(read_document(source), "a scenario")
        choose(any_case(values, "kind"), "kind", _KINDS)
    except CcuToolError:
        return False
    return any_case(values, "programs", any_case(values, "steps")) is not None


def load(document: object, options: Options) -> Scenario:
    given = mapping(document, "a scenario")
    schema = integer(any_case(given, "schema", SCHEMA), "schema", 1)
    if schema > SCHEMA:
        raise CcuToolError(
            f"schema {schema} is newer than this release reads ({SCHEMA}); update ccutool"
        )
    if (kind := any_case(given, "kind")) is None:
        raise CcuToolError(f"the key 'kind' is missing; it is one of {', '.join(_KINDS)}")
    keys, make = _KINDS[choose(kind, "kind", _KINDS)]
    values = table(given, "a scenario", ("kind", "schema", *keys, *_FOR_READERS))
    if (options.data or options.inputs) and "data" not in keys:
        raise CcuToolError("a memory scenario holds no data")
    return make(
        values, replace(options, data=options.data or boolean(values.get("data", False), "data"))
    )


def explore(scenario: Scenario, schedules: int = 1, seed: int | None = None) -> Simulation:
    """The first schedule that fails, else the first; with what only the others found added.

    With no seed the first schedule is the plain one, and the rest have seeds from 1.
    """
    schedules = integer(schedules, "schedules", 1, limits.SCHEDULES)
    first = 0 if seed is None else integer(seed, "seed")
    chosen = None
    extra: dict[tuple[str, str], Finding] = {}
    for number in range(first, first + schedules):
        own = None if seed is None and number == 0 else number
        result = scenario.run(own)
        result.seed = own
        for finding in result.findings:
            finding.seed = own
            if not finding.consequence:
                extra.setdefault((finding.code, finding.severity), finding)
        if chosen is None or (chosen.verdict == Verdict.OK and result.verdict != Verdict.OK):
            chosen = result
    assert chosen is not None
    for finding in chosen.findings:
        extra.pop((finding.code, finding.severity), None)
    chosen.findings, chosen.schedules = by_severity([*chosen.findings, *extra.values()]), schedules
    return chosen


def _read_scenario(source: Source) -> object:
    head = source.peek(_HEAD)
    try:
        return read_document(source, _RUN_KEYS, placed=True)
    except CcuToolError:
        from ccutool.formats.ccu.listing import looks_like_listing, looks_like_scenario

        text = head.decode(encoding_of(head), "replace")
        if source.name.endswith(CPP_SUFFIXES):
            raise CcuToolError("this is C++, not a scenario: give it to `ccutool run`") from None
        if looks_like_listing(text) and not looks_like_scenario(text):
            raise CcuToolError(
                "this is a listing of CCU instructions, not a scenario. `ccutool verify` checks "
                'it; to run it, name it as `file` under [programs.all] in a kind = "ccu" scenario'
            ) from None
        raise


def simulate_file(
    item: Input, options: Options, schedules: int = 1, seed: int | None = None
) -> Simulation:
    with open_source(item) as source:
        scenario = load(_read_scenario(source), options)
    return explore(scenario, schedules, seed)
