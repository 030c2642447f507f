"""rtCCULaunch: the runtime's own checks, and the stream that takes the SQE."""

from collections.abc import Mapping
from dataclasses import dataclass

from ccutool.core.values import U32
from ccutool.formats.ccu.sqe import ARG_WORDS, Sqe

INSTRUCTIONS = 32768
DIES = 2
INVALID_PARAMETER, NO_CONTEXT, FOREIGN_STREAM = 107000, 107002, 107003


class RuntimeRefusal(Exception):
    """Raised when rtCCULaunch refuses a task."""

    def __init__(self, code: int | None, reason: str) -> None:
        super().__init__(reason if code is None else f"{reason} (runtime error {code})")


def _shape_refusal(info: Mapping[str, int]) -> str | None:
    if info["instCnt"] == 0:
        return "instCnt is 0"
    if info["instStartId"] >= INSTRUCTIONS:
        return f"instStartId {info['instStartId']} is not below {INSTRUCTIONS}"
    if info["argSize"] not in (1, ARG_WORDS):
        return f"argSize {info['argSize']} is neither 1 nor {ARG_WORDS}"
    return None


def task_refusal(info: Mapping[str, int]) -> str | None:
    """Why the runtime would refuse this rtCcuTaskInfo, if it would."""
    if refusal := _shape_refusal(info):
        return refusal
    return f"dieId {info['dieId']} is not below {DIES}" if info["dieId"] >= DIES else None


@dataclass
class Stream:
    """A task queue that belongs to one device's context."""

    device: int
    tasks: int = 0

    def launch(self, info: dict[str, int], args: tuple[int, ...], context: int | None) -> Sqe:
        """Check the task in the runtime's order, and queue it. `context` is the current device."""
        if refusal := _shape_refusal(info):
            raise RuntimeRefusal(INVALID_PARAMETER, refusal)
        if context is None:
            raise RuntimeRefusal(NO_CONTEXT, "the thread has no context")
        if context != self.device:
            raise RuntimeRefusal(FOREIGN_STREAM, "the stream belongs to another context")
        if refusal := task_refusal(info):
            raise RuntimeRefusal(INVALID_PARAMETER, refusal)
        queued = Sqe.parse(Sqe("launch", self.tasks & U32, info, args).pack())
        self.tasks += 1
        return queued
