"""Names the checker's sites, cores and addresses as the kernel's author knows them."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter

from ccutool.core.findings import CodePlace, Finding
from ccutool.sim.cores.topology import CoreId
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.run import actor_names
from ccutool.source.build.sites import Site
from ccutool.source.cores import messages
from ccutool.source.cores.messages import (
    ByteSpan,
    CoreAccess,
    CoreKind,
    CoreLane,
    CoreName,
    CorePipe,
)
from ccutool.source.host.buffers import DeviceBuffer
from ccutool.source.host.calls import Answer, Caller, answers, text_of
from ccutool.source.host.steps import CppStatement
from ccutool.source.host.world import HostWorld

_INIT_BUFFER = re.compile(r"InitBuf(?:fer|Pool)\s*\(\s*(?:this->)?([\w.\[\]]+)")
_NOWHERE = CppStatement("", Site())
_address_of = attrgetter("address")


class KernelSite(Site):
    """A call in a kernel. Every line of its stack is a place, since helpers are shared."""

    def callers_shown(self) -> int:
        return len(self.lines)

    def places(self) -> list[str]:
        callers = (CodePlace(str(line), is_shown=False) for line in self.lines[1:])
        return [*super().places(), *callers]


def signed(number: int, bits: int = 32) -> int:
    """Return a message's number as the signed one that it was."""
    return number - (1 << bits) if number >> (bits - 1) else number


def pipe_of(access: CoreAccess) -> CorePipe:
    is_scalar = access.lane in (CoreLane.SCALAR_READ, CoreLane.SCALAR_WRITE, CoreLane.SERVER)
    return CorePipe.S if is_scalar else CorePipe[CoreLane(access.lane).name]


def pipe_name(access: CoreAccess) -> str:
    pipe = pipe_of(access)
    return "its cube" if (access.kind, pipe) == (CoreKind.AIV, CorePipe.FIX) else pipe.name


def core_id(kind: int, number: int) -> CoreId:
    return CoreId(CoreKind(kind).name.lower(), number)


def core_ids(numbers: Sequence[int]) -> list[CoreId]:
    """Return the cores of a message's list, which has a kind and a number for each."""
    return list(map(core_id, numbers[::2], numbers[1::2]))


def core_actor(core: CoreName) -> Actor:
    is_server = core.kind == CoreKind.SERVER
    return Actor("the server" if is_server else str(core_id(core.kind, core.number)), core.rank)


def core_names(cores: Iterable[CoreName]) -> str:
    """Return words for cores.

    >>> core_names(CoreName(rank, CoreKind.AIC, n) for rank in (0, 1) for n in range(4))
    'aic0-3 of ranks 0, 1'
    """
    return actor_names(map(core_actor, sorted(cores, key=lambda core: (core.kind, core.number))))


def core_of(access: CoreAccess) -> str:
    return core_names([access.core])


def placed(finding: Finding, sites: Iterable[Site]) -> Finding:
    """Give a finding the places of whole stacks. Its own line is the first site's."""
    known = [site for site in sites if site.lines]
    finding.places = [place for site in dict.fromkeys(known) for place in site.places()]
    if known:
        line = known[0].lines[0]
        finding.file, finding.line, finding.file_line = line.file, line.number, line.number
    return finding


class KernelSources:
    """The sites that the runtime has described."""

    def __init__(self, world: HostWorld) -> None:
        self._world = world
        self._buffers: list[DeviceBuffer] = []
        self._described: dict[int, messages.CoreSite] = {}
        self._statements: dict[int, CppStatement] = {0: _NOWHERE}

    @answers(messages.CoreSite)
    def _describe(self, call: messages.CoreSite, caller: Caller) -> Answer:
        self._described[call.site] = call
        return None

    def statement(self, site: int) -> CppStatement:
        if site not in self._statements:
            described = self._described[site]
            lines = self._world.sites.of(array("Q", described.frames).tobytes()).lines
            self._statements[site] = CppStatement(text_of(described.call), KernelSite(lines))
        return self._statements[site]

    def site(self, site: int) -> Site:
        return self.statement(site).site

    def call(self, access: CoreAccess) -> str:
        """Return words such as `DataCopy at kernel.cc:20`."""
        return self.statement(access.site).title

    def set_buffers(self, buffers: Iterable[DeviceBuffer]) -> None:
        self._buffers = sorted(buffers, key=_address_of)

    def buffer_at(self, address: int) -> DeviceBuffer | None:
        """Return the last buffer that starts at or below an address of GM."""
        count = bisect_right(self._buffers, address, key=_address_of)
        return self._buffers[count - 1] if count else None

    def region_name(self, span: ByteSpan) -> str:
        """Return the name of a buffer in UB, as InitBuffer's line has it, or else its line."""
        site = self.site(span.region_site)
        names = _INIT_BUFFER.findall(site.lines[0].text) if site.lines else []
        return names[0] if len(names) == 1 else f"the buffer made at {site}"

    def bytes_of(self, span: ByteSpan) -> str:
        """Return words such as `rank 1's window[0:32]`."""
        if not span.is_local:
            buffer = self.buffer_at(span.start)
            if buffer is None:
                return f"{span.start:#x}"
            return buffer.full_text(span.start - buffer.address, span.end - buffer.address)
        if not span.region_site or span.start < span.region_start:
            return f"UB[{span.start}:{span.end}]"
        start, end = span.start - span.region_start, span.end - span.region_start
        name = self.region_name(span)
        return f"[{start}:{end}] of {name}" if " " in name else f"{name}[{start}:{end}]"

    def origin_of(self, span: ByteSpan) -> list[str]:
        """Return a line of evidence on where a span's buffer was made, if its name needs one."""
        if span.is_local:
            name = self.region_name(span) if span.region_site else " "
            return [] if " " in name else [f"{name} is in UB, from {self.site(span.region_site)}"]
        buffer = self.buffer_at(span.start)
        if buffer is None or not buffer.made_at.lines:
            return []
        return [f"{buffer.name} is from aclrtMalloc at {buffer.made_at.with_callers()}"]
