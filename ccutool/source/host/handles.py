"""The table of everything that a program holds by a handle. A handle is never used again."""

from collections import Counter
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from ccutool.source.host.calls import Caller, CallFailed, refusal
from ccutool.source.host.complaints import Complaints
from ccutool.source.host.steps import HostStep

_MARK, _DEVICE_SHIFT = 0xCC << 48, 32


@dataclass(eq=False)
class HandleObject:
    """Something of one device that a program names by a handle."""

    noun: ClassVar[str]  # with its article

    device: int
    handle: int = field(default=0, init=False)
    # These die with it.
    parts: list["HandleObject"] = field(default_factory=list, init=False, repr=False)
    ended_by: HostStep | None = field(default=None, init=False)

    def end(self, step: HostStep) -> None:
        self.ended_by = self.ended_by or step
        for part in self.parts:
            part.end(step)

    def require_alive(self) -> None:
        if step := self.ended_by:
            raise refusal(f"it uses {self.noun} that was destroyed by {step}", step.statement.site)

    def require_on(self, device: int) -> None:
        if device != self.device:
            raise refusal(f"it uses {self.noun} of device {self.device} on device {device}")


HandleT = TypeVar("HandleT", bound=HandleObject)


class Handles:
    """Hands out handles, and checks those that come back."""

    def __init__(self, complaints: Complaints) -> None:
        self._complaints = complaints
        self._held: dict[int, HandleObject] = {}
        self._counts: Counter[int] = Counter()  # by device, so that runs repeat

    def add(self, held: HandleT, *owners: HandleObject) -> HandleT:
        self._counts[held.device] += 1
        held.handle = _MARK | held.device << _DEVICE_SHIFT | self._counts[held.device]
        self._held[held.handle] = held
        for owner in owners:
            owner.parts.append(held)
        return held

    def find(self, handle: int) -> HandleObject | None:
        return self._held.get(handle)

    def get(self, kind: type[HandleT], handle: int, caller: Caller) -> HandleT:
        """Return what a handle names. Refuse one that is unknown, dead or not the caller's."""
        held = self._held.get(handle)
        if held is None:
            if caller.rank in self._complaints.failed_ranks:  # the call that should have made it
                raise CallFailed
            raise refusal(f"{handle:#x} is not the handle of {kind.noun}")
        if not isinstance(held, kind):
            raise refusal(f"it is given {held.noun}, and needs {kind.noun}")
        held.require_alive()
        if caller.thread.device is not None:
            held.require_on(caller.thread.device)
        return held
