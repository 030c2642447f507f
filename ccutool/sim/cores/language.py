"""The lines that a core can run, and which core runs which program."""

from ccutool.core.errors import CcuToolError
from ccutool.core.spelling import choose
from ccutool.core.tables import mapping
from ccutool.core.wording import quote
from ccutool.sim.cores import (
    access_calls,
    event_calls,
    flag_calls,
    state_calls,
    window_calls,
    workspace_calls,
)
from ccutool.sim.cores.device import Programs
from ccutool.sim.cores.topology import Topology
from ccutool.sim.engine.calls import calls_in
from ccutool.sim.engine.program import Language, Line

CORE_CALLS = calls_in(
    flag_calls, workspace_calls, access_calls, window_calls, event_calls, state_calls
)


def read_core_programs(
    value: object, topology: Topology, language: Language, where: str = ""
) -> Programs:
    """Return each core's lines: those under its own name, else its kind, else `all`."""
    names = ["all", "aiv", "aic", *map(str, topology.cores)]
    given: dict[str, list[Line]] = {}
    for key, program in mapping(value, f"{where}programs").items():
        name = key if topology.refusal else choose(key, f"{where}core", names)
        if name in given:
            raise CcuToolError(f"{where}{quote(name)} has two programs")
        given[name] = language.read(program, f"{where}{name}")
    chosen = (
        (core, given.get(str(core), given.get(core.kind, given.get("all"))))
        for core in topology.cores
    )
    return {core: lines for core, lines in chosen if lines}
