"""A possible root cause: the accused ranks, the accusation, and the strength of its evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto

from ccutool.core.findings import Finding
from ccutool.diagnosis.follow.graph import End
from ccutool.diagnosis.identify.process import Party
from ccutool.diagnosis.statement import Statement
from ccutool.logs.events import Event


class Ground(IntEnum):
    """The kind of evidence behind a candidate, strongest first."""

    PROOF = auto()  # evidence of a fault: a stated cause, a death, a report, ranks that differ
    ERROR = auto()  # an error that may be harmless, but came at the right time
    POSITION = auto()  # only where the waits end: a silence, or a loop
    SUSPICION = auto()


class Basis(IntEnum):
    """What a candidate comes from. Of two on one ground and at one time, the first here leads."""

    DUMP = auto()  # queues, windows and flight recorders
    OWN_ERROR = auto()
    EXIT = auto()
    REPORT = auto()  # of the heartbeat, or of the root while a group is made
    SETTING = auto()  # a link, or something in which ranks must agree
    LATE_CALL = auto()
    OTHER_CALL = auto()
    STACK = auto()
    SILENCE = auto()
    GUESS = auto()


@dataclass(eq=False)
class Observation:
    """A statement about some ranks, with the log lines that support it."""

    statement: Statement | Finding  # the queue and MoE rules word their own
    parties: Sequence[Party] = ()
    support: Sequence[Event] = ()
    group: str | None = None  # in which the finding counts its ranks


@dataclass(eq=False)
class Candidate(Observation):
    """An observation that may be the fault. Its `parties` are the accused."""

    ground: Ground = Ground.PROOF
    time: float = math.inf  # of two on one ground, the earlier leads
    whole_job: bool = False  # it stops every rank, wherever the waits end
    is_loop: bool = False
    is_a_warning: bool = False  # the job is slow, and has not failed
    doubt: Statement | None = None  # why it cannot be the verdict, and what would decide
    suspects: Sequence[Party] = ()  # whom it singles out in spite of that doubt
    # candidates.py fills these in.
    basis: Basis = Basis.DUMP
    explains: list[End] = field(default_factory=list)
    explains_loose: bool = False  # it accounts for the ranks that wait for nobody known
    is_a_death: bool = False  # a known member surely failed, before the timeouts
