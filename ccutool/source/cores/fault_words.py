"""One of the checker's faults, in the parts that sentences are made of."""

from ccutool.source.cores.messages import CoreFault, CorePipe
from ccutool.source.cores.sources import KernelSources, core_of, signed


class FaultWords:
    """A fault, and the sources that name its parts."""

    def __init__(self, fault: CoreFault, sources: KernelSources) -> None:
        self.fault, self.sources, self.numbers = fault, sources, fault.numbers
        self.where = f"On {core_of(fault.at)}, {sources.call(fault.at)}"
        self.verb = "writes" if fault.at.writes else "reads"
        self.other = sources.call(fault.other)

    @property
    def access(self) -> str:
        return f"{self.where} {self.verb} {self.sources.bytes_of(self.fault.span)}"

    @property
    def other_core(self) -> str:
        if not self.fault.other.site:
            return "something else"
        return f"{self.other} ({core_of(self.fault.other)})"

    @property
    def flag(self) -> str:
        first, second, id_ = self.numbers
        return f"flag {signed(id_)} of {CorePipe(first).name}_{CorePipe(second).name}"

    @property
    def queue(self) -> str:
        return self.sources.region_name(self.fault.span)
