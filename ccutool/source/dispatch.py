"""Hands each of a program's messages to its handler, and sends the reply."""

import msgspec

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.source.ccu.statements import KernelMessage
from ccutool.source.host.calls import E_PARA, E_UNAVAIL, LATER, Answer, Caller, CallFailed
from ccutool.source.host.complaints import Misuse, Stop
from ccutool.source.host.wire import WireMessage, WireRequest
from ccutool.source.host.world import HostWorld
from ccutool.source.services import Services, message_decoder


def _numbers(answer: Answer) -> list[int]:
    if answer is None or answer is LATER:
        return []
    if isinstance(answer, int):
        return [answer]
    return [number for row in answer for number in (row if isinstance(row, tuple) else [row])]


class Dispatcher:
    """Turns a handler's answer or exception into a reply, a finding or the end of the run."""

    def __init__(self, world: HostWorld, services: Services) -> None:
        self._world, self._services = world, services
        self._decode = message_decoder().decode
        self.stopped_at: float | None = None  # the program's seconds when a thread was stopped
        self.refusals: dict[int, CcuToolError] = {}  # by rank

    def _caller(self, message: WireMessage) -> Caller:
        return Caller(self._world.threads.calling(message.sender), message, self._world.sites)

    def _report(self, misuse: Misuse, message: WireMessage) -> None:
        if misuse.code == Code.BAD_HOST_CALL:
            misuse.text = f"{message.title()} is refused: {misuse.text}"
        elif misuse.code == Code.UNMAPPED_MEMORY:
            misuse.text = f"{message.title()}: {misuse.text}"
        caller = self._caller(message)
        # Any other refused request returns its result to the program, which may cope with it.
        is_fatal = (
            isinstance(misuse, Stop)
            or message.is_needed_to_run
            or not isinstance(message, WireRequest)
        )
        self._world.complaints.misuse(misuse, caller.rank, caller.site, is_fatal)

    def _stop_thread(self, message: WireMessage) -> bool:
        """Leave a request unanswered. Other threads go on, so that no timing decides the result."""
        self._caller(message).thread.is_waiting = True
        if self.stopped_at is None:
            self.stopped_at = self._world.process.seconds
        return isinstance(message, WireRequest)

    def handle(self, data: bytes) -> bool:
        """Handle one message. Return False if the program cannot go on."""
        try:
            message = self._decode(data)
        except msgspec.DecodeError:
            raise CcuToolError(
                "the program has written to the pipe that leads to ccutool"
            ) from None
        status, answer = 0, None
        try:
            if isinstance(message, KernelMessage):
                self._services.kernels.statement(message)
                return True
            answer = self._services.handlers[type(message)](message, self._caller(message))
        except CallFailed as failure:
            status = failure.status
        except Misuse as misuse:
            self._report(misuse, message)
            if isinstance(misuse, Stop):
                return self._stop_thread(message)
            status = E_UNAVAIL if misuse.code == Code.TOO_MANY_RESOURCES else E_PARA
        except CcuToolError as refusal:
            caller = self._caller(message)
            refusal.where = (*map(str, caller.site.lines[:1]), *refusal.where)
            self.refusals.setdefault(caller.rank, refusal)
            return self._stop_thread(message)
        if isinstance(message, WireRequest) and answer is not LATER:
            self._world.process.reply(message.sender, status, _numbers(answer))
        return True
