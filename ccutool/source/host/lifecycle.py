"""How the program starts, and the ways in which it can fail by itself."""

import signal

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, error
from ccutool.source.build.sites import Site
from ccutool.source.host import messages
from ccutool.source.host.calls import Answer, Caller, answers, refusal, text_of
from ccutool.source.host.complaints import at_sites
from ccutool.source.host.world import HostWorld


class Lifecycle:
    """Answers the messages that are about the process, and not about a device."""

    def __init__(self, world: HostWorld) -> None:
        self._world = world
        self._crash = Site()

    def failure(self) -> Finding | None:
        """Return the finding for a program that has exited with a failure, or been killed."""
        status = self._world.process.status
        if not status:
            return None
        if status > 0:
            return error(Code.HOST_FAILED, f"The program exited with status {status}", found=status)
        text = (
            f"the program was killed by signal {-status} ({signal.strsignal(-status) or 'unknown'})"
        )
        return at_sites(error(Code.HOST_FAILED, text, found=status), [self._crash])

    @answers(messages.ProgramStarted)
    def _started(self, call: messages.ProgramStarted, caller: Caller) -> Answer:
        self._world.threads.futex_call = call.futex_call
        return None

    @answers(messages.Crash)
    def _crashed(self, call: messages.Crash, caller: Caller) -> Answer:
        self._crash = caller.site
        return None

    @answers(messages.NullPointer)
    def _null_pointer(self, call: messages.NullPointer, caller: Caller) -> Answer:
        raise refusal("a pointer that it needs is null")

    @answers(messages.UndefinedFunction)
    def _undefined(self, call: messages.UndefinedFunction, caller: Caller) -> Answer:
        name = self._world.sites.resolver.symbol_at(call.address)
        raise CcuToolError(
            f"nothing defines {name}, which is called here: give the file that does; ccutool "
            "has no fake of it"
        )

    @answers(messages.Unsupported)
    def _unsupported(self, call: messages.Unsupported, caller: Caller) -> Answer:
        raise CcuToolError(f"ccutool does not model {text_of(call.what)}")

    @answers(messages.NoEntryPoint)
    def _no_entry_point(self, call: messages.NoEntryPoint, caller: Caller) -> Answer:
        raise CcuToolError("the files define neither main() nor ccutool_rank(ccutool::Rank&)")
