"""The types of fact about a process: blocked, failed, exited and reported."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from ccutool.core.findings import Place
from ccutool.diagnosis.identify.process import Party, Process
from ccutool.diagnosis.statement import Statement
from ccutool.logs.events import Event, Kind, KnownLine, Stage

_NOT_LOGGED = KnownLine("not-logged", Kind.DETAIL)
_JOINT_KINDS = (Kind.CQE, Kind.PARAMETER, Kind.TLS_LISTS)


def is_pairwise(operator: str) -> bool:
    """True for a point-to-point operator (send, receive, put or get)."""
    name = operator.lower().removeprefix("hccl").removeprefix("hcom").removeprefix("batch")
    return name.startswith(("send", "recv", "receive", "put", "get"))


def quotable(place: Place, text: str) -> Event:
    """Return a line to quote for a fact that is in no log, such as a stack or a dump."""
    return Event(_NOT_LOGGED, None, place.file or "", place.line or 0, text, dated=False)


@dataclass(frozen=True, eq=False)
class Fact:
    """A fact about one process, with the line that shows it."""

    who: Process
    line: Event

    @property
    def time(self) -> float:
        """The time of the line, or infinity if it has none."""
        return self.line.order[0]


@dataclass(frozen=True, eq=False)
class Blocked(Fact):
    """A process waits in a call, whether or not it has timed out."""

    stage: Stage
    group: str | None = None
    member: int | None = None  # its own rank, as its peers are numbered
    peers: tuple[int, ...] = ()  # as the line numbers them
    on: tuple[Party, ...] = ()  # who they are; empty if the line names nobody
    one_of: bool = False  # it waits for some of them, and the line does not say which
    local: bool = False  # it waits for one of its own streams
    call: Mapping[str, str] = field(default_factory=dict)  # tag, index, count and datatype
    called: float | None = None

    @property
    def operator(self) -> str | None:
        """The operator, such as `AllReduce` from the tag `AllReduce_group_name_0`."""
        name = self.call.get("tag", "")
        if self.stage in (Stage.STACK, Stage.RECORDER):
            return name or None
        name = name.rpartition("::")[2] if "::" in name else name
        return name.partition("_")[0] or None

    @property
    def is_pairwise(self) -> bool:
        return is_pairwise(self.operator or "")


@dataclass(frozen=True, eq=False)
class Failed(Fact):
    """A process has an error that it is not seen to survive. `line` says most about it."""

    statement: Statement
    first: Event  # the line with which the failure began
    alike: Hashable  # equal for processes that failed in the same way
    fatal: bool  # it states a cause, or the process is seen to die of it; else it may be harmless
    has_reason: bool = True  # false for a bare result code, or a pointer to another error
    peer_can_cause: bool = False
    blames: tuple[Party, ...] | None = None  # if not its writer
    also: tuple[Event, ...] = ()  # further evidence

    @property
    def time(self) -> float:
        return self.first.order[0]

    @property
    def is_joint(self) -> bool:
        """True if the fault can be placed only by comparing this with other ranks' lines."""
        return self.line.kind in _JOINT_KINDS


@dataclass(frozen=True, eq=False)
class Exited(Fact):
    """A process ended, as seen by `who`, a launcher or a shell."""

    party: Party | None  # None if nothing says which
    pid: int | None
    status: int  # negative for a signal


@dataclass(frozen=True, eq=False)
class Reported(Fact):
    """The heartbeat of `who` reported a suspect device."""

    suspect: str  # host/device
    party: Party | None
    state: str  # cqe, stuck, lost, inconsistent or abnormal
    arrived: float

    @property
    def time(self) -> float:
        return self.arrived
